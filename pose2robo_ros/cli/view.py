"""Show a motion in a browser, with what breaks a limit marked on the robot. Ctrl-C ends it."""

from __future__ import annotations

import signal
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ..api.load import has_measurements
from ..model.errors import warn
from ..model.motion import Motion
from ..view.recording import DEFAULT_TOLERANCE, align_run
from ..view.review import Review
from ..view.viewer import DEFAULT_PORT, Viewer
from .compare import add_timing_options
from .inputs import Inputs
from .options import add_motion_options, positive
from .progress import progress_bar
from .safety_options import add_safety_options, loaded_robot, preparation_from

_RUN_OPTIONS = ("offset", "speed", "tolerance")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add_motion_options(parser, urdf_required=True)
    add_safety_options(parser)
    beside = parser.add_argument_group("a run beside the clip")
    beside.add_argument("--measured", metavar="RUN", help="a log or rosbag of this motion")
    add_timing_options(beside)
    beside.add_argument(
        "--tolerance",
        type=positive,
        metavar="RAD",
        help=f"mark where the run is further from the clip (default {DEFAULT_TOLERANCE:g})",
    )
    page = parser.add_argument_group("the page")
    page.add_argument(
        "--rehearse", action="store_true", help="also mark the faults that a rehearsal finds"
    )
    page.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        help=f"on 127.0.0.1 (default {DEFAULT_PORT}); if it is 0 or taken, any free one",
    )
    page.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: Namespace) -> int:
    """Run the command, and return its exit status."""
    inputs = Inputs(args, rehearses=args.rehearse)
    motion, person = inputs.motion_and_person()
    preparation = preparation_from(args, inputs.required_robot)
    review = _with_run(Review.of_check(motion, preparation, person), args, inputs)
    if args.rehearse:
        review = _with_rehearsal(review, motion, args, inputs)
    for warning in review.warnings:
        warn(warning)
    handler_before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        viewer = Viewer(
            inputs.required_robot,
            port=args.port,
            limits=preparation.limits,
            review=review,
            obstacles=args.obstacles,
        )
        with viewer, suppress(KeyboardInterrupt):
            print(f"{motion.source}: {viewer.verdict}")
            print(f"Showing it at {viewer.url} until Ctrl-C.", flush=True)
            if not args.no_browser:
                viewer.open_browser()
            viewer.wait()
    finally:
        signal.signal(signal.SIGTERM, handler_before)
    return 0


def _with_run(review: Review, args: Namespace, inputs: Inputs) -> Review:
    """Add the run of `--measured`, or else the measurements in the motion's own file."""
    options = {name: getattr(args, name) for name in _RUN_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None}
    measured = inputs.run(args.measured) if args.measured else review.motion.measured
    if measured is None:
        for name in given:
            warn(f"--{name} has no effect without --measured")
        return review
    recording = align_run(review.motion, measured, inputs.required_robot, **given)
    return review.with_recording(recording, has_measurements(args.measured or args.motion))


def _with_rehearsal(review: Review, motion: Motion, args: Namespace, inputs: Inputs) -> Review:
    from ..analysis.sim.rehearsal.rehearse import rehearse

    with progress_bar("rehearsing") as progress:
        rehearsal = rehearse(
            motion,
            loaded_robot(args, inputs.required_robot),
            inputs.limits,
            srdf=args.srdf,
            rest=inputs.rest,
            progress=progress,
        )
    return review.with_rehearsal(rehearsal)

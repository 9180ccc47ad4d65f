"""Show a motion in a browser, with what breaks a limit marked on the robot. Ctrl-C ends it."""

from __future__ import annotations

import signal
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ..api.load import has_measurements
from ..model.errors import warn
from ..view.recording import DEFAULT_TOLERANCE, align_run
from ..view.review import Review
from ..view.viewer import DEFAULT_PORT, Viewer
from .inputs import Inputs
from .options import add_motion_options, positive
from .progress import progress_bar
from .safety_options import add_safety_options, loaded_robot, preparation_from

_RUN_OPTIONS = ("offset", "speed", "tolerance")


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    add_safety_options(parser)
    parser.add_argument(
        "--measured", metavar="RUN", help="a log or rosbag of this motion, to show beside it"
    )
    parser.add_argument(
        "--offset", type=float, metavar="S", help="when the clip starts in the run (default: found)"
    )
    parser.add_argument(
        "--speed", type=positive, metavar="X", help="at which the run played the clip (default 1)"
    )
    parser.add_argument(
        "--tolerance",
        type=positive,
        metavar="RAD",
        help=f"mark where the run is further from the clip (default {DEFAULT_TOLERANCE:g})",
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="also mark the faults that a rehearsal finds"
    )
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        help=f"on 127.0.0.1 (default {DEFAULT_PORT}); if it is 0 or taken, any free one",
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: Namespace) -> int:
    inputs = Inputs(args, rehearses=args.rehearse)
    motion = inputs.motion()
    preparation = preparation_from(args, inputs.required_robot)
    review = Review.of_check(motion, preparation.check(motion))
    review = _with_run(review, args, inputs)
    if args.rehearse:
        review = _with_rehearsal(review, args, inputs)
    for warning in review.warnings:
        warn(warning)
    handler_before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        viewer = Viewer(
            inputs.required_robot, port=args.port, limits=preparation.limits, review=review
        )
        with viewer, suppress(KeyboardInterrupt):
            print(f"{motion.source}: {review.verdict}")
            print(f"Showing it at {viewer.url} until Ctrl-C.", flush=True)
            if not args.no_browser:
                viewer.open_browser()
            viewer.wait()
    finally:
        signal.signal(signal.SIGTERM, handler_before)
    return 0


def _with_run(review: Review, args: Namespace, inputs: Inputs) -> Review:
    options = {name: getattr(args, name) for name in _RUN_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None}
    if not args.measured:
        for name in given:
            warn(f"--{name} has no effect without --measured")
        return review
    recording = align_run(review.motion, inputs.run(args.measured), inputs.required_robot, **given)
    if has_measurements(args.measured):
        return review.with_recording(recording)
    if recording.repeats_the_clip():
        return review.with_warning(
            f"{args.measured} holds no measurements, only the clip's own values, as the log of a "
            "preview does. No measured robot is shown; record one with `play --controller --log`."
        )
    return review.with_recording(recording).with_warning(
        f'{args.measured} has no "measured" columns, so its joint columns are shown. If it is the '
        "log of a preview, these are commands, and no robot was measured."
    )


def _with_rehearsal(review: Review, args: Namespace, inputs: Inputs) -> Review:
    from ..analysis.sim.rehearsal.rehearse import rehearse

    with progress_bar("rehearsing") as progress:
        rehearsal = rehearse(
            review.motion,
            loaded_robot(args, inputs.required_robot),
            inputs.limits,
            srdf=args.srdf,
            rest=inputs.rest,
            progress=progress,
        )
    return review.with_rehearsal(rehearsal)

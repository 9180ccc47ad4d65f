"""Plot one large move of a ball joint in MuJoCo: under three per-axis servos, and under the
orientation servo with a rotation vector and with a quaternion as its target."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import numpy as np

from ..model.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="servo.png", help="a .png, .svg or .pdf (default %(default)s)"
    )
    for name, default in (("start", (120.0, 0.0, 0.0)), ("target", (0.0, 120.0, 60.0))):
        parser.add_argument(
            f"--{name}",
            type=float,
            nargs=3,
            default=default,
            metavar=("X", "Y", "Z"),
            help="a rotation vector in degrees (default {:g} {:g} {:g})".format(*default),
        )


def run(args: Namespace) -> int:
    from ..analysis.sim.servo_trial import run_trials
    from ..view.servo_plot import plot_servo_trials

    if not (np.abs([args.start, args.target]) <= 360).all():
        raise InputError("--start and --target take degrees from -360 to 360")
    trials = run_trials(np.radians(args.start), np.radians(args.target))
    title = (
        f"A ball joint from rotation vector {_vector(args.start)} to {_vector(args.target)} "
        "degrees, with equal gains"
    )
    plot_servo_trials(trials, title, args.output)
    for label, trial in trials.items():
        turned = np.degrees(trial.travelled[-1])
        off = np.degrees(trial.remaining[-1])
        print(f"{label}: turned {turned:.0f} degrees and ended {off:.1f} off")
    print(f"wrote {args.output}")
    return 0


def _vector(degrees: Sequence[float]) -> str:
    return "({:g}, {:g}, {:g})".format(*degrees)

"""Plot per-axis servos against the orientation servo, on one move."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from .figure_file import figure_file

if TYPE_CHECKING:
    from ..analysis.sim.servo_trial import Trial

_STYLES = (
    {"color": "#d1495b", "linewidth": 2},
    {"color": "#7fc8d6", "linewidth": 5},
    {"color": "#12355b", "linewidth": 1.5, "linestyle": "--"},
)


def plot_servo_trials(trials: Mapping[str, Trial], title: str, path: str | PathLike[str]) -> None:
    with figure_file(path, 10, 3.8) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        for (label, trial), style in zip(trials.items(), _STYLES, strict=True):
            left.plot(trial.times, np.degrees(trial.remaining), label=label, **style)
            right.plot(trial.times, np.degrees(trial.travelled), **style)
        for axes, name in ((left, "angle from the target"), (right, "angle turned so far")):
            axes.set(xlabel="seconds", ylabel="degrees", title=name, xmargin=0)
            axes.grid(alpha=0.3)
        left.legend()
        figure.suptitle(title)

"""One thing that is wrong with a motion, as the limit check, a rehearsal or a recorded run shows.

A new kind of limit needs nothing here, unless slowing does not cure it: then add it to `CURES`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

_SLOW_DOWN = "`pose2robo fit`, or playing with `fit=True`, slows it where it must"
CURES = {
    "position": "slowing cannot cure that: change the animation, or fit it with `clamp=True`",
    "velocity": _SLOW_DOWN,
    "acceleration": _SLOW_DOWN,
    "jerk": _SLOW_DOWN,
    "torque": _SLOW_DOWN,
    "tracking": "slow or smooth these frames; a joint that lacks torque also falls behind",
    "collision": "move the links apart, or away from the obstacle, in these frames; if they may "
    "touch, disable the pair in an SRDF and give it with `srdf=`",
    "balance": "`balance=True` changes the legs to keep it up, in `fit` and `play`; for a robot "
    'that hangs, or that a policy balances, give `skip="balance"`',
    "sink": "raise the root or the limb in these frames; for another floor, see `rehearse --floor`",
    "float": "lower the root in these frames; for a carried robot, see `rehearse --no-floor`",
    "difference": "look for a blocked or weak joint, or for a wrong `speed=` or `offset=`",
}
CAUSES = {
    "wrap": "a wrap: the angle jumps by a whole turn; move the mapping's threshold_deg, or solve "
    "with `robot=`",
    "flip": "a one-frame flip: the joint jumps and comes straight back; correct that frame",
    "step": "a step: the joint jumps in one frame, as with a stepped key or an IK solution that "
    "changes sides",
    "rounding": "the frames may be too close together for their decimals; lower the rate",
    "open": "the passive joints' columns disagree with the motors'; solve the clip again with "
    "this robot, or key the passive joints in a key file",
    "reach": "no assembly of the linkage has its motors there; change the animation",
    "singular": "at a singularity the motors no longer hold the linkage, and it may flip; change "
    "the animation",
    "passive": "the motors drive this passive joint into its stop; change the animation",
    "mimic": "correct or remove its column",
    "static": "gravity alone overloads this pose; slowing cannot cure that: change the pose or "
    'lighten the payload. If a spring carries the load, give `skip="torque"`',
    "weight": "the leg carries the robot there; fitting with `balance=True` eases its load",
    "marginal": "that is marginal, so it may only rock",
    "airborne": "its feet leave the floor",
}
_CURED_BY_CAUSE = (
    "mimic",
    "static",
    "weight",
    "open",
    "reach",
    "singular",
    "passive",
)  # for these, the cure of the kind would not help
_PER_TIME = {"velocity": "/s", "acceleration": "/s^2", "jerk": "/s^3"}
_FAULT_KINDS = ("torque", "tracking", "collision", "balance", "sink", "float", "difference", "loop")


def frame_number(frame: float) -> float:
    """Return a whole number as an int, so that it prints without a point."""
    return int(frame) if float(frame).is_integer() else float(frame)


@dataclass(frozen=True)
class Finding:
    """One violation: consecutive frames in which a joint, a link or two links break one limit.

    Attributes:
        joint: The joint's name. None for "collision", "balance", "sink", "float" and "loop", which
            name `links`.
        kind: Such as "position", "velocity", "torque" or "collision".
        frame, time: Where it is worst: the frame's number, and the seconds from the first frame.
        value, limit: At that frame, in SI units. Positions and torques keep their sign.
        first_frame, last_frame: The frames that it spans.
        unit: The value's unit, without any "/s": "rad", "m", "N m" or "N".
        cause: "wrap", "flip", "step", "rounding", "static" or "mimic", or empty for motion that
            simply goes too far or too fast. With "mimic", `limit` is where the leader puts the
            joint. A "loop" has "open", "reach" or "singular", and the position of a linkage's joint
            has "passive".
        links: The link, or the pair of links.
        direction: The way in which a robot tips, such as "forwards and left".
    """

    joint: str | None
    kind: str
    frame: float
    time: float
    value: float
    limit: float
    first_frame: float
    last_frame: float
    unit: str = "rad"
    cause: str = ""
    links: tuple[str, ...] = ()
    direction: str = ""

    @property
    def subject(self) -> str:
        """The joint, the link or the pair of links."""
        return self.joint or " + ".join(self.links)

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.kind}"

    @property
    def severity(self) -> tuple[bool, float]:
        """A sort key: whether slowing cannot cure it, and its size.

        The size is the distance beyond the limit for a position, and else a multiple of the limit.
        """
        if self.kind == "position":
            return True, abs(self.value - self.limit)
        multiple = abs(self.value) / self.limit if self.limit else math.inf
        return self.cause == "static" or self.joint is None, multiple

    @property
    def is_cured_by_slowing(self) -> bool:
        return self.cure == _SLOW_DOWN

    @property
    def cure(self) -> str:
        """What to do about any finding of this kind."""
        if self.cause in _CURED_BY_CAUSE:
            return CAUSES[self.cause]
        return CURES.get(self.kind, _SLOW_DOWN)

    def amount(self) -> str:
        """Say how bad it is, in a few words."""
        size = abs(self.value)
        millimetres = f"{size * 1000:.0f} mm"
        if self.kind == "collision":
            return f"{millimetres} deep"
        if self.kind == "loop":
            return "singular" if self.cause == "singular" else f"open by {size * 1000:.2f} mm"
        if self.kind == "balance":
            return f"tips {self.direction}"
        if self.kind == "sink":
            return f"{millimetres} under the floor"
        if self.kind == "float":
            return f"{millimetres} above the floor"
        if self.kind in ("tracking", "difference"):
            return f"{size:.3g} {self.unit} off"
        if self.kind == "position":
            reference = "from its leader's place" if self.cause == "mimic" else "beyond the limit"
            return f"{self.severity[1]:.3g} {self.unit} {reference}"
        return f"{self.severity[1]:.0%} of the limit"

    def line(self) -> str:
        """Say in one sentence what is wrong, where and by how much."""
        if self.kind in _FAULT_KINDS:
            return f"{self.kind}: {self.description()}"
        return f"{self.joint}: {self.description()}"

    def description(self) -> str:
        """Return the sentence of `line`, to stand under `title`."""
        describe = self._describe_fault if self.kind in _FAULT_KINDS else self._describe_violation
        if self.cause:
            return f"{describe()}; {CAUSES[self.cause]}"
        return describe()

    def _describe_violation(self) -> str:
        where = f"frame {self.frame:.10g} ({self.time:.3f} s)"
        if self.first_frame != self.last_frame:
            where += f", in frames {self.first_frame:.10g} to {self.last_frame:.10g}"
        digits = 6 if self.kind == "position" else 4
        unit = self.unit + _PER_TIME.get(self.kind, "")
        found = f"{self.kind} {self.value:.{digits}g} {unit} at {where}"
        if self.cause == "mimic":
            against = f"but this mimic joint's leader puts it at {self.limit:.6g}"
        else:
            side = "above" if self.value > self.limit else "below"
            against = f"{side} the limit of {self.limit:.{digits}g}"
        return f"{found}, {against}"

    def _describe_tipping(self) -> str:
        """Describe a loss of balance: the ZMP's distance in m, or a rehearsal's tilt in rad."""
        where = f"frame {self.frame:.10g} ({self.time:.2f} s)"
        if self.unit == "rad":
            return f"the robot falls {self.direction} at {where}"
        return (
            f"the robot tips {self.direction} from {where}; until frame {self.last_frame:.10g}, "
            f"its zero-moment point is up to {self.value * 100:.1f} cm outside its support"
        )

    def _describe_fault(self) -> str:
        if self.kind == "balance":
            return self._describe_tipping()
        where = f"frame {self.frame:.10g}"
        if self.first_frame != self.last_frame:
            run = f"frames {self.first_frame:.10g} to {self.last_frame:.10g}"
            where = f"{run}, worst at {self.frame:.10g}"
        size = abs(self.value)
        links = [f'"{link}"' for link in self.links]
        if self.kind == "torque":
            what = f'"{self.joint}" needs {size:.4g} {self.unit} and has {self.limit:g}'
        elif self.kind in ("tracking", "difference"):
            what = f'"{self.joint}" is {self.amount()}; {self.limit:g} is allowed'
        elif self.kind == "collision":
            what = f"{' hits '.join(links)}; their hulls overlap by {size * 1000:.0f} mm"
        elif self.kind == "loop":
            what = f"the loop of {' and '.join(links)} is {self.amount()}"
        elif self.kind == "sink":
            what = f"{links[0]} is {self.amount()}"
        else:
            what = f"the robot hangs {self.amount()} without falling"
        return f"{what} ({where}, {self.time:.2f} s)"

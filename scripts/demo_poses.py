"""The key poses of the demo clips: seconds, then the channels keyed at that moment.

A channel is a joint's name (rad or m), or a direction of the pelvis or of a foot's IK target
(from where it is at rest). It eases between its own keys, so a hold needs two of them.
"""

from __future__ import annotations

Pose = dict[str, float]
Keys = list[tuple[float, Pose]]


def reach(pan: float, lift: float, elbow: float, tilt: float) -> Pose:
    """tilt: how far the hand points below the horizon."""
    wrist = tilt - lift - elbow
    return {"shoulder_pan": pan, "shoulder_lift": lift, "elbow": elbow, "wrist_pitch": wrist}


def twist(forearm: float, wrist: float) -> Pose:
    return {"forearm_roll": forearm, "wrist_roll": wrist}


OPEN, HOLDING, SHUT = {"gripper": 0.032}, {"gripper": 0.014}, {"gripper": 0.003}
_DOWN = 1.57
_ASLEEP = reach(0, -0.3, 0.6, 0.9) | twist(0, 0) | SHUT

# It wakes, looks about, carries something across the table, and cheers.
ARM: Keys = [
    (0.0, _ASLEEP),
    (0.2, _ASLEEP),
    (1.2, reach(0.45, -0.2, -0.45, 0.1) | twist(0.6, -0.9) | SHUT),
    (2.2, reach(-0.55, -0.1, -0.3, 0.35) | twist(-0.6, 0.9)),
    (3.0, reach(-0.75, 0.3, 0.0, _DOWN) | twist(0, 0) | OPEN),
    (3.6, reach(-0.75, 0.55, 0.2, _DOWN) | OPEN),
    (3.9, reach(-0.75, 0.55, 0.2, _DOWN) | twist(0, 0) | HOLDING),
    (4.9, reach(0.0, 0.05, -0.15, 1.4)),
    (5.9, reach(0.75, 0.55, 0.2, _DOWN) | twist(0, 1.5) | HOLDING),
    (6.2, reach(0.75, 0.55, 0.2, _DOWN) | twist(0, 1.5) | OPEN),
    (7.6, reach(0.1, -0.15, -0.85, -0.3) | twist(0.5, -0.4) | OPEN),
    (7.95, SHUT),
    (8.3, reach(-0.2, -0.2, -0.6, 0.0) | twist(-0.4, 0.5) | OPEN),
    (8.65, SHUT),
    (9.4, _ASLEEP),
    (9.6, _ASLEEP),
]


def arm(side: str, forward: float, out: float, turn: float, bend: float) -> Pose:
    way = 1 if side == "left" else -1
    return {
        f"{side}_shoulder_pitch": -forward,
        f"{side}_shoulder_roll": way * out,
        f"{side}_shoulder_yaw": way * turn,
        f"{side}_elbow": -bend,
    }


def arms(forward: float, out: float, turn: float, bend: float) -> Pose:
    return arm("left", forward, out, turn, bend) | arm("right", forward, out, turn, bend)


def look(yaw: float, pitch: float, roll: float, waist: float) -> Pose:
    return {"neck_yaw": yaw, "neck_pitch": pitch, "neck_roll": roll, "waist": waist}


def hips(left: float, down: float, roll: float = 0, lean: float = 0, yaw: float = 0) -> Pose:
    """Leaning pushes the hips back, as it does in a person."""
    place = {"x": -0.06 * lean, "y": left, "z": -down, "roll": roll, "pitch": lean, "yaw": yaw}
    return {f"pelvis.{way}": value for way, value in place.items()}


def step(side: str, start: float, end: float, out: tuple[float, float]) -> Keys:
    """Sideways from one distance to another; the foot travels only while it is in the air."""
    way, foot = (1 if side == "left" else -1), f"{side}_foot"
    before, after = ({f"{foot}.y": way * far, f"{foot}.yaw": way * far * 4} for far in out)
    return [
        (start, {f"{foot}.z": 0.0}),
        (start + 0.04, before),
        ((start + end) / 2, {f"{foot}.z": 0.022}),
        (end - 0.04, after),
        (end, {f"{foot}.z": 0.0}),
    ]


_HANGING = (0.0, 0.18, 0.0, 0.3)
_STANDING = arms(*_HANGING) | look(0, 0, 0, 0) | hips(0, 0.014)

# It waves, steps wide, dances, steps back in, and bows.
HUMANOID: Keys = [
    (0.0, _STANDING),
    (0.2, _STANDING),
    (0.7, look(0.35, 0.1, 0, 0.1)),
    (1.2, arm("right", 1.5, 0.8, -0.25, 1.3) | hips(0.018, 0.018, roll=-0.05)),
    (1.4, look(0.1, -0.12, -0.22, -0.15) | arm("left", -0.2, 0.35, -0.3, 0.7)),
    (1.6, arm("right", 1.55, 0.85, 0.55, 1.2)),
    (2.0, arm("right", 1.5, 0.8, -0.25, 1.3)),
    (2.4, arm("right", 1.55, 0.85, 0.55, 1.2) | look(0.15, -0.1, 0.12, -0.1)),
    (2.8, hips(-0.04, 0.026, roll=0.04)),
    *step("left", 2.7, 3.4, (0.0, 0.05)),
    (3.15, hips(-0.04, 0.03, roll=0.04)),
    (3.3, arms(0.5, 0.5, -0.2, 1.4) | look(0, 0.1, 0, 0)),
    (3.8, hips(0.025, 0.06, lean=0.2)),
    (4.2, arm("left", 2.5, 0.65, 0, 0.2) | arm("right", -0.3, 0.6, -0.5, 1.3)),
    (4.2, hips(0.055, 0.028, roll=-0.12, yaw=0.15) | look(0.45, -0.35, 0, 0.2)),
    (4.7, hips(0.025, 0.065, lean=0.2)),
    (5.2, arm("right", 2.5, 0.65, 0, 0.2) | arm("left", -0.3, 0.6, -0.5, 1.3)),
    (5.2, hips(-0.005, 0.03, roll=0.12, yaw=-0.15) | look(-0.45, -0.35, 0, -0.2)),
    (5.8, hips(0.025, 0.075, lean=0.3) | arms(0.7, 0.4, -0.1, 1.6) | look(0, 0.25, 0, 0)),
    (6.5, hips(0.015, 0.02, lean=-0.06) | arms(2.55, 0.6, 0, 0.3) | look(0, -0.35, 0, 0)),
    (7.1, hips(-0.038, 0.026, roll=0.04)),
    *step("left", 6.9, 7.6, (0.05, 0.0)),
    (7.4, hips(-0.038, 0.026, roll=0.04)),
    (7.95, hips(0, 0.016)),
    (7.7, look(0, -0.1, 0, 0) | arms(0.5, 0.6, 0, 0.8)),
    (8.5, arm("right", 0.9, 0.15, -0.9, 1.3) | arm("left", -0.7, 0.6, 0, 0.3)),
    (8.65, hips(0, 0.026, lean=0.6) | look(0, 0.35, 0, 0.1)),
    (9.4, _STANDING),
    (9.6, _STANDING),
]

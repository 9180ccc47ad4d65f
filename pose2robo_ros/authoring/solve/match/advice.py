"""Words that several of the matcher's messages share."""

from __future__ import annotations

import json
import shlex
from collections.abc import Collection, Mapping

import numpy as np

from ....model.errors import InputError
from ....model.rig import Rig
from ..skeleton import Skeleton
from .names import words_of

_MIN_PILED_HEADS = 4  # as parts from CAD have them; fewer may well be a gimbal's
# A skeleton with a bone for each of these is a person's, whichever program named it.
_HUMAN_PARTS = (
    ("hip", "pelvis", "spine"),
    ("thigh", "upleg", "upperleg", "femur", "hip"),
    ("foot", "ankle"),
    ("arm", "elbow", "humerus"),
    ("hand", "wrist"),
    ("head", "neck"),
)


def rest_option(skeleton: Skeleton, also: Collection[str] = ()) -> str:
    """Return the option that states the skeleton's rest pose, and the joints `also` even at 0."""
    return option_for(skeleton.joint_rest, also)


def option_for(positions: Mapping[str, float], also: Collection[str] = ()) -> str:
    """Return the `rest` option for the positions that are not zero, quoted for a shell."""
    rest = {name: round(float(position), 6) + 0.0 for name, position in positions.items()}
    bent = {name: position for name, position in rest.items() if position or name in also}
    return "`rest=` " + shlex.quote(json.dumps(bent, ensure_ascii=False))


def refusal(rig: Rig, problem: str, cure: str) -> InputError:
    """Return the error for a failed match, with a better cure first if the rig suggests one."""
    if len(rig.bone_names) >= _MIN_PILED_HEADS and not np.ptp(rig.rest[..., 3], axis=0).any():
        cure = (
            "all its heads or origins are at one point, so first put each on its joint; if the "
            f"joints do all meet there, {cure}"
        )
    if looks_human(rig):
        cure = (
            "if this is a human skeleton and not a rig of the robot, use `pose2robo retarget` or "
            f"`retarget=True`; if not, {cure}"
        )
    return InputError(f"{rig.source}: {problem}; {cure}")


def looks_human(rig: Rig) -> bool:
    """Return whether the bones are named after the parts of a person."""
    names = ["".join(words_of(name)) for name in rig.bone_names]
    return all(any(word in name for word in part for name in names) for part in _HUMAN_PARTS)

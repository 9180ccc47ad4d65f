"""Say what a balance fit changed."""

from __future__ import annotations

import numpy as np

from ...model.errors import listing
from ...model.motion import Motion
from .assess import Balance
from .body import LeggedBody
from .findings import frames_at
from .rebalance import Attempt
from .signals import RATE

_NOTICED = np.radians(0.5)


def describe_changes(
    body: LeggedBody,
    motion: Motion,
    authored: Balance,
    attempt: Attempt,
    result: Balance,
) -> list[str]:
    """Compare a balanced motion with the clip, in a sentence for each kind of change.

    Args:
        body: The robot.
        motion, authored: The clip, and its assessment.
        attempt, result: The balanced motion, and its assessment.
    """
    names = body.robot.joint_names
    before = [np.interp(attempt.clip_times, authored.times, joint) for joint in authored.poses.T]
    change = np.abs(result.poses - np.column_stack(before))
    is_leg = np.array([name in body.leg_joints for name in names])
    most = int((change.max(axis=0) * is_leg).argmax())
    rms = np.degrees(np.sqrt((change[:, is_leg] ** 2).mean()))
    lines = [
        f"balance: the legs were changed by {rms:.1f} degrees RMS, "
        f'and "{names[most]}" by up to {np.degrees(change[:, most].max()):.1f}'
    ]
    above = change.max(axis=0) * ~is_leg
    if changed := [name for name, size in zip(names, above, strict=True) if size > _NOTICED]:
        lines.append(
            f"balance: to spare a motor or avoid a leg, {listing(changed)} changed by up to "
            f"{np.degrees(above.max()):.1f} degrees"
        )
    if added := [name for name in body.leg_joints if name not in motion.joint_names]:
        lines.append(f"balance: {listing(added)} are now driven too")
    pace = attempt.pace
    easing = attempt.motion.duration - pace[1:].sum() / RATE
    timing = f"{easing:.2f} s were added to begin and end at rest"
    if pace.max() > 1.005:
        timing = f"it was slowed by up to {pace.max():.1f} times, and {timing}"
    lines.append(f"balance: {timing}")
    if attempt.stride < 1:
        lines.append(f"balance: the stride was shortened to {attempt.stride:.0%}")
    if attempt.lost_steps:
        frames = frames_at(motion, np.array(attempt.lost_steps))
        where = ", ".join(f"{frame:.10g}" for frame in frames)
        lines.append(f"balance: steps too quick to shift the weight were lost, at frames {where}")
    return lines

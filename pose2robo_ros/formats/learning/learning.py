"""Read the motion files of humanoid learning: BeyondMimic, mjlab, AMP, OmniRetarget and GMR.

They differ in their keys, and often state neither the order of their joints nor that of their
quaternions. Where a file has its bodies' positions, forward kinematics settles both. Otherwise an
order counts only if the file's format defines it, or the user gives it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, warn
from ...model.geometry.rotations import to_xyzw
from ...model.motion import Motion
from ...model.robot.model import Robot
from ...model.robot.orders import base_link, joint_order
from ..base.frame_rate import NOMINAL_FPS, checked_fps
from ..base.name_list import joints_in_order
from ..base.options import File
from ..tables.root_pose import in_xyzw_order, root_from_base, unit_quats, uprightness
from .named_arrays import NamedArrays, read_npz_arrays
from .pickled import read_pickled_dict
from .stored_bodies import distance_from_base, distance_in_world

_JOINTS = ("joint_pos", "dof_positions", "dof_pos", "qpos")
_JOINT_NAMES = ("joint_names", "dof_names")
_BODY_POSITIONS = ("body_pos_w", "body_positions")
_BODY_QUATS = ("body_quat_w", "body_rotations")
_KEYS = (
    *_JOINTS,
    *_JOINT_NAMES,
    *_BODY_POSITIONS,
    *_BODY_QUATS,
    *("fps", "body_names", "root_pos", "root_rot", "quaternion_order"),
    *("link_body_list", "local_body_pos"),
)
_POSE_WIDTH = 7
# The possible numbers of columns that are not joints: the base's pose in front, and perhaps an
# object's pose behind.
_OTHER_COLUMNS = {"qpos": (_POSE_WIDTH, 2 * _POSE_WIDTH), "joint_pos": (0, _POSE_WIDTH)}
_UNIT_LENGTH_TOLERANCE = 1e-3
_CLEARLY_BEYOND = 0.2  # rad beyond a limit; another model of the same robot may allow a little more
_GIVE_ORDER = (
    'give their order with `input_joint_order=`: "depth-first" is MuJoCo\'s, and "breadth-first" '
    "Isaac's"
)
_FITS = 0.01  # m: the mean distance of links from the stored bodies, if the model is this robot's
_AS_GOOD = 1e-5  # m: two fits this close are equal, as stored positions are float32


def read_npz(
    path: File,
    robot: Robot | None = None,
    *,
    fps: float | None = None,
    input_joint_order: str | Sequence[str] | None = None,
    input_quaternion_order: str | None = None,
) -> Motion:
    """Read an .npz file. `load_motion` describes the options. Raises InputError."""
    arrays = read_npz_arrays(path, _KEYS)
    return _MotionFile(arrays, robot, input_joint_order, input_quaternion_order).motion(fps)


def read_pickle(
    path: File,
    robot: Robot | None = None,
    *,
    fps: float | None = None,
    input_joint_order: str | Sequence[str] | None = None,
    input_quaternion_order: str | None = None,
) -> Motion:
    """Read a pickle as `read_npz` reads an .npz file. Nothing in the pickle is run."""
    arrays = NamedArrays(str(path), read_pickled_dict(path, _KEYS))
    return _MotionFile(arrays, robot, input_joint_order, input_quaternion_order).motion(fps)


@dataclass(frozen=True)
class _MotionFile:
    """A file's arrays, with the robot and the orders that the user gave, if any."""

    _arrays: NamedArrays
    _robot: Robot | None
    _joint_order: str | Sequence[str] | None
    _quaternion_order: str | None

    @property
    def _source(self) -> str:
        return self._arrays.source

    def motion(self, fps: float | None) -> Motion:
        key = self._arrays.first_of(*_JOINTS)
        if key is None:
            raise self._no_joints()
        if fps is None and self._arrays.first_of("fps"):
            fps = float(self._arrays.numbers("fps", ()))
        rate = NOMINAL_FPS if fps is None else checked_fps(fps, self._source)
        columns = self._arrays.numbers(key, (None, None)).astype(float)
        bodies = self._bodies(len(columns))
        name_lists = self._joint_name_lists(columns.shape[1], _OTHER_COLUMNS.get(key, (0,)))
        readings = [
            reading for names in name_lists for reading in self._readings(names, columns, bodies)
        ]
        if self._robot is None:
            chosen = readings[0]
        elif bodies is None:
            chosen = self._by_format(readings, self._robot, key)
        else:
            chosen = self._by_bodies(readings, self._robot, bodies)
        self._warn_of_others(chosen.joint_names, name_lists)
        self._check_local_bodies(chosen)
        return replace(chosen, times=chosen.times / rate, rate_is_known=fps is not None)

    def _no_joints(self) -> InputError:
        return InputError(
            f"{self._source}: no robot's motion that pose2robo knows: it needs an array named "
            f"{' or '.join(_JOINTS)}, and has {listing(self._arrays.values)}"
        )

    def _bodies(self, frames: int) -> Array | None:
        """Return the bodies' positions in the world, (frames, bodies, 3), if they are stored."""
        key = self._arrays.first_of(*_BODY_POSITIONS)
        return None if key is None else self._arrays.numbers(key, (frames, None, 3))

    def _joint_name_lists(self, width: int, extra: tuple[int, ...]) -> list[tuple[str, ...]]:
        """Return the lists of names that the joints' columns may have, MuJoCo's order first."""
        robot = self._robot
        if names := self._arrays.names(*_JOINT_NAMES):
            if width - len(names) not in extra:
                raise InputError(f"{self._source}: {len(names)} joint names for {width} columns")
            if robot is not None and not set(names) & set(robot.axes):
                raise InputError(
                    f"{self._source}: its joints are not in {robot.source}: {listing(names)}; "
                    "is it this robot's motion?"
                )
            return [names]
        if robot is None:
            raise InputError(f"{self._source}: it does not name its joints; pass `robot=`")
        orders = ["depth-first", "breadth-first", "urdf"]
        lists = [joint_order(robot, order, mimics) for order in orders for mimics in (True, False)]
        links = self._arrays.names("link_body_list")  # GMR's bodies, in the order of their joints
        if self._joint_order is not None:
            lists = [joints_in_order(robot, self._joint_order, mimics) for mimics in (True, False)]
        elif links:
            joints = [robot.joint_above[link] for link in links if link in robot.joint_above]
            lists = [tuple(joint.name for joint in joints if joint.name in robot.axes)]
        fitting = [names for names in dict.fromkeys(lists) if width - len(names) in extra]
        if not fitting:
            count = len(lists[0])
            problem = f"{width} unnamed columns, but {robot.source} has {count} joints for them"
            if unknown := [link for link in links if link not in robot.links]:
                problem += f", and lacks the bodies {listing(unknown, 3)}"
            raise InputError(f"{self._source}: {problem}; use the URDF that it was made for")
        return fitting

    def _readings(
        self, names: tuple[str, ...], columns: Array, bodies: Array | None
    ) -> list[Motion]:
        """List the possible interpretations: a motion for each way to read the root.

        Their times count frames.
        """
        if columns.shape[1] > len(names):  # a qpos begins with the free joint
            bases = [self._free_joint(columns[:, :_POSE_WIDTH], "the root")]
            columns = columns[:, _POSE_WIDTH:]
            if columns.shape[1] > len(names):  # or else these are the joints of a larger robot
                self._free_joint(columns[:, -_POSE_WIDTH:], "the carried object")
        else:
            bases = self._base_poses(len(columns), bodies)
        kept = [at for at, name in enumerate(names) if not self._robot or name in self._robot.axes]
        return [
            Motion(
                tuple(names[at] for at in kept),
                np.arange(len(columns), dtype=float),
                columns[:, kept],
                root,
                source=self._source,
            )
            for root in [self._root(base) for base in bases] or [None]
        ]

    def _free_joint(self, values: Array, whose: str) -> Array:
        """Return a free joint's pose (frames, 7) as x, y, z, qx, qy, qz, qw.

        MuJoCo stores the position first, and OmniRetarget the quaternion. Both have w first.
        """
        positions, quats = values[:, :3], values[:, 3:]
        if _length_error(values[:, :4]) < _UNIT_LENGTH_TOLERANCE:
            if _length_error(quats) > _UNIT_LENGTH_TOLERANCE:
                positions, quats = values[:, 4:], values[:, :4]
            elif positions.any() and whose == "the root":
                raise InputError(
                    f"{self._source}: its first four and its next four numbers are both unit "
                    'quaternions; store the root as "root_pos" and "root_rot", and the joints as '
                    '"dof_pos"'
                )
        quats = self._unit_quats(quats, whose)
        order = self._quaternion_order or "wxyz"
        return np.hstack([positions, in_xyzw_order(quats, order, self._source)])

    def _base_poses(self, frames: int, bodies: Array | None) -> list[Array]:
        """Return the base's pose (frames, 7) in each order that its quaternions may have."""
        key = self._arrays.first_of(*_BODY_QUATS)
        order = self._quaternion_order or "".join(self._arrays.names("quaternion_order")) or None
        if self._arrays.first_of("root_pos"):
            positions = self._arrays.numbers("root_pos", (frames, 3))
            quats = self._unit_quats(self._arrays.numbers("root_rot", (frames, 4)), "the root")
            return [np.hstack([positions, in_xyzw_order(quats, order, self._source)])]
        if bodies is None or key is None or (base := self._base_index(bodies)) is None:
            return []
        positions = bodies[:, base].astype(float)
        quats = self._arrays.numbers(key, (frames, bodies.shape[1], 4))[:, base].astype(float)
        if order is not None:
            return [np.hstack([positions, in_xyzw_order(quats, order, self._source)])]
        if self._robot is None and uprightness(to_xyzw(quats)) < 0 < uprightness(quats):
            raise InputError(
                f"{self._source}: with w first, the robot is upside down; pass `robot=` to test "
                "both orders, or give the right one with `input_quaternion_order=`"
            )
        return [np.hstack([positions, to_xyzw(quats)]), np.hstack([positions, quats])]

    def _base_index(self, bodies: Array) -> int | None:
        names = self._arrays.names("body_names")
        if len(names) != bodies.shape[1]:
            return 0
        if self._robot is None:
            return int(names[0] == "world" and len(names) > 1)
        if (base := base_link(self._robot)) in names:
            return names.index(base)
        warn(f'{self._source}: has no body "{base}", so the motion has no root pose')
        return None

    def _unit_quats(self, quats: Array, whose: str) -> Array:
        def place(row: int) -> str:
            return f"{self._source}: {whose}'s quaternion in frame {row + 1}"

        return unit_quats(quats, place, "is it this robot's motion?")

    def _root(self, base: Array) -> Array | None:
        base = np.hstack([base[:, :3], self._unit_quats(base[:, 3:].astype(float), "the root")])
        root = root_from_base(base, self._robot)
        at_origin = np.abs(root[:, :6]).max() < _AS_GOOD
        return None if at_origin else root

    def _by_format(self, readings: list[Motion], robot: Robot, key: str) -> Motion:
        """Return the reading in MuJoCo's order, if the file's format has that order.

        A `qpos` and GMR's files have it. Other tools have copied GMR's three arrays, so there the
        joints' limits must also rule out the other orders. Raises InputError.
        """
        first, *others = readings
        others = [other for other in others if not _same_motion(first, other)]
        possible = [other for other in others if _within_limits(other, robot)]
        is_contradicted = bool(possible) and not _within_limits(first, robot)
        is_defined = key == "qpos" or "link_body_list" in self._arrays.values
        is_proved = key == "dof_pos" and "root_rot" in self._arrays.values and not possible
        if others and (is_contradicted or not (is_defined or is_proved)):
            raise InputError(f"{self._source}: it does not name its joints; {_GIVE_ORDER}")
        return first

    def _by_bodies(self, readings: list[Motion], robot: Robot, bodies: Array) -> Motion:
        """Return the reading that puts the robot's links where the file has its bodies."""
        names = self._arrays.names("body_names")
        misses = [distance_in_world(reading, robot, bodies, names) for reading in readings]
        least = min(misses)
        best, *ties = (
            each for each, miss in zip(readings, misses, strict=True) if miss <= least + _AS_GOOD
        )
        self._require_this_robot(least, robot)
        if not all(_same_motion(best, other) for other in ties):
            raise InputError(
                f"{self._source}: it does not name its joints, and its bodies fit several orders; "
                + _GIVE_ORDER
            )
        return best

    def _check_local_bodies(self, reading: Motion) -> None:
        """Check by GMR's bodies that the file was made for this robot."""
        names = self._arrays.names("link_body_list")
        if self._robot is not None and names and self._arrays.first_of("local_body_pos"):
            bodies = self._arrays.numbers("local_body_pos", (len(reading), len(names), 3))
            miss = distance_from_base(reading, self._robot, bodies, names)
            self._require_this_robot(miss, self._robot)

    def _require_this_robot(self, miss: float, robot: Robot) -> None:
        """Refuse bodies that lie `miss` metres from the links, unless the user gave an order."""
        if miss <= _FITS or self._joint_order or self._quaternion_order:
            return
        problem = (
            f"{self._source}: its bodies lie {miss * 100:.1f} cm on average from where "
            f"{robot.source} puts them"
        )
        if self._arrays.first_of(*_JOINT_NAMES, "link_body_list"):
            raise InputError(
                f"{problem}, as if it were made for another model; use that model's URDF, or to "
                "take its angles as they are, state its `input_quaternion_order=`"
            )
        raise InputError(
            f"{problem}, in any usual order of its unnamed joints; use the URDF that it was made "
            "for, or give their names with `input_joint_order=`"
        )

    def _warn_of_others(self, kept: tuple[str, ...], name_lists: list[tuple[str, ...]]) -> None:
        if self._robot is not None and self._arrays.first_of(*_JOINT_NAMES):
            others = [name for name in name_lists[0] if name not in kept]
            if others:
                warn(
                    f"{self._source}: ignoring the joints that are not in {self._robot.source}: "
                    f"{listing(others)}"
                )


def _length_error(quats: Array) -> float:
    return float(np.abs(np.linalg.norm(quats, axis=1) - 1).max())


def _same_motion(one: Motion, other: Motion) -> bool:
    """Return whether two readings give every joint the same positions."""
    if set(one.joint_names) != set(other.joint_names):
        return False
    return bool(
        np.abs(other.select(one.joint_names).positions - one.positions).max(initial=0) < _AS_GOOD
    )


def _within_limits(reading: Motion, robot: Robot) -> bool:
    for name, values in zip(reading.joint_names, reading.positions.T, strict=True):
        limits = robot.axes[name].limits
        if max(limits.lower - values.min(), values.max() - limits.upper) > _CLEARLY_BEYOND:
            return False
    return True

"""The motion files of humanoid learning: BeyondMimic, mjlab, Isaac Lab AMP, holosoma and GMR.

They differ in their keys, and often state neither the order of their joints nor that of their
quaternions. Where a file has its bodies' positions, forward kinematics settles both.
"""

from __future__ import annotations

from math import inf
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, warn
from ...model.geometry.rotations import to_xyzw
from ...model.motion import Motion
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Robot
from ...model.robot.orders import base_link, body_order, joint_order
from ..base.frame_rate import assumed_fps
from ..tables.root_pose import root_from_base, seems_w_first, unit_quats, uprightness
from ..tables.table import LARGEST_NUMBER
from .named_arrays import NamedArrays, read_npz_arrays
from .pickled import read_pickled_dict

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
_HUMAN_KEYS = {"poses", "pose_body", "body_pose", "smpl_poses", "global_joint_positions"}
_POSE_WIDTH = 7
# How many columns are no joints: the base's pose in front, and then perhaps an object's behind.
_OTHER_COLUMNS = {"qpos": (_POSE_WIDTH, 2 * _POSE_WIDTH), "joint_pos": (0, _POSE_WIDTH)}
_AT_ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
_OTHER_MODEL = "was it made for another model of the robot?"
_JUDGED_FRAMES = 20
_FITS = 0.01  # m: the mean distance of links from the stored bodies, if the model is this robot's
_AS_GOOD = 1e-5  # m: stored positions are float32


def read_npz(
    path: str | PathLike[str], robot: Robot | None = None, *, fps: float | None = None
) -> Motion:
    """Raises InputError. `fps` replaces the file's own rate."""
    return _MotionFile(read_npz_arrays(path, _KEYS), robot).motion(fps)


def read_pickle(
    path: str | PathLike[str], robot: Robot | None = None, *, fps: float | None = None
) -> Motion:
    """As `read_npz`. Nothing in the pickle is run."""
    return _MotionFile(NamedArrays(str(path), read_pickled_dict(path, _KEYS)), robot).motion(fps)


class _MotionFile:
    def __init__(self, arrays: NamedArrays, robot: Robot | None) -> None:
        self._arrays = arrays
        self._source = arrays.source
        self._robot = robot

    def motion(self, fps: float | None) -> Motion:
        key = self._arrays.first_of(*_JOINTS)
        if key is None:
            raise self._no_joints()
        columns = self._arrays.numbers(key, (None, None)).astype(float)
        bodies = self._bodies(len(columns))
        name_lists = self._joint_name_lists(columns.shape[1], _OTHER_COLUMNS.get(key, (0,)))
        readings = [
            reading for names in name_lists for reading in self._readings(names, columns, bodies)
        ]
        times = np.arange(len(columns)) / self._rate(fps, len(columns))
        chosen = self._best(readings, bodies, guessed=self._arrays.first_of(*_JOINT_NAMES) is None)
        self._warn_of_others(chosen.joint_names, name_lists)
        self._check_local_bodies(chosen)
        return Motion(chosen.joint_names, times, chosen.positions, chosen.root, source=self._source)

    def _no_joints(self) -> InputError:
        if _HUMAN_KEYS & set(self._arrays.values):
            return InputError(
                f"{self._source}: a human body's motion (SMPL or AMASS), which pose2robo does not "
                "read; convert it to BVH or glTF, and use `pose2robo retarget`"
            )
        return InputError(
            f"{self._source}: no robot's motion that pose2robo knows: it needs an array named "
            f"{' or '.join(_JOINTS)}, and has {listing(self._arrays.values)}"
        )

    def _rate(self, fps: float | None, frames: int) -> float:
        if fps is None and not self._arrays.first_of("fps"):
            return assumed_fps(self._source, frames)
        rate = float(self._arrays.numbers("fps", ())) if fps is None else fps
        if not 1 / LARGEST_NUMBER < rate < inf:
            raise InputError(f"{self._source}: fps must be a number above 0, not {rate}")
        return rate

    def _bodies(self, frames: int) -> Array | None:
        """(frames, bodies, 3) in the world."""
        key = self._arrays.first_of(*_BODY_POSITIONS)
        return None if key is None else self._arrays.numbers(key, (frames, None, 3))

    def _joint_name_lists(self, width: int, extra: tuple[int, ...]) -> list[tuple[str, ...]]:
        """What the joints' columns may be, the likeliest first."""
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
            raise InputError(f"{self._source}: it does not name its joints; pass --urdf")
        lists = [
            joint_order(robot, order, mimics)
            for order in ("depth-first", "breadth-first", "urdf")
            for mimics in (True, False)
        ]
        links = self._arrays.names("link_body_list")  # GMR's bodies, in the order of their joints
        if links:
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
        """The motion with these joints, for each way to read the root. Its times count frames."""
        if columns.shape[1] > len(names):  # MuJoCo's qpos begins with the free joint, w first
            bases = [np.hstack([columns[:, :3], to_xyzw(columns[:, 3:_POSE_WIDTH])])]
            columns = columns[:, _POSE_WIDTH:]
            if columns.shape[1] > len(names):  # or else these are the joints of a larger robot
                self._unit_quats(columns[:, -4:], "the carried object")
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

    def _base_poses(self, frames: int, bodies: Array | None) -> list[Array]:
        """(frames, 7) in each order that the quaternions may have, the tool's own first."""
        key = self._arrays.first_of(*_BODY_QUATS)
        if self._arrays.first_of("root_pos"):
            positions = self._arrays.numbers("root_pos", (frames, 3))
            quats = self._arrays.numbers("root_rot", (frames, 4))
            if seems_w_first(quats):
                warn(
                    f'{self._source}: "root_rot" is read as x, y, z, w, as GMR writes it, but the '
                    "robot would stand upright with w first; if so, reorder its columns"
                )
            return [np.hstack([positions, quats])]
        if bodies is None or key is None or (base := self._base_index(bodies)) is None:
            return []
        positions = bodies[:, base].astype(float)
        quats = self._arrays.numbers(key, (frames, bodies.shape[1], 4))[:, base].astype(float)
        orders = [to_xyzw(quats), quats]
        if self._arrays.names("quaternion_order") == ("xyzw",):
            orders = [quats]
        elif self._robot is None and uprightness(orders[0]) < 0 < uprightness(quats):
            warn(f"{self._source}: the robot is upside down; pass --urdf to test for x, y, z, w")
        return [np.hstack([positions, order]) for order in orders]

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

    def _best(self, readings: list[Motion], bodies: Array | None, guessed: bool) -> Motion:
        """The first reading that puts the robot's links where the file has its bodies."""
        if self._robot is None:
            return readings[0]
        if bodies is None:
            if guessed and not self._arrays.first_of("link_body_list"):
                warn(
                    f"{self._source}: it does not name its joints; taking MuJoCo's order, "
                    f"{listing(readings[0].joint_names, 4)}"
                )
            return readings[0]
        misses = [self._miss(reading, self._robot, bodies) for reading in readings]
        best, *ties = (at for at, miss in enumerate(misses) if miss <= min(misses) + _AS_GOOD)
        names = readings[best].joint_names
        if misses[best] <= _FITS and any(readings[at].joint_names != names for at in ties):
            warn(
                f"{self._source}: it does not name its joints, and its bodies fit several orders; "
                f"taking {listing(names)}"
            )
        if misses[best] > _FITS:
            problem = self._bodies_apart(misses[best], self._robot)
            if guessed:
                raise InputError(
                    f"{problem}, in any usual order of its unnamed joints; use the URDF that it "
                    'was made for, or add an array "joint_names"'
                )
            warn(f"{problem}; {_OTHER_MODEL}")
        return readings[best]

    def _miss(self, reading: Motion, robot: Robot, bodies: Array) -> float:
        """The mean distance from each link to its stored body, or else to the nearest one."""
        frames = np.linspace(0, len(reading) - 1, _JUDGED_FRAMES).astype(int)
        root = None if reading.root is None else reading.root[frames]
        links = link_poses(robot, robot.poses(reading)[frames], root).positions
        names = self._arrays.names("body_names")
        if not names:  # a simulator lists its bodies in the order of their joints
            children = [robot.axes[joint].joint.child for joint in reading.joint_names]
            in_order = (base_link(robot), *dict.fromkeys(children))
            names = in_order if len(in_order) == bodies.shape[1] else ()
        shared = [name for name in names if name in robot.links]
        if len(names) == bodies.shape[1] and base_link(robot) in shared:
            stored = bodies[frames][:, [names.index(name) for name in shared]]
            ours = links[:, [robot.link_index(name) for name in shared]]
            return float(np.linalg.norm(ours - stored, axis=2).mean())
        if names:
            return 0.0  # without its base, there is nothing to set the bodies against
        ours = links[:, [robot.link_index(name) for name in body_order(robot, "urdf")]]
        stored = bodies[frames]
        nearest = [
            np.linalg.norm(stored - link[:, None], axis=2).min(axis=1)
            for link in ours.swapaxes(0, 1)
        ]
        return float(np.mean(nearest))

    def _check_local_bodies(self, reading: Motion) -> None:
        """GMR stores its bodies as seen from the base. They show whether its model was this one."""
        robot = self._robot
        names = self._arrays.names("link_body_list")
        if robot is None or not self._arrays.first_of("local_body_pos"):
            return
        shared = [name for name in names if name in robot.links]
        if not shared:
            return
        bodies = self._arrays.numbers("local_body_pos", (len(reading), len(names), 3))
        frames = np.linspace(0, len(reading) - 1, _JUDGED_FRAMES).astype(int)
        root = root_from_base(np.tile(_AT_ORIGIN, (len(frames), 1)), robot)
        links = link_poses(robot, robot.poses(reading)[frames], root).positions
        ours = links[:, [robot.link_index(name) for name in shared]]
        stored = bodies[frames][:, [names.index(name) for name in shared]]
        miss = float(np.linalg.norm(ours - stored, axis=2).mean())
        if miss > _FITS:
            warn(f"{self._bodies_apart(miss, robot)}; {_OTHER_MODEL}")

    def _bodies_apart(self, miss: float, robot: Robot) -> str:
        return (
            f"{self._source}: its bodies lie {miss * 100:.1f} cm on average from where "
            f"{robot.source} puts them"
        )

    def _warn_of_others(self, kept: tuple[str, ...], name_lists: list[tuple[str, ...]]) -> None:
        if self._robot is not None and self._arrays.first_of(*_JOINT_NAMES):
            others = [name for name in name_lists[0] if name not in kept]
            if others:
                warn(
                    f"{self._source}: ignoring the joints that are not in {self._robot.source}: "
                    f"{listing(others)}"
                )

"""Rigs posed from known joint values, with kinematics of their own on SciPy's rotations."""

import re
import shlex
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.formats.bones.dump_writer import write_dump
from pose2robo_ros.formats.bones.mapping import read_rest
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.errors import as_flags
from pose2robo_ros.model.rig import BoneFrames, Rig
from pose2robo_ros.model.robot.model import Robot


def random_rotation(random):
    return Rotation.from_quat(random.normal(size=4)).as_matrix()


def euler(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()


def matrix(rotation=None, position=0.0):
    shape = () if rotation is None else np.shape(rotation)[:-2]
    result = np.tile(np.eye(4), (*(shape or np.shape(position)[:-1]), 1, 1))
    if rotation is not None:
        result[..., :3, :3] = rotation
    result[..., :3, 3] = position
    return result


def world_from_links(robot, poses):
    values = dict(zip(robot.axes, robot.axis_values(poses).T, strict=True))
    frames = {robot.root: np.tile(np.eye(4), (len(poses), 1, 1))}
    for link in robot.link_names[1:]:
        joint = robot.joint_above[link]
        frames[link] = frames[joint.parent] @ joint.parent_from_joint
        for axis in robot.axes_of[joint.name]:
            vector = values[axis.name][:, None] * axis.direction
            turned = matrix(Rotation.from_rotvec(vector).as_matrix())
            frames[link] = frames[link] @ (matrix(None, vector) if axis.slides else turned)
    return frames


def smooth_poses(robot, random, frames=60, reach=0.9, centred=False):
    """Sines inside the limits. `centred` keeps them within a half turn of zero."""
    limits = [robot.axes[name].limits for name in robot.joint_names]
    low = np.array([max(limit.lower, -2.9) for limit in limits])
    high = np.array([min(limit.upper, 2.9) for limit in limits])
    if centred:
        low, high = np.maximum(low, -1.2), np.minimum(high, 1.2)
        low = np.minimum(low, high)
    phase, rate = random.uniform(0, 6.3, len(low)), random.uniform(0.02, 0.06, len(low))
    waves = np.sin(np.arange(frames)[:, None] * rate + phase)
    return (low + high) / 2 + reach * (high - low) / 2 * waves


@dataclass
class Rigger:
    """links: those that get a bone. heads: link to where its head is, in the robot's frame."""

    robot: object
    random: object
    links: list = None
    turn: np.ndarray = field(default_factory=lambda: np.eye(3))
    scale: float = 1.0
    rest: dict = field(default_factory=dict)
    heads: dict = field(default_factory=dict)
    names: object = str

    def pose(self, poses, root=None):
        """Bones point anywhere, and their numbers are Blender's single-precision ones."""
        robot = self.robot
        links = list(self.links or robot.link_names)
        links = [links[index] for index in self.random.permutation(len(links))]
        rest_pose = np.array([[self.rest.get(name, 0.0) for name in robot.joint_names]])
        at_rest, moving = world_from_links(robot, rest_pose), world_from_links(robot, poses)
        rests, posed, parents = [], [], []
        for link in links:
            head = self.heads.get(link, at_rest[link][0, :3, 3])
            bone = matrix(random_rotation(self.random), head)
            moved = moving[link] @ np.linalg.inv(at_rest[link][0]) @ bone
            rests.append(self._in_armature(bone))
            posed.append(self._in_armature(moved if root is None else root @ moved))
            above = [joint.parent for joint in reversed(robot.chain(link)) if joint.parent in links]
            parents.append(links.index(above[0]) if above else -1)
        names = tuple(self.names(link) for link in links)
        rig = Rig(names, tuple(parents), np.array(rests), meters_per_unit=1 / self.scale)
        world = np.tile(np.eye(3, 4), (len(poses), 1, 1))
        return rig, BoneFrames(np.arange(1.0, len(poses) + 1), world, np.stack(posed, axis=1))

    def _in_armature(self, matrices):
        turned = (matrix(self.turn) @ matrices)[..., :3, :]
        turned[..., 3] *= self.scale
        return turned.astype(np.float32).astype(float)


def rest_origins(robot):
    frames = world_from_links(robot, np.zeros((1, len(robot.joint_names))))
    return {link: frame[0] for link, frame in frames.items()}


def moving_links(robot):
    return [robot.root, *(axis.joint.child for axis in robot.axes.values())]


def random_root(random, frames):
    time = np.linspace(0, 1, frames)[:, None]
    rotations = Rotation.from_rotvec(random.normal(size=3) + 3 * time * random.normal(size=3))
    return matrix(rotations.as_matrix(), time * random.normal(size=3))


def ball_links(robot):
    """The G1 as an animator rigs it: one bone for each hip, ankle, waist, shoulder and wrist."""
    inner = ("hip_pitch", "hip_roll", "ankle_pitch", "waist_yaw", "waist_roll", "shoulder_pitch")
    inner += ("shoulder_roll", "wrist_roll", "wrist_pitch")
    return [link for link in moving_links(robot) if not any(word in link for word in inner)]


def unnamed():
    numbers = {}
    return lambda link: f"Bone.{numbers.setdefault(link, len(numbers)):03}"


def joint_xml(name, parent, child, kind, xyz, axis, limits=(-3.0, 3.0), rpy=(0, 0, 0), more=""):
    xyz, axis, rpy = (" ".join(repr(float(value)) for value in part) for part in (xyz, axis, rpy))
    return (
        f'<link name="{child}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
        f'<limit lower="{limits[0]}" upper="{limits[1]}" velocity="9" effort="9"/>{more}</joint>'
    )


def robot_of(*joints):
    return parse_urdf(f'<robot name="test"><link name="base"/>{"".join(joints)}</robot>')


def upright_arm(elbow_limits=(-2.0, 2.0)):
    """Every head is on one line, so the heads cannot tell how it is turned."""
    return robot_of(
        joint_xml("pan", "base", "turret", "revolute", (0, 0, 0.1), (0, 0, 1)),
        joint_xml("lift", "turret", "upper", "revolute", (0, 0, 0.1), (0, 1, 0), (-2, 2)),
        joint_xml("elbow", "upper", "fore", "revolute", (0, 0, 0.4), (0, 1, 0), elbow_limits),
        joint_xml("roll", "fore", "hand", "revolute", (0, 0, 0.3), (0, 0, 1)),
    )


def industrial_arm():
    """Its forearm twists about the line through the wrist, by less than half a turn each way."""
    return robot_of(
        joint_xml("pan", "base", "turret", "revolute", (0, 0, 0.1), (0, 0, 1)),
        joint_xml("lift", "turret", "upper", "revolute", (0.05, 0, 0.2), (0, 1, 0), (-2, 2)),
        joint_xml("elbow", "upper", "fore", "revolute", (0, 0, 0.4), (0, 1, 0), (-2, 2)),
        joint_xml("twist", "fore", "cuff", "revolute", (0.1, 0, 0.07), (1, 0, 0), (-2.7, 2.7)),
        joint_xml("flex", "cuff", "wrist", "revolute", (0.25, 0, 0), (0, 1, 0), (-2, 2)),
        joint_xml("roll", "wrist", "hand", "revolute", (0.08, 0, 0), (1, 0, 0)),
    )


def lengthened(robot, words, factor):
    """The robot with longer limbs before the joints whose names have one of the words."""
    joints = []
    for joint in robot.joints.values():
        origin = joint.parent_from_joint.copy()
        origin[:3, 3] *= factor if any(word in joint.name for word in words) else 1
        joints.append(replace(joint, parent_from_joint=origin))
    return Robot(robot.name, list(robot.links.values()), joints)


def save(folder, robot, rig, frames):
    """Write both, and return the words that `solve` needs."""
    (folder / "robot.urdf").write_text(robot.xml, encoding="utf-8")
    write_dump(rig, [frames], folder / "clip.jsonl")
    return [folder / "clip.jsonl", "--urdf", folder / "robot.urdf"]


def advised_rests(refusal):
    """The rest poses that a message offers, each read as the shell and `--rest` would read it."""
    options = re.findall(r"--rest '[^']*'", as_flags(str(refusal)))
    return [read_rest(shlex.split(option)[1]) for option in options]


def solved(robot, rig, frames, **options):
    return solve_clip(rig, [frames], robot, **options).motion.positions

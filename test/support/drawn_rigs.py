"""Rigs drawn at random as people make them: misnamed, of objects, split up, and bent at rest."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from rigs import Rigger, euler, moving_links, smooth_poses, unnamed, world_from_links

from pose2robo_ros import InputError
from pose2robo_ros.authoring.solve.clip import solve_clip

NAMES = ("true", "none", "one off", "shuffled", "sides swapped", "first is base")
BUILDS = ("armature", "objects", "split", "twin")
HEADS = ("exact", "exact", "slid", "rough")
FRAMES = 40


@dataclass
class Drawn:
    robot: object
    rig: object
    frames: object
    poses: np.ndarray
    rest: dict
    style: str

    def outcome(self, **options):
        """ "exact", "wrong", or the error of a refusal."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                motion = solve_clip(self.rig, [self.frames], self.robot, **options).motion
            except InputError as refusal:
                return refusal
        errors = motion.positions - self.poses
        errors -= 2 * np.pi * np.rint(errors[0] / (2 * np.pi))  # a range may hold several turns
        exact = motion.root is None and np.abs(errors).max() < 1e-3
        return "exact" if exact else "wrong"


def draw_rig(robot, random):
    names, build, heads = (str(random.choice(kinds)) for kinds in (NAMES, BUILDS, HEADS))
    links = moving_links(robot)
    if names == "first is base" or random.random() < 0.3:
        links = links[1:]
    # Heads placed by eye cannot give a rest pose to 1e-3, so that pair has a test of its own.
    rest = bent_rest(robot, random) if heads != "rough" and random.random() < 0.5 else {}
    headings = [0, 90, -90, 180]
    if rest and is_flat(robot):
        # Turned round, with its bends mirrored and its fingers swapped, this is the very same rig.
        headings.remove(180)
        names = "true" if names == "sides swapped" else names
    rigger = Rigger(robot, random, links, euler(0, 0, random.choice(headings)), rest=rest)
    rigger.scale = float(random.choice([1.0, 100.0]))
    rigger.names = misnamed(robot, links, names, random)
    rigger.heads = placed_heads(robot, rest, heads, random)
    poses = smooth_poses(robot, random, FRAMES, centred=len(robot.joint_names) > 12)
    if names == "true" and random.random() < 0.5:
        poses = partly_keyed(poses, random)
    rig, frames = rigger.pose(poses)
    if build != "armature":
        rig, frames = {"objects": as_objects, "split": split, "twin": twin}[build](
            rig, frames, random
        )
    style = f"{robot.name}: names {names}, {build}, heads {heads}, rest {rest}"
    return Drawn(robot, rig, frames, poses, rest, style)


def partly_keyed(poses, random):
    """Only one to three joints move. The others hold the pose that they were left in."""
    still = random.permutation(poses.shape[1])[random.integers(1, 4) :]
    poses = poses.copy()
    poses[:, still] = poses[0, still]
    return poses


def links_at(robot, rest):
    pose = np.array([[rest.get(name, 0.0) for name in robot.joint_names]])
    return {link: frame[0] for link, frame in world_from_links(robot, pose).items()}


def is_flat(robot):
    frames = links_at(robot, {})
    hinges = [axis.joint.child for axis in robot.axes.values() if not axis.slides]
    return all(abs(frames[link][1, 3]) < 1e-6 for link in hinges)


def visible_hinges(robot):
    """Those with a joint off their axis below them. A lone first one looks like a turned rig."""
    frames = links_at(robot, {})
    joints = [axis.joint for axis in robot.axes.values()]
    visible = []
    for joint in joints:
        below = [other for other in joints if joint in robot.chain(other.parent)]
        frame = frames[joint.child]
        levers = [
            np.linalg.norm(
                np.cross(frames[other.child][:3, 3] - frame[:3, 3], frame[:3, :3] @ joint.axis)
            )
            for other in below
        ]
        turns = joint.kind != "prismatic" and not joint.mimic
        if turns and max(levers, default=0) > 0.01 and len(below) < len(joints) - 1:
            visible.append(joint)
    return visible


def bent_rest(robot, random):
    """One to three joints, at right angles or anywhere, inside their limits."""
    joints = visible_hinges(robot)
    rest = {}
    for index in random.permutation(len(joints))[: random.integers(1, 4)]:
        limits = joints[index].limits
        position = random.choice([np.pi / 2, random.uniform(0.1, 1.5)]) * random.choice([-1, 1])
        rest[joints[index].name] = round(float(np.clip(position, limits.lower, limits.upper)), 6)
    return rest


def placed_heads(robot, rest, style, random):
    frames = links_at(robot, rest)
    heads = {}
    for axis in robot.axes.values():
        frame = frames[axis.joint.child]
        if style == "slid":
            along = frame[:3, :3] @ axis.direction * random.uniform(-0.04, 0.04)
            heads[axis.joint.child] = frame[:3, 3] + along
        elif style == "rough":
            heads[axis.joint.child] = frame[:3, 3] + random.uniform(-0.005, 0.005, 3)
    return heads


def misnamed(robot, links, style, random):
    """A function from a link to its bone's name."""
    if style == "none":
        return unnamed()
    names = dict(zip(links, links, strict=True))
    if style == "one off":  # each bone is named after the link that it turns against
        taken = set()
        for link in links:
            above = "floor" if link == robot.root else robot.joint_above[link].parent
            names[link] = f"Bone.{len(taken):03}" if above in taken else above
            taken.add(names[link])
    elif style == "shuffled":
        names = dict(zip(links, map(str, random.permutation(links)), strict=True))
    elif style == "sides swapped":
        for link in links:
            names[link] = link.replace("left", "#").replace("right", "left").replace("#", "right")
    elif style == "first is base":
        names[links[0]] = robot.root
    return names.__getitem__


def with_bones(rig, frames, names, parents, rest, pose):
    """More bones: their rest matrices (bones, 3, 4) and poses (frames, bones, 3, 4)."""
    rig = replace(
        rig,
        bone_names=(*rig.bone_names, *names),
        parents=(*rig.parents, *parents),
        rest=np.concatenate([rig.rest, rest]),
    )
    return rig, replace(frames, pose=np.concatenate([frames.pose, pose], axis=1))


def with_riders(rig, frames, parents, offsets, name):
    """Bones that are fixed to their parents, at `offsets` (bones, 3) in the parents' axes."""
    local = np.tile(np.eye(4), (len(parents), 1, 1))
    local[:, :3, 3] = offsets
    names = [f"{name}.{index:03}" for index in range(len(parents))]
    rest, pose = rig.rest[parents] @ local, frames.pose[:, parents] @ local
    return with_bones(rig, frames, names, parents, rest, pose)


def as_objects(rig, frames, random):
    """Each object has a scale of its own, and some have covers and bolts parented to them."""
    parents = random.choice(len(rig.bone_names), 4).tolist()
    offsets = random.normal(size=(4, 3)) * 0.05 / rig.meters_per_unit
    offsets[0] = 0  # a mesh under an empty
    rig, frames = with_riders(rig, frames, parents, offsets, "Cube")
    scales = np.ones((len(rig.bone_names), 1, 4))
    scales[..., :3] = random.uniform(0.05, 2, (len(scales), 1, 1))
    return replace(rig, rest=rig.rest * scales), replace(frames, pose=frames.pose * scales)


def split(rig, frames, random):
    """A second armature from some bone on: parented, or attached so that the dump cannot tell."""
    first = int(random.choice([bone for bone, parent in enumerate(rig.parents) if parent >= 0]))
    parent = -1
    if random.random() < 0.5:
        offset = random.normal(size=(1, 3)) * 0.1 / rig.meters_per_unit
        rig, frames = with_riders(rig, frames, [rig.parents[first]], offset, "Armature")
        parent = len(rig.parents) - 1
    parents = list(rig.parents)
    parents[first] = parent
    return replace(rig, parents=tuple(parents)), frames


def twin(rig, frames, _random):
    """A copy that stands still in the same place, and comes first."""
    count = len(rig.bone_names)
    still = replace(frames, pose=np.broadcast_to(rig.rest, frames.pose.shape))
    parents = [parent + count * (parent >= 0) for parent in rig.parents]
    copy = replace(rig, bone_names=tuple(f"Twin:{name}" for name in rig.bone_names))
    names = [f"Animated:{name}" for name in rig.bone_names]
    return with_bones(copy, still, names, parents, rig.rest, frames.pose)

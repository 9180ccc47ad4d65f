"""Rigs drawn at random as importers make them: posed at any joint, with a clue to that pose."""

from dataclasses import replace

import numpy as np
from drawn_rigs import FRAMES, Drawn, bent_rest, links_at, partly_keyed
from rigs import (
    Rigger,
    euler,
    matrix,
    moving_links,
    random_rotation,
    smooth_poses,
    unnamed,
    world_from_links,
)
from scipy.spatial import ConvexHull

from pose2robo_ros.model.geometry.surface_moments import surface_moments
from pose2robo_ros.model.rig import BoneFrames, RestClues, RestSource, Rig, RotationRange
from pose2robo_ros.model.robot.model import Robot
from pose2robo_ros.model.robot.parts import Shape

CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


def draw_clued_rig(robot, random, kind=None):
    kind = kind or str(random.choice(list(KINDS)))
    robot = with_boxes(robot, random)
    poses = smooth_poses(robot, random, FRAMES, centred=len(robot.joint_names) > 12)
    # Parts with neither names nor frames show only the joints that move.
    if kind != "cad" and random.random() < 0.6:
        poses = partly_keyed(poses, random)
    rig, frames, rest = KINDS[kind](robot, poses, random)
    return Drawn(robot, rig, frames, poses, rest, f"{robot.name}: {kind}, rest {rest}")


def with_boxes(robot, random):
    """The robot with one lopsided box for each link's visual."""
    links = []
    for link in robot.links.values():
        origin = matrix(random_rotation(random), random.uniform(-0.03, 0.03, 3))
        box = Shape("box", tuple(random.uniform(0.02, 0.08, 3)), origin)
        links.append(replace(link, visuals=(box,)))
    return Robot(robot.name, links, list(robot.joints.values()))


def any_rest(robot, random, joints):
    """Up to three of the joints, first and last ones too, anywhere near zero in their limits."""
    rest = {}
    for name in map(str, random.permutation(joints)[: random.integers(1, 4)]):
        limits = robot.axes[name].limits
        position = random.uniform(0.2, 1.3) * random.choice([-1, 1])
        rest[name] = round(float(np.clip(position, limits.lower, limits.upper)), 6)
    return rest


def of_objects(robot, poses, rest_pose, names, parents, link_from_part):
    """An object for each link, whose rest pose is merely the one that it was saved in."""
    frames = world_from_links(robot, np.vstack([rest_pose, poses]))
    parts = np.stack([frames[link] @ link_from_part(link) for link in robot.link_names], axis=1)
    parts = parts[..., :3, :].astype(np.float32).astype(float)
    clues = dict.fromkeys(names, RestClues(RestSource.GUESS))
    world = np.tile(np.eye(3, 4), (len(poses), 1, 1))
    rig = Rig(tuple(names), tuple(parents), parts[0], clues=clues)
    return rig, BoneFrames(np.arange(1.0, len(poses) + 1), world, parts[1:])


def link_frames(robot, poses, random):
    """Parented empties that are the URDF's own frames, saved on any frame of the clip."""
    links = robot.link_names
    parents = [-1, *(links.index(robot.joint_above[link].parent) for link in links[1:])]
    saved = poses[random.integers(len(poses))]
    return *of_objects(robot, poses, saved, links, parents, lambda _: np.eye(4)), "as saved"


def baked(robot, poses, random):
    """Meshes keyed side by side at their visuals' frames, each with a scale of its own."""

    def link_from_part(link):
        scale = np.diag([*random.choice([1.0, 0.001]) * np.ones(3), 1.0])
        return robot.links[link].visuals[0].link_from_shape @ scale

    names = [f"robot_0_{link}_mesh" for link in robot.link_names]
    parents = [-1] * len(names)
    return *of_objects(robot, poses, poses[0], names, parents, link_from_part), "first frame"


def cad(robot, poses, random):
    """Unnamed parts side by side, assembled bent, with all their origins at one point."""
    rest = bent_rest(robot, random)
    heads = dict.fromkeys(robot.link_names, np.zeros(3))
    rigger = Rigger(robot, random, moving_links(robot), rest=rest, heads=heads, names=unnamed())
    rig, frames = rigger.pose(poses)
    return replace(rig, parents=(-1,) * len(rig.parents)), frames, rest


def armature(robot, poses, random, rest):
    """Also returns each link's frame in the armature at rest."""
    turn = euler(0, 0, random.choice([0, 90, -90]))
    rig, frames = Rigger(robot, random, moving_links(robot), turn, rest=rest).pose(poses)
    return rig, frames, {link: matrix(turn) @ at for link, at in links_at(robot, rest).items()}


def ranges(robot, poses, random):
    """Each Limit Rotation is the URDF's range, less the joint's rest position."""
    hinges = [robot.axes[name] for name in robot.joint_names if not robot.axes[name].slides]
    hinges = [axis for axis in hinges if axis.limits.upper - axis.limits.lower < 6.2]
    rest = any_rest(robot, random, [axis.name for axis in hinges])
    rig, frames, links = armature(robot, poses, random, rest)
    clues = {}
    for axis in hinges:
        sign = random.choice([-1, 1])  # the bone may point either way along the axis
        ends = np.array([axis.limits.lower, axis.limits.upper]) - rest.get(axis.name, 0.0)
        direction = sign * links[axis.joint.child][:3, :3] @ axis.direction
        limit = RotationRange(tuple(direction), *np.sort(sign * ends))
        clues[axis.joint.child] = RestClues(ranges=(limit,))
    return replace(rig, clues=clues), frames, rest


def meshes(robot, poses, random):
    """Each bone carries the visuals of its links."""
    hinges = [name for name in robot.joint_names if not robot.axes[name].slides]
    rest = any_rest(robot, random, hinges)
    rig, frames, links = armature(robot, poses, random, rest)
    clues = {}
    for bone in rig.bone_names:
        moments = sum(box_moments(robot, link, links[link]) for link in robot.merged_links(bone))
        clues[bone] = RestClues(surface=tuple(moments.ravel()))
    return replace(rig, clues=clues), frames, rest


def box_moments(robot, link, rig_from_link):
    box = robot.links[link].visuals[0]
    placed = rig_from_link @ box.link_from_shape
    corners = CORNERS * box.size @ placed[:3, :3].T + placed[:3, 3]
    return surface_moments(corners, ConvexHull(CORNERS).simplices)


KINDS = {"frames": link_frames, "baked": baked, "cad": cad, "ranges": ranges, "meshes": meshes}

"""The demo's human clip in other riggers' conventions, and a judge of retargeted motion."""

from dataclasses import replace
from functools import cache

import numpy as np
from reference import PROJECT
from scipy.spatial.transform import Rotation

from pose2robo_ros import load_urdf
from pose2robo_ros.authoring.retarget.clip import retarget_clip
from pose2robo_ros.formats.bones.bvh import open_bvh
from pose2robo_ros.formats.description.solids import load_solids
from pose2robo_ros.model.robot.kinematics import link_poses

DEMO_CLIP = PROJECT / "config" / "demo_human.bvh"
DEMO_URDF = PROJECT / "urdf" / "demo_humanoid.urdf"
DEMO_LIMITS = PROJECT / "config" / "demo_humanoid_limits.yaml"
LIMB_BONES = ("UpLeg", "Leg", "Foot", "Foot_end", "Arm", "ForeArm", "Hand")


@cache
def demo_robot():
    return load_urdf(DEMO_URDF)


@cache
def demo_person():
    with open_bvh(DEMO_CLIP) as (rig, chunks):
        return rig, next(chunks)


@cache
def demo_result():
    return retargeted(*demo_person())


def retargeted(rig, frames, robot=None, **options):
    return retarget_clip(rig, [frames], robot or demo_robot(), **options)


def renamed(rig, pattern):
    """pattern: a name for each of LIMB_BONES, with {S} for Left, {s} left, {C} L and {c} l."""
    names = {
        side + old: new.format(S=side, s=side.lower(), C=side[0], c=side[0].lower())
        for side in ("Left", "Right")
        for old, new in zip(LIMB_BONES, pattern.split(), strict=True)
    }
    return replace(rig, bone_names=tuple(names.get(name, name) for name in rig.bone_names))


def rolled(rig, frames):
    """The same person, with each bone's axes turned at random."""
    turns = Rotation.random(len(rig.parents), random_state=1).as_matrix()
    rest, pose = np.array(rig.rest), np.array(frames.pose)
    rest[..., :3] = rest[..., :3] @ turns
    pose[..., :3] = pose[..., :3] @ turns
    return replace(rig, rest=rest), replace(frames, pose=pose)


def turned(rig, frames, bone, rotvecs):
    """Turn a bone and all below it about its head, by world rotation vectors (frames, 3)."""
    top = rig.bone_names.index(bone)
    below = [top]
    for index, parent in enumerate(rig.parents):
        below += [index] if parent in below else []
    pose = np.array(frames.pose)
    head = pose[:, [top], :, 3]
    pose[:, below, :, 3] -= head
    pose[:, below] = Rotation.from_rotvec(rotvecs).as_matrix()[:, None] @ pose[:, below]
    pose[:, below, :, 3] += head
    return replace(frames, pose=pose)


def link_points(robot, motion):
    links = link_poses(robot, robot.poses(motion), motion.root)
    return dict(zip(robot.link_names, links.positions.swapaxes(0, 1), strict=True))


def shape_points(robot, motion, link=None, shapes=None):
    """(frames, points, 3): the outlines of the collision shapes, each lowered by its padding."""
    links = link_poses(robot, robot.poses(motion), motion.root)
    parts = []
    for solid in load_solids(robot, shapes)[0]:
        if link in (None, solid.link):
            points, padding = solid.outline
            placed = links.matrices(robot.link_index(solid.link)) @ solid.shape.link_from_shape
            moved = points @ placed[:, :3, :3].swapaxes(1, 2) + placed[:, None, :3, 3]
            parts.append(moved - [0, 0, padding])
    return np.concatenate(parts, axis=1)


def segment_errors(rig, frames, motion, robot=None):
    """Degrees (frames, segments) between the demo humanoid's thighs, shins and upper arms and
    the person's. The person faces -Y, and the robot +X."""
    links = link_points(robot or demo_robot(), motion)
    heads = dict(zip(rig.bone_names, frames.pose[..., 3].swapaxes(0, 1), strict=True))
    quarter = Rotation.from_euler("z", 90, degrees=True)
    errors = []
    for side in ("Left", "Right"):
        for bones, ends in (
            (("UpLeg", "Leg"), ("thigh", "shin")),
            (("Leg", "Foot"), ("shin", "foot")),
            (("Arm", "ForeArm"), ("upper_arm", "forearm")),
        ):
            theirs = quarter.apply(heads[side + bones[1]] - heads[side + bones[0]])
            ours = links[f"{side.lower()}_{ends[1]}"] - links[f"{side.lower()}_{ends[0]}"]
            across = np.linalg.norm(np.cross(theirs, ours), axis=1)
            errors.append(np.degrees(np.arctan2(across, (theirs * ours).sum(axis=1))))
    return np.transpose(errors)

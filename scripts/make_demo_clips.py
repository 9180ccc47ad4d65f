"""Rig and animate the demo robots in Blender (`bpy`), and write their clips to config/."""

from __future__ import annotations

from argparse import ArgumentParser
from math import pi
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from demo_poses import ARM, HUMANOID, Keys

from pose2robo_ros.blender.scene.assembly import assemble
from pose2robo_ros.blender.scene.sampling import Sampler
from pose2robo_ros.formats.bones.dump_writer import write_dump
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.rig import BoneFrames
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.model import Robot

FPS = 30
_SOLE_TO_PELVIS = 0.295
_DECIMALS = 6  # a micrometre; more digits would only make the files larger
_WORLD_CHANNELS = {
    "location": ("x", "y", "z"),
    "rotation_euler": ("roll", "pitch", "yaw"),
}
# What holds the value, its property, the index in it, and the sign to key it with.
Channel = tuple[Any, str, int, float]


def covered_joints(robot: Robot) -> dict[str, list[Any]]:
    """For each link that gets a bone, the joints that the bone stands for, outermost first.

    A link with nothing to see lies inside a hip or a shoulder, and an animator gives it no bone.
    """
    covered: dict[str, list[Any]] = {robot.root: []}
    for link in robot.link_names[1:]:
        joints = [robot.joint_above[link]]
        if robot.links[link].visuals and joints[0].kind != "fixed":
            while joints[0].parent not in covered:
                joints.insert(0, robot.joint_above[joints[0].parent])
            covered[link] = joints
    return covered


def build_rig(robot: Robot, height: float) -> tuple[Any, dict[str, Channel]]:
    """An armature whose bones run along their links, and the channel for each joint."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    rig = bpy.data.objects.new(robot.name, bpy.data.armatures.new(robot.name))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    heads = link_poses(robot, np.zeros(len(robot.joint_names))).positions[0] + [0, 0, height]
    covered = covered_joints(robot)
    bpy.ops.object.mode_set(mode="EDIT")
    for link, joints in covered.items():
        inertial = robot.links[link].inertial
        assert inertial is not None
        ends = [joint.parent_from_joint[:3, 3] for joint in robot.joints_below[link]]
        extent = ends[0] if len(ends) == 1 else 2 * inertial.link_from_centre[:3, 3]
        along = np.eye(3)[np.argmax(np.abs(extent))]
        bone = rig.data.edit_bones.new(link)
        bone.head = heads[robot.link_index(link)]
        bone.tail = heads[robot.link_index(link)] + along * extent
        bone.align_roll((0, 0, 1) if along[0] else (1, 0, 0))
        if joints:
            bone.parent = rig.data.edit_bones[joints[0].parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    channels: dict[str, Channel] = {}
    for link, joints in covered.items():
        bone, order = rig.pose.bones[link], ""
        for joint in joints:
            local = joint.axis @ np.array(bone.bone.matrix_local)[:3, :3]
            index = int(np.argmax(np.abs(local)))
            path = "location" if joint.kind == "prismatic" else "rotation_euler"
            channels[joint.name] = (bone, path, index, float(np.sign(local[index])))
            order = "XYZ"[index] + order
        bone.rotation_mode = "".join(axis for axis in "XYZ" if axis not in order) + order
    return rig, channels


def add_control(name: str, bone: Any, channels: dict[str, Channel]) -> Any:
    """An empty at the bone's head, keyed in world axes. Returns its child, turned like the bone."""
    control, handle = (bpy.data.objects.new(f"{name}{end}", None) for end in ("", ".handle"))
    for empty in (control, handle):
        empty.empty_display_size = 0.04
        bpy.context.scene.collection.objects.link(empty)
    control.delta_location = bone.bone.head_local
    handle.parent = control
    handle.rotation_euler = bone.bone.matrix_local.to_euler()
    for path, ways in _WORLD_CHANNELS.items():
        for index, way in enumerate(ways):
            channels[f"{name}.{way}"] = (control, path, index, 1.0)
    return handle


def add_leg_ik(rig: Any, side: str, channels: dict[str, Channel]) -> None:
    shin, foot = (rig.pose.bones[f"{side}_{part}"] for part in ("shin", "foot"))
    handle = add_control(foot.name, foot, channels)
    # With the pole straight ahead of the foot, the ankle needs no third axis.
    pole = bpy.data.objects.new(f"{side}_knee_pole", None)
    bpy.context.scene.collection.objects.link(pole)
    pole.parent, pole.location, pole.empty_display_size = handle.parent, (0.4, 0, 0), 0.02
    ik = shin.constraints.new("IK")
    ik.target, ik.pole_target, ik.pole_angle = handle, pole, pi / 2
    ik.chain_count, ik.use_stretch = 2, False
    _, _, hinge, sign = channels[f"{side}_knee"]
    shin.lock_ik_x, shin.lock_ik_y, shin.lock_ik_z = (axis != hinge for axis in range(3))
    shin.rotation_euler[hinge] = 0.6 * sign  # a straight leg would not know which way to bend
    foot.constraints.new("COPY_ROTATION").target = handle


def animate(robot: Robot, keys: Keys, channels: dict[str, Channel]) -> None:
    scene = bpy.context.scene
    scene.render.fps, scene.frame_start = FPS, 1
    scene.frame_end = 1 + round(keys[-1][0] * FPS)
    for seconds, pose in keys:
        followers = {
            name: pose[joint.mimic.leader]
            for name, joint in robot.joints.items()
            if joint.mimic and joint.mimic.leader in pose
        }
        for name, value in (pose | followers).items():
            holder, path, index, sign = channels[name]
            getattr(holder, path)[index] = sign * value
            holder.keyframe_insert(path, index=index, frame=1 + round(seconds * FPS))


def make_scene(name: str) -> Any:
    """Replace Blender's scene with this demo robot's, and return the armature."""
    robot = load_urdf(demo_urdf(name))
    walks = name == "humanoid"
    rig, channels = build_rig(robot, _SOLE_TO_PELVIS if walks else 0.0)
    if walks:
        pelvis = rig.pose.bones["pelvis"]
        pelvis.constraints.new("COPY_TRANSFORMS").target = add_control("pelvis", pelvis, channels)
        for side in ("left", "right"):
            add_leg_ik(rig, side, channels)
    animate(robot, HUMANOID if walks else ARM, channels)
    rig.animation_data.action.name = "Dance" if walks else "Fetch"
    return rig


def write_clip(rig: Any, path: Path) -> None:
    scene = bpy.context.scene
    sampler = Sampler(assemble(scene, rig, (), (), complete=True), scene)
    frames = sampler.sample(scene, range(scene.frame_start, scene.frame_end + 1))
    rounded = BoneFrames(frames.numbers, frames.world, frames.pose.round(_DECIMALS) + 0.0)
    write_dump(sampler.rig, [rounded], path)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    config = Path(__file__).resolve().parent.parent / "config"
    parser.add_argument("--into", type=Path, default=config, help="the folder to write to")
    parser.add_argument("--blend", action="store_true", help="also save the .blend files there")
    args = parser.parse_args()
    for name in ("arm", "humanoid"):
        write_clip(make_scene(name), args.into / f"demo_{name}.jsonl.gz")
        if args.blend:
            bpy.ops.wm.save_as_mainfile(filepath=str(args.into.resolve() / f"demo_{name}.blend"))


if __name__ == "__main__":
    main()

"""Robots with closed linkages in the extension, and in a .blend file."""

import os
import sys

import numpy as np
import pytest
from inside_blender import (
    bpy,
    build,
    drawn_text,
    export,
    key_joints,
    ops,
    panel,
    part,
    refusal,
    said,
)
from linked_robots import FOUR_BAR, JAW_MJCF, JAW_URDF, Stewart, jaw_truth
from reference import PROJECT, read_table

pytest_plugins = ["blender_harness"]

TRUTH = jaw_truth()


def assert_is_the_truth(path):
    header, table = read_table(path)
    assert header[1:] == ["neck", "jaw_motor"]
    np.testing.assert_allclose(table[:, 1:].T, [TRUTH["neck"], TRUTH["jaw_motor"]], atol=1e-4)


@pytest.fixture
def command(blender, tmp_path):
    """Gives the extension a `pose2robo` command, for MJCF."""
    pytest.importorskip("mujoco")
    path = tmp_path / "pose2robo"
    python = f"PYTHONPATH={PROJECT}{os.pathsep}$PYTHONPATH exec {sys.executable}"
    path.write_text(f'#!/bin/sh\n{python} -m pose2robo_ros "$@"\n')
    path.chmod(0o755)

    @blender.run
    def _():
        part("blender.preferences").preferences().command = str(path)

    yield

    @blender.run
    def _():
        part("blender.preferences").preferences().command = ""


def test_an_animators_jaw_exports_the_motor_from_mjcf(blender, command, tmp_path):
    scene, robot = str(FOUR_BAR / "four_bar_jaw.blend"), str(JAW_MJCF)

    @blender.run
    def _():
        bpy.ops.wm.open_mainfile(filepath=scene)
        panel().urdf = robot
        assert 'the pose of "jaw" sets "jaw_motor"' in said()
        assert "Convert MJCF" in drawn_text()
        export(tmp_path / "jaw.csv")

    assert_is_the_truth(tmp_path / "jaw.csv")


def test_a_built_rig_exports_the_motor_and_imports_it_again(blender, tmp_path):
    robot = str(JAW_URDF)
    rows = np.column_stack([TRUTH["neck"], TRUTH["passive_jaw"]]).tolist()
    motors = TRUTH["jaw_motor"].tolist()

    @blender.run
    def _():
        armature = build(robot)
        key_joints(armature, ["neck", "passive_jaw"], rows)
        export(tmp_path / "keyed.csv")
        bones = armature.pose.bones
        assert [bone.name for bone in bones if not bone.bone.collections][-1] == "passive_jaw"
        for frame, motor in enumerate(motors, 1):
            bpy.context.scene.frame_set(frame)
            assert abs(bones["jaw_motor"].rotation_euler.y - motor) < 1e-3, "closed on screen"
        ops.import_csv(filepath=str(tmp_path / "keyed.csv"))
        bpy.context.scene.frame_set(len(rows))
        assert abs(armature.pose.bones["passive_jaw"].rotation_euler.y - rows[-1][1]) < 1e-4
        export(tmp_path / "imported.csv")

    assert_is_the_truth(tmp_path / "keyed.csv")
    assert_is_the_truth(tmp_path / "imported.csv")


def test_a_platforms_handle_sets_six_motors_and_its_rods_follow(blender, command, tmp_path):
    neck = Stewart()
    robot = tmp_path / "neck.xml"
    robot.write_text(neck.mjcf())

    @blender.run
    def shown():
        bones = build(robot, ik=True).pose.bones
        head = bones["head"]
        for frame, way in {1: 0.0, 10: 1.0}.items():
            head.location = way * np.array([0.01, -0.005, 0.008])
            head.rotation_euler = way * np.array([0.1, -0.15, 0.2])
            head.keyframe_insert("location", frame=frame)
            head.keyframe_insert("rotation_euler", frame=frame)
        export(tmp_path / "out.csv")
        bpy.context.scene.frame_set(10)
        ends = [bone for bone in bones if bone.name.startswith("MCH-end")]
        gaps = [(end.tail - bones[end.constraints[0].subtarget].head).length for end in ends]
        pose = np.array(head.matrix)
        head.location.z = 0.1
        head.keyframe_insert("location", frame=10)
        assert "cannot reach" in refusal(ops.export_csv)
        return pose, gaps

    head, gaps = shown
    header, table = read_table(tmp_path / "out.csv")
    motors = table[-1, [header.index(name) for name in neck.MOTORS]]
    np.testing.assert_allclose(motors, neck.motors(head[None])[0], atol=1e-4)
    assert len(gaps) == 6
    assert max(gaps) < 1e-4

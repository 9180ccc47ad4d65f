"""Robots with closed linkages in the extension, and in a .blend file."""

import os
import sys

import numpy as np
import pytest
from inside_blender import bpy, build, export, key_joints, ops, panel, part, said
from linked_robots import FOUR_BAR, JAW_MJCF, JAW_URDF, jaw_truth
from reference import PROJECT, read_table

pytest_plugins = ["blender_harness"]

TRUTH = jaw_truth()


def assert_is_the_truth(path):
    header, table = read_table(path)
    assert header[1:] == ["neck", "jaw_motor"]
    np.testing.assert_allclose(table[:, 1:].T, [TRUTH["neck"], TRUTH["jaw_motor"]], atol=1e-4)


def test_an_animators_jaw_exports_the_motor_from_mjcf(blender, tmp_path):
    pytest.importorskip("mujoco")
    command = tmp_path / "pose2robo"
    python = f"PYTHONPATH={PROJECT}{os.pathsep}$PYTHONPATH exec {sys.executable}"
    command.write_text(f'#!/bin/sh\n{python} -m pose2robo_ros "$@"\n')
    command.chmod(0o755)
    scene, robot = str(FOUR_BAR / "four_bar_jaw.blend"), str(JAW_MJCF)

    @blender.run
    def _():
        bpy.ops.wm.open_mainfile(filepath=scene)
        preferences = part("blender.preferences").preferences()
        try:
            preferences.command = str(command)
            panel().urdf = robot
            assert 'the pose of "jaw" sets "jaw_motor"' in said()
            export(tmp_path / "jaw.csv")
        finally:
            preferences.command = ""

    assert_is_the_truth(tmp_path / "jaw.csv")


def test_a_built_rig_exports_the_motor_and_imports_it_again(blender, tmp_path):
    robot = str(JAW_URDF)
    rows = np.column_stack([TRUTH["neck"], TRUTH["passive_jaw"]]).tolist()

    @blender.run
    def _():
        armature = build(robot)
        key_joints(armature, ["neck", "passive_jaw"], rows)
        export(tmp_path / "keyed.csv")
        ops.import_csv(filepath=str(tmp_path / "keyed.csv"))
        bpy.context.scene.frame_set(len(rows))
        assert abs(armature.pose.bones["passive_jaw"].rotation_euler.y - rows[-1][1]) < 1e-4
        export(tmp_path / "imported.csv")

    assert_is_the_truth(tmp_path / "keyed.csv")
    assert_is_the_truth(tmp_path / "imported.csv")

"""The bundled robots and clips, and the scripts that make them."""

import json
import subprocess
import sys
from importlib.util import find_spec
from xml.etree import ElementTree

import numpy as np
import pytest
from reference import PROJECT

from pose2robo_ros.api.load import load_motion
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import DEMO_ROBOTS, demo_clip, demo_urdf
from pose2robo_ros.model.rig import BoneFrames
from pose2robo_ros.model.robot.kinematics import link_path

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")
each_robot = pytest.mark.parametrize("name", DEMO_ROBOTS)


def run_script(name, *words):
    subprocess.run([sys.executable, PROJECT / "scripts" / name, *words], check=True)


def solved(name):
    robot = load_urdf(demo_urdf(name))
    return robot, load_motion(demo_clip(name), robot)


def with_limits(name):
    limits = PROJECT / "config" / f"demo_{name}_limits.yaml"
    return demo_clip(name), "--urdf", demo_urdf(name), "--limits", limits, "--json"


def test_the_script_reproduces_the_robots(tmp_path):
    run_script("make_demo_robots.py", "--into", tmp_path)
    written = list(tmp_path.glob("*/*"))
    assert len(written) == 4
    for path in written:
        assert path.read_text() == (PROJECT / path.relative_to(tmp_path)).read_text()


@pytest.mark.skipif(find_spec("bpy") is None, reason="bpy is not installed")
def test_the_script_reproduces_the_clips_in_blender(tmp_path):
    run_script("make_demo_clips.py", "--into", tmp_path, "--blend")
    for name in DEMO_ROBOTS:
        committed = demo_clip(name)
        with open_dump(committed) as (rig, ours), open_dump(tmp_path / committed.name) as again:
            assert again[0].bone_names == rig.bone_names
            np.testing.assert_allclose(again[0].rest, rig.rest, atol=1e-6)
            made, kept = (BoneFrames.join(list(chunks)).pose for chunks in (again[1], ours))
        np.testing.assert_allclose(made, kept, atol=1e-3)  # Blender's IK stops at a tolerance
        assert (tmp_path / f"demo_{name}.blend").exists()


@each_robot
def test_the_urdf_has_only_what_humble_reads(name):
    top = ElementTree.parse(demo_urdf(name)).getroot()
    assert {form.tag for form in top.iterfind(".//geometry/*")} == {"box", "cylinder", "sphere"}
    # Its parser passes over an attribute that it does not know, such as URDF 1.2's acceleration.
    limits = {frozenset(limit.attrib) - {"acceleration"} for limit in top.iter("limit")}
    assert limits == {frozenset({"lower", "upper", "effort", "velocity"})}


@each_robot
def test_every_moving_link_has_an_inertia_that_a_body_could_have(name):
    robot = load_urdf(demo_urdf(name))
    for axis in robot.axes.values():
        link = robot.links[axis.joint.child]
        least, middle, most = np.linalg.eigvalsh(link.inertial.inertia)
        assert link.inertial.mass > 0 and least > 0 and least + middle >= most
        assert bool(link.collisions) == bool(link.visuals)


def test_an_inertia_agrees_with_the_textbook():
    wrist = load_urdf(demo_urdf("arm")).links["wrist_link"]
    (radius, length), mass = wrist.collisions[0].size, wrist.inertial.mass
    across = mass * (radius**2 / 4 + length**2 / 12)
    expected = np.diag([mass * radius**2 / 2, across, across])
    np.testing.assert_allclose(wrist.inertial.inertia, expected, atol=1e-8)


@each_robot
def test_the_clip_solves_from_the_urdf_alone_and_goes_from_rest_to_rest(name):
    robot, motion = solved(name)
    assert motion.joint_names == robot.joint_names
    assert 8 <= motion.duration <= 10
    assert np.abs(motion.positions[[0, 1, 2, -3, -2, -1]] - motion.positions[0]).max() < 1e-4
    assert np.ptp(motion.positions, axis=0).min() > 0.02
    assert (motion.root is not None) == (name == "humanoid")


def test_one_shoulder_bone_gives_back_the_three_angles_that_were_keyed():
    names = [f"right_shoulder_{turn}" for turn in ("pitch", "roll", "yaw")]
    at_1600_ms = solved("humanoid")[1].select(names).positions[48]
    np.testing.assert_allclose(at_1600_ms, [-1.55, -0.85, -0.55], atol=1e-4)


def test_the_humanoid_keeps_its_feet_flat_and_one_of_them_planted():
    robot, motion = solved("humanoid")
    left, right = (link_path(robot, motion, f"{side}_foot") for side in ("left", "right"))
    assert np.abs(right[:, :3, 3] - [0, -0.05, 0.035]).max() < 5e-4
    assert left[:, 2, 3].min() == pytest.approx(0.035, abs=5e-4)
    assert np.ptp(left[:, 1, 3]) > 0.04
    np.testing.assert_allclose([left[:, 2, 2], right[:, 2, 2]], 1, atol=1e-6)


@each_robot
def test_the_clip_passes_the_check_with_nothing_unchecked(cli, name):
    outcome = cli("check", *with_limits(name))
    assert (outcome.status, outcome.err) == (0, "")
    assert not json.loads(outcome.out)["unchecked"]


@each_robot
def test_the_clip_passes_the_rehearsal_with_nothing_excused(cli, name):
    pytest.importorskip("mujoco")
    outcome = cli("rehearse", *with_limits(name))
    assert (outcome.status, outcome.err) == (0, "")
    report = json.loads(outcome.out)
    assert (report["unchecked"], report["touching_at_rest"]) == ([], [])

"""What a retargeted motion promises, judged from the URDF by other code than the fit's."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from people import (
    DEMO_LIMITS,
    demo_person,
    demo_result,
    demo_robot,
    retargeted,
    segment_errors,
    shape_points,
    turned,
)
from reference import example_urdf, reference_path

from pose2robo_ros import load_urdf
from pose2robo_ros.api.retarget import retarget_motion
from pose2robo_ros.authoring.retarget import mending, windows
from pose2robo_ros.authoring.retarget.live import LiveRetargeter
from pose2robo_ros.formats.bones.bvh import open_bvh
from pose2robo_ros.formats.description.limits import load_limits
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.rig import BoneFrames, FrameMarker
from pose2robo_ros.model.robot.limits import robot_limits
from pose2robo_ros.trajectory.safety.check import check_motion


def planted_speeds(rig, frames, motion):
    """The slowest point's speed, and the lowest one's height, while a toe of the person rests."""
    speeds, heights = [], []
    for side in ("Left", "Right"):
        toe = frames.pose[:, rig.bone_names.index(f"{side}Foot_end"), :, 3]
        planted = np.linalg.norm(np.diff(toe, axis=0), axis=1) < 0.1
        foot = shape_points(demo_robot(), motion, f"{side.lower()}_foot")
        moved = np.linalg.norm(np.diff(foot[..., :2], axis=0), axis=2).min(axis=1)
        speeds += list(moved[planted] * rig.fps)
        heights += list(foot[1:, :, 2].min(axis=1)[planted])
    return np.array(speeds), np.array(heights)


def rehearsed_collisions(motion, robot):
    pytest.importorskip("mujoco")
    from pose2robo_ros import rehearse

    found = rehearse(motion, robot).violations
    return [each for each in found if each.kind in ("collision", "sink")]


def test_limbs_point_as_the_persons_do_and_the_score_says_so():
    rig, frames = demo_person()
    result = demo_result()
    errors = segment_errors(rig, frames, result.motion)
    assert errors.mean() < 1 and errors.max() < 5
    assert result.score.leg_deg == pytest.approx(errors[:, [0, 1, 3, 4]].mean(), abs=0.01)
    assert result.motion.frames is None
    np.testing.assert_allclose(result.motion.times, np.arange(len(frames)) / 30)


def test_planted_feet_stay_planted_and_on_the_floor():
    rig, frames = demo_person()
    speeds, heights = planted_speeds(rig, frames, demo_result().motion)
    assert len(speeds) > 200
    assert speeds.mean() < 0.001 and heights.max() < 0.002
    assert shape_points(demo_robot(), demo_result().motion)[..., 2].min() > -1e-4
    assert demo_result().motion.root[-1, 0] == pytest.approx(2.1 * 0.26 / 0.85, rel=0.1)


def walk_on(floor):
    """The root's heights in the demo's walk, over a floor whose height is `floor(way)`, in cm."""
    rig, frames = demo_person()
    pose = np.array(frames.pose[:100])
    pose[..., 2, 3] += floor(pose[0, 0, 1, 3] - pose[..., 1, 3])
    return retargeted(rig, replace(frames[:100], pose=pose)).motion.root[:, 2]


@pytest.mark.parametrize(
    ("floor", "climb"),
    [(lambda way: 0.045 * way, 0.0), (lambda way: 0.08 * way, 0.05)],
    ids=["tilted capture", "ramp"],
)
def test_a_tilted_floor_is_levelled_and_a_ramp_is_climbed(floor, climb):
    above_level = walk_on(floor) - demo_result().motion.root[:100, 2]
    assert above_level[-1] == pytest.approx(climb, abs=0.003 + climb / 4)


def test_a_body_that_falls_over_stays_above_the_floor():
    rig, frames = demo_person()
    frames = frames[:60]
    pitch = np.linspace(0, 2.0, len(frames))[:, None] * [1, 0, 0]
    frames = turned(rig, frames, "Hips", pitch)
    frames.pose[..., 2, 3] -= np.linspace(0, 85, len(frames))[:, None]
    heights = shape_points(demo_robot(), retargeted(rig, frames).motion)[..., 2].min(axis=1)
    assert heights.min() > -1e-4
    assert heights[-1] < 0.01


@pytest.mark.parametrize(("fps", "scale"), [(30, 1.0), (30, 0.05), (120, 0.3), (8, 0.1)])
def test_the_result_passes_check_at_the_authored_timing(fps, scale):
    rig, frames = demo_person()
    limits = load_limits(demo_robot(), DEMO_LIMITS, scale=scale)
    motion = retargeted(replace(rig, fps=fps), frames[90:130], limits=limits).motion
    assert check_motion(motion, limits).ok
    assert shape_points(demo_robot(), motion)[..., 2].min() > -1e-4
    np.testing.assert_allclose(motion.times, np.arange(40) / fps)


@pytest.mark.parametrize("bone", ["LeftUpLeg", "RightArm", "Hips"])
def test_a_glitch_leaves_no_trace(bone):
    rig, frames = demo_person()
    flips = np.zeros((70, 3))
    flips[40:42, 0] = 3.0
    result = retargeted(rig, turned(rig, frames[:70], bone, flips))
    assert np.abs(result.motion.positions - demo_result().motion.positions[:70])[:60].max() < 0.25
    assert result.score.glitch_percent > 0


def test_a_sprinters_swing_is_no_glitch():
    rig, frames = demo_person()
    swings = 1.1 * np.sin(np.arange(30) * 2 * np.pi / 14)[:, None] * [1, 0, 0]
    assert retargeted(rig, turned(rig, frames[:30], "LeftArm", swings)).score.glitch_percent == 0


def test_the_first_frame_does_not_matter():
    rig, frames = demo_person()
    for start in (47, 135):
        later = retargeted(rig, frames[start:]).motion.positions
        assert np.abs(later - demo_result().motion.positions[start:])[8:].max() < 0.06


def test_windows_join_without_a_seam(monkeypatch):
    whole = demo_result().motion
    monkeypatch.setattr(windows, "_WINDOW", 45)
    parts = retargeted(*demo_person()).motion
    assert np.abs(parts.positions - whole.positions).max() < 0.02
    assert np.abs(parts.root - whole.root).max() < 0.005


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_the_shortest_clips(frames):
    rig, whole = demo_person()
    motion = retargeted(rig, whole[:frames]).motion
    assert np.abs(motion.positions - demo_result().motion.positions[:frames]).max() < 0.1


def test_markers_and_uneven_frames_keep_their_times():
    rig, frames = demo_person()
    rig = replace(rig, markers=(FrameMarker("step", 16), FrameMarker("later", 500)))
    motion = retargeted(rig, frames[np.array([0, 1, 2, 6, 7, 20])]).motion
    np.testing.assert_allclose(motion.times * 30, [0, 1, 2, 6, 7, 20])
    assert [(marker.name, marker.time) for marker in motion.markers] == [("step", 0.5)]


@pytest.mark.parametrize(
    ("bone", "turn"), [("LeftArm", (0, 0.9, 0)), ("LeftUpLeg", (0, 0.45, 0))], ids=["arm", "leg"]
)
def test_a_limb_that_goes_through_the_body_goes_around_it(bone, turn):
    rig, frames = demo_person()
    inward = np.minimum(np.arange(100) / 20, 1)[:, None] * turn
    result = retargeted(rig, turned(rig, frames[:100], bone, inward))
    assert rehearsed_collisions(result.motion, demo_robot()) == []
    assert result.score.collision_percent == 0
    assert result.score.worst_deg > 8


def test_live_follows_from_past_frames_within_the_velocity_limits():
    rig, frames = demo_person()
    flips = np.zeros((len(frames), 3))
    flips[60, 0] = 3.0  # a glitch
    flips[120:, 0] = -1.5  # a step, which is meant
    frames = turned(rig, frames, "LeftArm", flips)
    live = LiveRetargeter(rig, frames[:1], demo_robot())
    positions, root = live.solve(frames)
    motion = replace(demo_result().motion, positions=positions, root=root)
    assert live.joint_names == motion.joint_names
    limits = robot_limits(demo_robot()).select(live.joint_names)
    assert (np.abs(np.diff(positions, axis=0)) * 30 <= limits.velocity).all()
    assert ((limits.lower <= positions) & (positions <= limits.upper)).all()
    errors = segment_errors(rig, frames, motion)
    assert np.median(errors) < 1.5 and errors[-1].max() < 3
    assert np.abs(positions - demo_result().motion.positions)[58:64].max() < 0.2
    assert planted_speeds(rig, frames, motion)[0].mean() < 0.005
    assert shape_points(demo_robot(), motion)[..., 2].min() > -1e-4


def test_live_keeps_the_velocity_limits_of_a_slow_robot():
    rig, frames = demo_person()
    limits = load_limits(demo_robot(), DEMO_LIMITS, scale=0.05)
    live = LiveRetargeter(rig, frames[:1], demo_robot(), limits)
    speeds = np.abs(np.diff(live.solve(frames[:50])[0], axis=0)) * 30
    assert 0.8 < (speeds / limits.select(live.joint_names).velocity).max() <= 1


def test_live_legs_that_cross_stop_short_of_each_other():
    rig, frames = demo_person()
    frames = turned(rig, frames[:70], "LeftUpLeg", np.linspace(0, 1, 70)[:, None] * (0, 0.9, 0))
    positions, root = LiveRetargeter(rig, frames[:1], demo_robot()).solve(frames)
    whole = demo_result().motion
    motion = replace(whole, times=whole.times[:70], positions=positions, root=root)
    found = rehearsed_collisions(motion, demo_robot())
    assert [each for each in found if each.kind == "collision"] == []


def test_live_takes_a_jump_along_the_timeline_at_once():
    rig, frames = demo_person()
    live = LiveRetargeter(rig, frames[:1], demo_robot())
    positions, _ = live.solve(BoneFrames.join([frames[:2], frames[140:141], frames[140:141]]))
    assert np.abs(positions[2:] - demo_result().motion.positions[140]).max() < 0.15


def test_a_captured_dance_with_a_flipping_thigh_on_the_g1(tmp_path):
    pytest.importorskip("trimesh")
    path = reference_path("cases", "human", "glitch_05_14.bvh")
    urdf = example_urdf("g1_29dof_rev_1_0.urdf")
    robot = load_urdf(urdf)
    motion = retarget_motion(path, robot).motion
    assert check_motion(motion, robot_limits(robot)).ok
    assert rehearsed_collisions(motion, robot) == []
    write_csv(motion, tmp_path / "out.csv")
    judge = [sys.executable, path.with_name("judge.py"), path, urdf, tmp_path / "out.csv", "--json"]
    figures = json.loads(subprocess.run(judge, capture_output=True, check=True).stdout)
    most = {"leg": 4.5, "arm": 4.5, "trunk": 4, "slide": 2, "hover": 1, "sink": 1}
    most |= {"limit": 0, "collide": 0, "acc": 107, "travel": 1.45}
    assert {name: figures[name] for name in most if figures[name] > most[name]} == {}
    assert figures["travel"] > 0.9


def test_live_finds_its_way_back_from_the_branch_that_a_flip_led_to():
    pytest.importorskip("trimesh")
    robot = load_urdf(example_urdf("g1_29dof_rev_1_0.urdf"))
    with open_bvh(reference_path("cases", "human", "glitch_05_14.bvh")) as (rig, chunks):
        frames = next(chunks)
    live = LiveRetargeter(rig, frames[:1], robot)
    positions, _ = live.solve(frames)
    assert np.abs(positions[-30:, live.joint_names.index("right_hip_roll_joint")]).max() < 1.5


def test_a_detour_alone_leads_a_swinging_arm_around_the_body(monkeypatch):
    rig, frames = demo_person()
    swing = np.linspace(1.2, -1.2, 12)[:, None] * [1, 0, 0]
    frames = replace(frames[:12], pose=np.repeat(frames.pose[:1], 12, axis=0))
    frames = turned(rig, turned(rig, frames, "LeftArm", swing), "LeftArm", [[0, 1.2, 0]] * 12)
    monkeypatch.setattr(mending, "_ATTEMPTS", ())
    assert retargeted(rig, frames).score.collision_percent > 0
    monkeypatch.setattr(mending, "_ATTEMPTS", ((6, None),))
    result = retargeted(rig, frames)
    assert rehearsed_collisions(result.motion, demo_robot()) == []
    assert result.score.arm_deg < 8

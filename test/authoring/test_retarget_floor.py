"""Any part can bear weight, the source's root is not trusted, and the score does not flatter."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from people import (
    DEMO_CLIP,
    DEMO_URDF,
    demo_person,
    demo_result,
    demo_robot,
    retargeted,
    segment_errors,
    shape_points,
    turned,
)
from reference import example_urdf, reference_path

from pose2robo_ros import InputError, SafetyError, load_motion, load_urdf, retarget_motion
from pose2robo_ros.api.retarget import read_motion_and_person
from pose2robo_ros.authoring.retarget import clip
from pose2robo_ros.formats.base.options import ReadOptions
from pose2robo_ros.formats.bones.bvh import open_bvh
from pose2robo_ros.model.rig import BoneFrames

FRAMES = 20
LOWER_LEG = ("LeftLeg", "RightLeg", "Foot", "Foot_end")


def posed(*rotations):
    """The demo's person, from standing. Each rotation is a bone and its pitch in each frame."""
    rig, frames = demo_person()
    frames = replace(frames[:FRAMES], pose=np.repeat(frames.pose[:1], FRAMES, axis=0))
    for bone, pitch in rotations:
        for side in ("Left", "Right") if bone not in ("Hips", "Spine") else ("",):
            frames = turned(rig, frames, side + bone, np.ones((FRAMES, 1)) * pitch * [1, 0, 0])
    return rig, frames


def shifted(frames, heights):
    """Raise each frame by a height, in cm."""
    pose = np.array(frames.pose)
    pose[..., 2, 3] += np.reshape(heights, (-1, 1))
    return replace(frames, pose=pose)


def on_the_floor(frames):
    return shifted(frames, 5.0 - frames.pose[..., 2, 3].min(axis=1))


def lowest(motion, *links, robot=None):
    """The height of the links' lowest point in each frame. None stands for all links."""
    robot = robot or demo_robot()
    shapes = {name: (*link.collisions, *link.visuals) for name, link in robot.links.items()}
    points = [shape_points(robot, motion, link, shapes)[..., 2] for link in links]
    return np.hstack(points).min(axis=1)


@pytest.mark.parametrize(
    ("rotations", "bearing"),
    [
        ([("Leg", 1.6), ("Foot", 1.2)], [["shin", "thigh"]]),
        ([("Spine", 1.45), ("Arm", -1.45), ("Leg", 1.6), ("Foot", 1.2)], [["shin"], ["hand"]]),
        ([("UpLeg", -1.55), ("Arm", -1.0)], [["thigh", "pelvis"], ["foot"]]),
    ],
    ids=["kneeling", "on all fours", "sitting"],
)
def test_the_robot_rests_on_the_parts_that_the_person_rests_on(rotations, bearing):
    rig, frames = posed(*rotations)
    frames = on_the_floor(frames)
    result = retargeted(rig, frames)
    for side in ("left", "right"):
        for parts in bearing:
            links = [part if part == "pelvis" else f"{side}_{part}" for part in parts]
            assert lowest(result.motion, *links).max() < 0.006, links
    assert lowest(result.motion, None).min() > -1e-4
    assert segment_errors(rig, frames, result.motion).mean() < 7
    assert not result.score.poor


def footholds(frames, rig, rise):
    """Raise a walk by `rise` cm at each step, with each foot still while it is planted."""
    pose = np.array(frames.pose)
    for side in ("Left", "Right"):
        leg = [rig.bone_names.index(side + bone) for bone in ("Leg", "Foot", "Foot_end")]
        toe = frames.pose[:, leg[-1], 1, 3]
        pose[:, leg, 2, 3] += (rise * (toe[0] - toe) / 42)[:, None]
    others = [row for row, name in enumerate(rig.bone_names) if not name.endswith(LOWER_LEG)]
    hips = frames.pose[:, 0, 1, 3]
    pose[:, others, 2, 3] += (rise * (hips[0] - hips) / 42)[:, None]
    return replace(frames, pose=pose)


def test_stairs_are_climbed():
    rig, frames = demo_person()
    result = retargeted(rig, footholds(frames[:130], rig, 16.0))
    assert "climbs" in result.summary()
    assert lowest(result.motion, None)[-1] == pytest.approx(5 * 0.16 * 0.26 / 0.85, rel=0.2)


def test_a_tracker_that_drifts_from_foothold_to_foothold_does_not_climb():
    rig, frames = demo_person()
    there = footholds(frames[:120], rig, 2.0)
    back = footholds(frames[:120], rig, -2.0).pose[::-1]
    back = back + (there.pose[-1] - back[0])[0, 2, 3] * np.outer([0, 0, 1], [0, 0, 0, 1])
    world = np.tile(frames.world[:1], (240, 1, 1))
    result = retargeted(rig, BoneFrames(np.arange(240.0), world, np.vstack([there.pose, back])))
    assert "height drifts" in result.summary()
    assert lowest(result.motion, None).max() < 0.003


def test_a_root_that_sinks_from_its_rest_pose_leaves_no_frame_in_the_air():
    rig, frames = demo_person()
    result = retargeted(rig, shifted(frames, np.interp(frames.numbers, [1, 4], [100, 0])))
    assert lowest(result.motion, None).max() < 0.01


def test_a_jump_stays_a_jump():
    rig, frames = demo_person()
    time = (frames.numbers[130:] - 156) / 30
    heights = np.maximum(30 - 981 / 2 * time**2, 0)
    motion = retargeted(rig, shifted(frames[130:], heights)).motion
    assert lowest(motion, None).max() == pytest.approx(0.3 * 0.26 / 0.85, rel=0.2)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda position: np.add(position, [0, 0, 0.05]), "5 cm above the floor"),
        (lambda position: position - [0, 0, 0.02], "2 cm under the floor"),
        (lambda position: position + np.outer(range(FRAMES), [0.01, 0, 0]), "slides.* 30 cm/s"),
    ],
)
def test_the_score_measures_the_result_against_the_floor(monkeypatch, spoil, complaint):
    def spoilt(*arguments, fit=clip.fit_clip):
        postures, crowded = fit(*arguments)
        return replace(postures, position=spoil(postures.position)), crowded

    monkeypatch.setattr(clip, "fit_clip", spoilt)
    assert re.search(complaint, retargeted(*posed()).score.poor)


def test_the_score_names_the_worst_frame_and_limb():
    rig, frames = demo_person()
    backward = 1.2 * np.exp(-(((np.arange(40) - 24) / 5) ** 2))[:, None] * [-1, 0, 0]
    score = retargeted(rig, turned(rig, frames[140:180], "RightLeg", backward)).score
    assert (score.worst_limb, score.worst_frame) == ("right leg", pytest.approx(25, abs=1))


def test_a_poor_fit_is_marked_everywhere_and_is_not_played(cli, tmp_path):
    (tmp_path / "map.yaml").write_text("hold: {left_shoulder_pitch: -1.5}")
    options = ("--urdf", DEMO_URDF, "--mapping", tmp_path / "map.yaml")
    alone = cli("retarget", DEMO_CLIP, *options, "-o", tmp_path / "out.csv")
    assert alone.status == 1 and "POOR FIT: the left arm" in alone.out
    assert cli("retarget", DEMO_CLIP, *options, "-o", f"{tmp_path}/folder/").status == 1
    assert "the left arm is" in (tmp_path / "folder" / "scores.csv").read_text()
    with pytest.raises(SafetyError, match="poorly: the left arm"):
        load_motion(DEMO_CLIP, demo_robot(), mapping=tmp_path / "map.yaml")


def test_the_csv_keeps_the_person_until_it_is_edited(tmp_path):
    result, path = demo_result(), tmp_path / "walk.csv"
    result.write_csv(path)
    motion, report = read_motion_and_person(path, demo_robot(), ReadOptions())
    assert report.score == result.score
    np.testing.assert_allclose(report.errors["left arm"], result.report.errors["left arm"], 0, 0.01)
    ankle = report.skeleton(motion)["left leg"][:, 1, 1]
    foot = shape_points(demo_robot(), motion, "left_foot").mean(axis=1)
    assert np.abs(ankle - foot).max() < 0.04

    (side,) = set(tmp_path.iterdir()) - {path}
    side.write_text(side.read_text().replace('"stride"', '"other"'))
    with pytest.raises(InputError, match="record of the person is damaged"):
        read_motion_and_person(path, demo_robot(), ReadOptions())
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:50]))
    assert read_motion_and_person(path, demo_robot(), ReadOptions())[1] is None


@pytest.fixture(scope="module")
def g1():
    return load_urdf(example_urdf("g1_29dof_rev_1_0.urdf"))


@pytest.mark.long
def test_a_captured_get_up_on_the_g1(g1, tmp_path):
    pytest.importorskip("mujoco")
    path = reference_path("cases", "human", "floor", "getup_faceup.bvh")
    result = retarget_motion(path, g1)
    assert result.score.slide_cm_s < 5  # of the hands, the elbows and the back too
    result.write_csv(tmp_path / "out.csv")
    judge = [sys.executable, path.parents[1] / "judge.py", path, g1.path, tmp_path / "out.csv"]
    figures = json.loads(subprocess.run([*judge, "--json"], capture_output=True, check=True).stdout)
    limits = {"leg": 4, "arm": 4.5, "slide": 2, "sink": 0.1, "collide": 0, "limit": 0}
    assert {name: figures[name] for name in limits if figures[name] > limits[name]} == {}


def test_in_a_captured_crawl_the_g1_rests_on_its_forearms(g1):
    path = reference_path("cases", "human", "floor", "crawl.bvh")
    motion = retarget_motion(path, g1).motion
    with open_bvh(path) as (rig, chunks):
        heights = next(chunks).pose[..., 2, 3]
    for side in ("Left", "Right"):
        arm = heights[:, [rig.bone_names.index(side + bone) for bone in ("ForeArm", "Hand")]]
        is_down = arm.min(axis=1) < 8.0  # cm, of the joint's centre
        is_down[-1] = False  # the last frame leaps to the start of the loop
        parts = ("shoulder_yaw_link", "elbow_link", "wrist_yaw_link", "rubber_hand")
        gaps = lowest(motion, *(f"{side.lower()}_{part}" for part in parts), robot=g1)
        assert is_down.sum() > 5 and gaps[is_down].max() < 0.01

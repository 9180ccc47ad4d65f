"""A show's file, through `check`, which needs no ROS."""

import json
import wave

import numpy as np
import pytest
from inside_blender import bpy, build, key_joints
from ros_rig import URDF
from show_bench import sampled, write_show

from pose2robo_ros import write_csv
from pose2robo_ros.control.player.show_file import read_show_file
from pose2robo_ros.model.resources import DEMO_ROBOTS, demo_show, demo_urdf

pytest_plugins = ["blender_harness"]


@pytest.fixture
def check(cli, tmp_path):
    (tmp_path / "rig.urdf").write_text(URDF)
    show = write_show(tmp_path)

    def run(text=None, *words):
        if text is not None:
            show.write_text(text)
        return cli("check", show, "--urdf", tmp_path / "rig.urdf", *words)

    return run


def test_check_loads_fits_and_checks_every_clip(check):
    done = check(None, "--json")
    report = json.loads(done.out)
    assert (done.status, report["ok"]) == (0, True)
    assert report["clips"]["idle"] == 2.0 and report["clips"]["shake"] > 1.2


def test_a_clip_beyond_a_position_limit_fails_the_show(check, tmp_path):
    write_csv(sampled(2, elbow=lambda t: t), tmp_path / "bow.csv")
    done = check()
    assert done.status == 1 and 'show.yaml:3: clip "bow"' in done.out


@pytest.mark.parametrize("robot", DEMO_ROBOTS)
def test_the_bundled_shows_are_ready(cli, robot):
    done = cli("check", demo_show(robot), "--urdf", demo_urdf(robot))
    assert (done.status, done.err) == (0, "") and "loops without a stop" in done.out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("clips: {bow: bwo.csv}", "bwo.csv; paths are relative"),
        ("clips: {bow: {motoin: bow.csv}}", 'did you mean "motion"'),
        ("clips: {bow: {sound: bow.csv}}", "has no `motion`"),
        ("clips: {bow: {motion: bow.csv, when_busy: later}}", "interrupt, wait, refuse"),
        ("clips: {bow: {motion: bow.csv, action: Bow}}", "has no actions"),
        ("clips: {bow: {motion: bow.csv, key: ab}}", "one letter"),
        ("clips: {a: {motion: bow.csv, key: 1}, b: {motion: bow.csv, key: 1}}", "share the key 1"),
        ("clips: {big bow: bow.csv, big.bow: bow.csv}", "share the service ~/cue/big_bow"),
        ("clips:", "has no clips"),
        ("version: 2\nidle: idle.csv", "upgrade"),
    ],
)
def test_a_mistake_is_named_with_its_line(check, text, words):
    done = check(text)
    assert done.status == 2 and words in done.err and "show.yaml:1" in done.err


def test_each_clip_gets_a_service_and_a_free_key(tmp_path):
    show = write_show(tmp_path)
    show.write_text("clips: {2nd bow!: bow.csv, 挥手: {motion: sweep.csv, key: 1}}", "utf-8")
    clips = read_show_file(show).complete(()).clips
    assert [(each.service, each.key) for each in clips] == [("clip_2nd_bow", "2"), ("clip", "1")]


def test_clips_may_be_named_in_any_script(tmp_path):
    show = write_show(tmp_path)
    show.write_text("clips: {挥手: bow.csv, 点头: sweep.csv, clip: bow.csv}", "utf-8")
    clips = read_show_file(show).complete(()).clips
    assert [each.service for each in clips] == ["u6325_u624b", "u70b9_u5934", "clip"]


def test_a_sound_is_decoded_at_the_start(check, tmp_path):
    pytest.importorskip("miniaudio")
    with wave.open(str(tmp_path / "hello.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.zeros(800, "<i2").tobytes())
    assert check("clips: {bow: {motion: bow.csv, sound: hello.wav}}").status == 0
    refused = check("clips: {bow: {motion: bow.csv, sound: bow.csv}}")
    assert refused.status == 2 and "not a WAV" in refused.err


def test_the_actions_of_one_blend_file_are_the_clips(blender, cli, tmp_path):
    urdf = demo_urdf()

    @blender.run
    def _():
        armature = build(urdf)
        for name, last in (("Breathe", 61), ("Bow", 46), ("Look up", 31)):
            key_joints(armature, ["elbow"], [[0], [0.2], [0]], [1, (last + 1) // 2, last])
            action = armature.animation_data.action
            action.name, action.use_fake_user = name, True
            armature.animation_data.action = None
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "robot.blend"))

    show = tmp_path / "show.yaml"
    show.write_text("actions: robot.blend\nidle: {action: Breathe}\nclips: {Bow: {key: b}}")
    done = cli("check", show, "--urdf", urdf, "--json")
    assert done.status == 0, done.err
    assert json.loads(done.out)["clips"] == {"idle": 2.0, "Bow": 1.5, "Look up": 1.0}
    show.write_text("actions: robot.blend\nclips: {Bwo: }")
    assert 'did you mean "Bow"' in cli("check", show, "--urdf", urdf).err

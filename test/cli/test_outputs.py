"""An output replaces nobody's work, and what a command says does not end up in it."""

import gzip
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from pose2robo_ros import InputError, load_motion, write_csv
from pose2robo_ros.cli import fit
from pose2robo_ros.control.drive.log import CsvLog
from pose2robo_ros.model.resources import demo_clip, demo_urdf

needs_stdout = pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")


def piped(*words):
    command = [sys.executable, "-m", "pose2robo_ros", *words, "--urdf", demo_urdf()]
    return subprocess.run([*command, "-o", "/dev/stdout"], capture_output=True, check=True)


@needs_stdout
def test_a_fitted_motion_can_be_piped_on(tmp_path):
    done = piped("fit", demo_clip())
    (tmp_path / "piped.csv").write_bytes(done.stdout)
    assert load_motion(tmp_path / "piped.csv").duration >= 9.6
    assert b"9.600 s" in done.stderr


@needs_stdout
def test_an_expanded_robot_can_be_piped_on():
    done = piped("urdf")
    assert ElementTree.fromstring(done.stdout).tag == "robot"
    assert b"movable joints" in done.stderr


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """The words for a short motion and its robot, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    Path("clip.csv").write_text("frame,elbow\n1,0\n2,-0.01\n")
    return "clip.csv", "--fps", 24, "--urdf", demo_urdf()


OTHER_WORK = {
    "wave.blend": b"BLENDER-v405" + bytes(99),
    "take.jsonl.gz": gzip.compress(b'{"format": "pose2robo"}\n'),
    "typed.csv": b"time,elbow\n0,0\n1,0.5\n",
    "run.csv": b"time,elbow,elbow measured\n0.000000,0.100000,0.100000\n",
    "stamped.csv": b"time,elbow\n1800000000.000000,0.100000\n",
    "limits.yaml": b"joint_limits: {}\n",
    "capture.npz": b"PK\x03\x04" + bytes(99),
}


@pytest.mark.parametrize(
    "words",
    [
        ("fit", "-o"),
        ("fit", "-o", "out.csv", "--time-map"),
        ("fk", "--link", "base_link", "-o"),
        ("export", "--format", "mjlab", "-o"),
        ("export", "--format", "unitree", "-o"),
    ],
)
def test_an_output_replaces_only_its_own_kind(cli, clip, words):
    command, *options = words
    for name, content in OTHER_WORK.items():
        Path(name).write_bytes(content)
        outcome = cli(command, *clip, *options, name)
        assert outcome.status == 2 and "not replaced" in outcome.err
        assert Path(name).read_bytes() == content
    assert set(os.listdir()) == {"clip.csv", *OTHER_WORK}
    for _ in range(2):
        assert cli(command, *clip, *options, "ours").status == 0


def test_a_forgotten_output_name_does_not_cost_the_first_dump(cli, clip):
    Path("first.jsonl.gz").write_bytes(dump := Path(demo_clip()).read_bytes())
    assert cli("solve", "--urdf", demo_urdf(), "-o", "first.jsonl.gz", demo_clip()).status == 2
    assert Path("first.jsonl.gz").read_bytes() == dump


def test_a_read_only_output_stays(clip):
    motion = load_motion("clip.csv", fps=24)
    write_csv(motion, "out.csv")
    Path("out.csv").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_csv(motion, "out.csv")


def test_a_new_log_does_not_keep_the_side_file_of_what_it_replaces(clip):
    write_csv(load_motion("clip.csv", fps=24), "out.csv")
    assert Path("out.csv.pose2robo.json").exists()
    log = CsvLog("out.csv")
    log.add(["time", "elbow"], np.zeros(2))
    log.close()
    assert not Path("out.csv.pose2robo.json").exists()


def test_a_missing_folder_is_named_before_the_work(cli, clip, monkeypatch):
    monkeypatch.setattr(fit, "run", lambda _: pytest.fail("the work has begun"))
    outcome = cli("fit", *clip, "-o", "nowhere/out.csv")
    assert outcome.status == 2 and "there is no folder" in outcome.err

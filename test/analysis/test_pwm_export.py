"""Pulse widths for the Blender Servo Animation library."""

import re

import numpy as np
import pytest

HEAD = """<robot name="head">
  <link name="base"/><link name="skull"/><link name="left"/><link name="right"/>
  <joint name="neck" type="revolute"><parent link="base"/><child link="skull"/>
    <limit lower="-1.5" upper="1.5" velocity="5" effort="0"/></joint>
  <joint name="eye" type="revolute"><parent link="skull"/><child link="left"/>
    <limit lower="-0.6" upper="0.6" velocity="5" effort="0"/></joint>
  <joint name="other_eye" type="revolute"><parent link="skull"/><child link="right"/>
    <limit lower="-0.6" upper="0.6" velocity="5" effort="0"/><mimic joint="eye"/></joint>
</robot>"""
SERVOS = """unit: degree
joints:
  neck: {id: 0, pulses: [900, 2100], positions: [-60, 60]}
  eye: {id: 1, pulses: [1200, 1800], positions: [-30, 30]}
  other_eye: {id: 2, pulses: [1200, 1800], positions: [30, -30]}
"""
LOOK = "unit: degree\nkeys: {0: {neck: 0, eye: 0}, 6: {neck: 50, eye: 20}}\n"


@pytest.fixture
def export(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, servos=SERVOS, clip=LOOK, name="clip.yaml"):
        for file, text in (("head.urdf", HEAD), ("servos.yaml", servos), (name, clip)):
            (tmp_path / file).write_text(text)
        common = ["--urdf", "head.urdf", "--format", "pwm", "--calibration", "servos.yaml"]
        return cli("export", name, *common, *(words or ("-o", "out.bin")))

    return run


def as_played(data):
    """Each frame's pulse widths. As in the library, `<` and a line break count anywhere."""
    frames, pulses = [], {}
    for line in data.split(b"\n")[:-1]:
        for command in line.split(b"<")[1:]:
            assert len(command) == 4
            assert command[3:] == b">"
            pulses[command[0]] = command[1] << 8 | command[2]
        frames.append([pulses[each] for each in sorted(pulses)])
    return np.array(frames)


def test_every_frame_is_readable_and_within_a_count_of_the_clip(export, tmp_path):
    assert export().out.startswith("out.bin: 301 frames at 50 Hz")
    played = as_played((tmp_path / "out.bin").read_bytes())
    assert played[[0, -1]].tolist() == [[1500, 1500, 1500], [2000, 1700, 1300]]
    assert played[150].tolist() == [1750, 1600, 1400]
    assert np.abs(played[:, 1] - 1500 - 0.4 * (played[:, 0] - 1500)).max() < 1.5
    assert {1545, 1547} <= set(played[:, 1])  # around 0x060A, which has a line break in it

    assert export("-o", "out.h", "--name", "Look").status == 0
    header = (tmp_path / "out.h").read_text()
    data = bytes.fromhex("".join(re.findall(r"0x(..),", header)))
    assert data == (tmp_path / "out.bin").read_bytes()
    for line in ("namespace Look {", "FPS = 50;", "FRAMES = 301;", f"LENGTH = {len(data)};"):
        assert line in header
    assert (export().status, export("-o", "out.h").status) == (0, 0)  # each replaces its own kind


def test_a_clip_that_begins_in_motion_is_started_and_ended_at_rest(export, tmp_path):
    rows = "".join(f"{n / 50},{n / 25 - 1},0\n" for n in range(51))
    assert export(clip=f"time,neck,eye\n{rows}", name="clip.csv").status == 0
    steps = np.diff(as_played((tmp_path / "out.bin").read_bytes())[:, 0])
    assert max(steps[0], steps[-1]) < 4 < 22 < steps.max()


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"clip": LOOK.replace("6:", "0.1:")}, 1, "velocity"),
        ({"clip": LOOK.replace("50", "70")}, 1, '"neck" (servo 0) needs a pulse of 2200'),
        ({"servos": SERVOS.replace("  neck", "#")}, 2, 'moves "neck"'),
        ({"servos": SERVOS.replace("id: 2", "id: 10")}, 2, "cannot read this ID"),
        ({"servos": SERVOS.replace("2100", "2900")}, 2, "cannot read pulses from 2560"),
        ({"servos": SERVOS.replace("degree", "radian")}, 2, "check the unit"),
        ({"servos": SERVOS.replace("pulses", "ticks")}, 2, 'unknown key "ticks"'),
    ],
)
def test_what_would_move_a_servo_wrongly_is_refused(export, tmp_path, changes, status, words):
    outcome = export(**changes)
    assert (outcome.status, words in outcome.err) == (status, True), outcome.err
    assert not (tmp_path / "out.bin").exists()


def test_bad_options_are_refused(export):
    assert "from 16 to 255" in export("-o", "a.h", "--rate", "29.97").err
    assert "name it .h" in export("-o", "a.json").err

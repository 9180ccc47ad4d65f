"""A clip keeps its rate and its markers through our own CSV."""

import os
from dataclasses import replace

import numpy as np
import pytest
from small_robots import small_motion

from pose2robo_ros import InputError, Pose2RoboWarning, load_motion, write_csv
from pose2robo_ros.model.motion import Marker

pytestmark = pytest.mark.filterwarnings("error")
MARKERS = (Marker("blink", 0.25), Marker('say "你好"', 1.0))


def clip(fps, markers=MARKERS):
    motion = small_motion(1, fps)
    return replace(motion, frames=np.arange(len(motion)) - 10.0, markers=markers)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "clip.csv"


def marker_times(motion):
    assert [marker.name for marker in motion.markers] == [marker.name for marker in MARKERS]
    return [marker.time for marker in motion.markers]


@pytest.mark.parametrize("fps", [24, 30000 / 1001, 120])
def test_the_rate_and_markers_come_back_and_the_csv_stays_plain(path, fps):
    write_csv(clip(fps), path)
    back = load_motion(path)
    assert back.times == pytest.approx(clip(fps).times, abs=1e-10)
    assert marker_times(back) == pytest.approx([0.25, 1])
    header, *rows = path.read_text().splitlines()
    assert header == "frame,shoulder,elbow,wheel,grip"
    assert np.array([row.split(",") for row in rows], float).shape == (len(back), 5)


def test_a_timed_csv_has_a_side_file_only_for_markers(path):
    motion = replace(small_motion(1), times=small_motion(1).times + 5)
    write_csv(motion, path)
    assert os.listdir(path.parent) == ["clip.csv"]
    write_csv(replace(motion, markers=[replace(m, time=m.time + 5) for m in MARKERS]), path)
    assert marker_times(load_motion(path)) == pytest.approx([0.25, 1])
    write_csv(motion, path)
    assert load_motion(path).markers == ()


def test_a_chosen_rate_wins_even_if_it_is_the_default(path):
    write_csv(clip(24), path)
    back = load_motion(path, fps=30.0)
    assert back.duration == pytest.approx(0.8)
    assert marker_times(back) == pytest.approx([0.2, 0.8])


def test_an_assumed_rate_is_said(path):
    write_csv(clip(24), path)
    with pytest.warns(Pose2RoboWarning, match="30 fps is assumed.*--fps"):
        assert load_motion(path.rename(path.with_name("alone.csv"))).duration == pytest.approx(0.8)


def test_an_edited_csv_keeps_its_rate_and_markers_stay_on_their_frames(path):
    write_csv(clip(24), path)
    header, *rows = path.read_text().splitlines(keepends=True)
    path.write_text("".join([header, *rows[6:]]))
    with pytest.warns(Pose2RoboWarning, match="has changed since.*24 fps"):
        assert marker_times(load_motion(path)) == pytest.approx([0, 0.75])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"fps": 24.0', '"fps": 0', "above 0"),
        ('"version": 1', '"version": 2', "upgrade"),
        ("{", "", "not JSON"),
    ],
)
def test_a_damaged_side_file_is_named(path, old, new, message):
    write_csv(clip(24), path)
    side = path.with_name("clip.csv.pose2robo.json")
    side.write_text(side.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=rf"pose2robo\.json.*{message}"):
        load_motion(path)

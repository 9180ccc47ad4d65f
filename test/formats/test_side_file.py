"""A clip keeps its rate, its unit and its markers through our own CSV."""

import os
from dataclasses import replace

import numpy as np
import pytest
from small_robots import JOINTS, URDF, small_motion

from pose2robo_ros import (
    CsvLayout,
    InputError,
    Pose2RoboWarning,
    compare_motions,
    load_motion,
    write_csv,
)
from pose2robo_ros.formats.description.urdf import parse_urdf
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


def test_a_csv_with_no_rate_opens_but_is_not_timed(cli, path):
    write_csv(clip(24), path)
    alone = path.rename(path.with_name("alone.csv"))
    with pytest.warns(Pose2RoboWarning, match="frame rate is not stored"):
        motion = load_motion(alone)
    assert motion.positions == pytest.approx(clip(24).positions, abs=1e-6)
    with pytest.raises(InputError, match="`fps=`"):
        compare_motions(motion, motion)
    write_csv(motion, path)  # which must not make the nominal rate a stored one
    assert "give it with --fps" in cli("compare", path, path).err
    assert cli("compare", path, path, "--fps", 24).status == 0


def test_an_edited_csv_keeps_its_rate_and_markers_stay_on_their_frames(path):
    write_csv(clip(24), path)
    header, *rows = path.read_text().splitlines()
    path.write_text("\r\n".join([header, *rows[6:]]).replace(",", ";"))
    assert marker_times(load_motion(path)) == pytest.approx([0, 0.75])


def another_clip_under_the_name(path):
    path.write_text("frame,shoulder\n" + "".join(f"{frame},0.5\n" for frame in range(9)))


def test_another_clip_under_the_name_does_not_get_the_rate(path):
    write_csv(clip(24, markers=()), path)
    another_clip_under_the_name(path)
    with pytest.warns(Pose2RoboWarning) as said:
        assert not load_motion(path).rate_is_known
    assert "24 fps, so that is not trusted" in str(said[0].message)
    assert load_motion(path, fps=8).duration == 1


def test_another_clip_under_the_name_does_not_get_the_markers(path):
    write_csv(clip(24), path)
    another_clip_under_the_name(path)
    with pytest.warns(Pose2RoboWarning, match="markers are left out"):
        assert load_motion(path, fps=8).markers == ()


@pytest.mark.parametrize("robot", [parse_urdf(URDF), None])
@pytest.mark.parametrize("degrees", [False, True])
def test_our_own_degrees_come_back_as_degrees(path, robot, degrees):
    nod = replace(clip(24), positions=clip(24).positions / 100)
    write_csv(nod, path, CsvLayout(in_degrees=frozenset(JOINTS[:3])))
    back = load_motion(path, robot, degrees=degrees)
    assert back.positions == pytest.approx(nod.positions, abs=1e-6)


def test_another_clip_under_the_name_does_not_get_the_unit(path):
    write_csv(clip(24, markers=()), path, CsvLayout(in_degrees=frozenset(JOINTS[:3])))
    another_clip_under_the_name(path)
    with pytest.raises(InputError, match="has changed since it was written in degrees"):
        load_motion(path, fps=24)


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

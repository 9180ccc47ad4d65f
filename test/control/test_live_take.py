import json

import numpy as np
import pytest
from live_sender import frame, header

from pose2robo_ros.api.load import load_motion
from pose2robo_ros.control.live.lines import LineReader
from pose2robo_ros.control.live.take import TakeRecorder
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.model.errors import InputError


def record(recorder, arrivals, **keys):
    """`arrivals` pairs a time with the frame numbers that came then."""
    reader = LineReader("sender", "secret")
    recorder.begin(next(reader.feed(header(token="secret", **keys))).rig)
    for arrived, numbers in arrivals:
        (frames,) = reader.feed(b"".join(frame(number, number / 10) for number in numbers))
        recorder.add(frames, arrived)


@pytest.mark.parametrize("name", ["take.jsonl", "take.jsonl.gz"])
def test_a_scrubbed_take_is_a_dump_in_real_time(tmp_path, name):
    recorder = TakeRecorder(tmp_path / name, print)
    record(recorder, [(101, [9]), (101.5, [3]), (101.5, [3]), (103, [4, 5]), (103.02, [6, 1])])
    recorder.close()
    with open_dump(tmp_path / name) as (rig, chunks):
        (frames,) = chunks
    times = (frames.numbers - 1) / rig.fps
    assert times == pytest.approx([0, 0.5, 0.5, 2 - 1 / 30, 2, 2.01, 2.02], abs=1e-4)
    assert np.arcsin(frames.pose[:, 1, 1, 0]) * 10 == pytest.approx([9, 3, 3, 4, 5, 6, 1])
    assert rig.mapping["joints"][0]["name"] == "elbow"
    assert b"secret" not in (tmp_path / name).read_bytes()


def test_later_takes_overwrite_nothing_and_an_empty_one_makes_no_file(tmp_path):
    (tmp_path / "a.v1-2.jsonl").write_text("kept")
    recorder = TakeRecorder(tmp_path / "a.v1.jsonl", print)
    for arrivals in ([], [(101, [1])], [(102, [1, 2])]):
        record(recorder, arrivals)
    recorder.close()
    lines = {path.name: len(path.read_text().splitlines()) for path in tmp_path.iterdir()}
    assert lines == {"a.v1.jsonl": 2, "a.v1-2.jsonl": 1, "a.v1-3.jsonl": 3}


def test_recording_again_keeps_the_earlier_take(tmp_path):
    for numbers in ([1], [1, 2], [1, 2, 3]):
        recorder = TakeRecorder(tmp_path / "take.jsonl", print)
        record(recorder, [(101, numbers)])
        recorder.close()
    lines = {path.name: len(path.read_text().splitlines()) for path in tmp_path.iterdir()}
    assert lines == {"take.jsonl": 2, "take-2.jsonl": 3, "take-3.jsonl": 4}


@pytest.mark.parametrize("name", ["take.jsonl", "take.jsonl.gz"])
def test_markers_are_where_the_timeline_passed_them(tmp_path, name):
    markers = [
        {"name": "go", "frame": 1},
        {"name": "clap", "frame": 3},
        {"name": "far", "frame": 9},
    ]
    # It plays over "clap", holds, scrubs back, plays onto it, jumps over "far", and loops.
    timeline = [1, 2, 4, 4, 3, 2, 3, 3, 20, 1]
    recorder = TakeRecorder(tmp_path / name, print)
    record(recorder, [(100 + at, [sent]) for at, sent in enumerate(timeline)], markers=markers)
    recorder.close()
    take = load_motion(tmp_path / name)
    assert len(take) == len(timeline)
    assert [marker.name for marker in take.markers] == ["go", "clap", "clap", "go"]
    assert [marker.time for marker in take.markers] == pytest.approx([0, 1.5, 6, 9])


def test_properties_and_turn_hints_are_kept(tmp_path):
    reader = LineReader("sender")
    recorder = TakeRecorder(tmp_path / "take.jsonl", print)
    recorder.begin(next(reader.feed(header(properties=[{"name": "jaw"}]))).rig)
    for number, extras in enumerate([{}, {"turn_hints": [[1, 0, 0, 4.0]]}]):
        line = json.loads(frame(number, 4.0 * number)) | {"values": [number / 2]} | extras
        recorder.add(next(reader.feed(json.dumps(line).encode() + b"\n")), 100.0 + number)
    recorder.close()
    with open_dump(tmp_path / "take.jsonl") as (rig, chunks):
        (frames,) = chunks
    assert (rig.properties[0].name, frames.values.tolist()) == ("jaw", [[0], [0.5]])
    assert load_motion(tmp_path / "take.jsonl").positions[:, 0] == pytest.approx([0, 4])


def test_a_bad_path_fails_at_once_and_a_good_one_is_left_until_a_frame_comes(tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "take.jsonl"):
        with pytest.raises(InputError, match=tmp_path.name):
            TakeRecorder(path, print)
    (tmp_path / "take.jsonl").write_text("kept")
    TakeRecorder(tmp_path / "take.jsonl", print).close()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_failed_write_is_told_once(tmp_path):
    (tmp_path / "gone").mkdir()
    told = []
    recorder = TakeRecorder(tmp_path / "gone" / "take.jsonl", lambda *said: told.append(said))
    (tmp_path / "gone").rmdir()
    record(recorder, [(101, [1]), (102, [2])])
    with pytest.raises(InputError, match="cannot be written"):
        recorder.close()
    assert [level for level, _ in told] == ["warning"]

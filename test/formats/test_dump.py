"""Dump files, with the fast parser and without it; and the numbers that we write."""

import gzip
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from rigs import Rigger, smooth_poses, upright_arm

from pose2robo_ros import InputError
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.formats.bones.dump_writer import frame_lines, header_line
from pose2robo_ros.formats.tables.decimals import number_lines
from pose2robo_ros.model.rig import BoneFrames, FrameMarker, RigProperty


@pytest.fixture(params=["simdjson", "json"])
def read(request, monkeypatch, tmp_path):
    if request.param == "json":
        monkeypatch.setitem(sys.modules, "simdjson", None)
    else:
        pytest.importorskip("simdjson")

    def run(data):
        (tmp_path / "clip.jsonl").write_bytes(data)
        progress = []
        with open_dump(tmp_path / "clip.jsonl", progress.append) as (_, chunks):
            frames = BoneFrames.join(list(chunks))
        assert progress[-1] == 1
        return frames

    return run


@pytest.fixture
def clip():
    random = np.random.default_rng(0)
    rig, frames = Rigger(upright_arm(), random).pose(smooth_poses(upright_arm(), random, 6))
    return frames, (header_line(rig) + frame_lines(frames)).decode()


def edited(text, row, change):
    lines = [json.loads(line) for line in text.splitlines()]
    change(lines[row])
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\n \n").rstrip().encode(),
        lambda text: edited(text, 3, lambda line: line.pop("world")),
        lambda text: edited(text, 3, lambda line: line.update(note="new key")),
        lambda text: edited(text, 0, lambda line: line.update(token="secret", later=[1])),
    ],
)
def test_dumps_as_people_save_them(read, clip, save):
    frames, text = clip
    found = read(save(text))
    np.testing.assert_array_equal(found.pose.astype(np.float32), frames.pose)
    np.testing.assert_array_equal(found.world, frames.world)
    np.testing.assert_array_equal(found.numbers, frames.numbers)


@pytest.mark.parametrize(
    ("row", "change", "said"),
    [
        (0, lambda line: line.update(version=2), "1: dump version 2"),
        (0, lambda line: line.update(fps=0), "1: fps"),
        (0, lambda line: line.pop("format"), "1: not a dump header"),
        (0, lambda line: line["bones"].append(line["bones"][0]), "1: two bones are named"),
        (0, lambda line: line["bones"][0].update(parent="nobody"), '1: .* unknown parent "nobody"'),
        (0, lambda line: [bone.update(parent="fore") for bone in line["bones"]], "own ancestor"),
        (0, lambda line: line.update(bones=line["bones"] * 900), "1: 4500 bones"),
        (4, lambda line: line["pose"].pop(), "5: frame 4 has 4 bones, but the header has 5"),
        (4, lambda line: line["pose"][1].append(line["pose"][2].pop()), "5: bone .* 12 finite"),
        (4, lambda line: line["pose"][1].__setitem__(0, float("nan")), "5: bone .*NaN"),
        (4, lambda line: line["pose"][1].__setitem__(0, "1"), "5: bone"),
        (4, lambda line: line["pose"][1].__setitem__(0, [1, 2]), "5: bone"),
        (4, lambda line: line["pose"][1].__setitem__(0, True), "5: bone"),
        (4, lambda line: line["world"].append(line["pose"][0].pop()), "5: bone"),
        (4, lambda line: line.update(frame=True), '5: "frame" must be'),
        (4, lambda line: line["world"].__setitem__(0, 1e200), '5: "world"'),
        (4, lambda line: line.update(frame=3), "5: frame 3 is not after"),
        (4, lambda line: line.update(frame=None), '5: "frame" must be'),
    ],
)
def test_a_fault_is_named_with_its_line(read, clip, row, change, said):
    with pytest.raises(InputError, match=f"clip.jsonl:.*{said}"):
        read(edited(clip[1], row, change))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: data[:-40], "7: cut off"),
        (lambda data: gzip.compress(data)[:-40], "cut off or corrupt"),
        (lambda data: b"", "empty"),
        (lambda data: data.splitlines(keepends=True)[0], "no frame"),
        (lambda data: gzip.compress(data + b"1" * (5 << 20)), "8: the line is over 4 MiB"),
        (lambda data: data + b"\n" * 20_000, "blank"),
        (lambda data: data + b"[" * 100_000, "8: cut off or not JSON"),
    ],
)
def test_a_spoilt_file_is_refused(read, clip, spoil, said):
    with pytest.raises(InputError, match=said):
        read(spoil(clip[1].encode()))


def test_changed_bytes_are_refused_or_read_as_the_standard_library_reads_them(read, clip):
    random, data, accepted = np.random.default_rng(0), clip[1].encode(), 0
    for _ in range(300):
        at = random.integers(data.index(b"\n") + 1, len(data))
        piece = random.choice(list(b'0123456789e-+.,[]{}": \n\xff'), random.integers(3))
        spoilt = data[:at] + bytes(piece.tolist()) + data[at + random.integers(3) :]
        try:
            found = read(spoilt)
        except InputError:
            continue
        lines = [json.loads(line) for line in spoilt.splitlines()[1:] if line.strip()]
        np.testing.assert_array_equal(
            found.pose.reshape(6, -1, 12), [line["pose"] for line in lines]
        )
        accepted += 1
    assert 30 < accepted < 270


@pytest.fixture
def clip_with_extras():
    random = np.random.default_rng(0)
    rig, frames = Rigger(upright_arm(), random).pose(smooth_poses(upright_arm(), random, 6))
    properties = (RigProperty("iris"), RigProperty("Blink", fraction=True))
    rig = replace(rig, markers=(FrameMarker("hello", 2.5),), properties=properties)
    hints = np.zeros((6, len(rig.bone_names), 3))
    hints[4:, 2] = [0, 3.5, 0]
    frames = replace(frames, values=np.arange(12).reshape(6, 2) / 4, turn_hints=hints)
    before_the_turn = replace(frames[:4], turn_hints=None)
    text = header_line(rig) + frame_lines(before_the_turn) + frame_lines(frames[4:])
    return rig, frames, text.decode()


def test_markers_properties_and_turn_hints_come_back(read, clip_with_extras, tmp_path):
    rig, frames, text = clip_with_extras
    found = read(text.encode())
    np.testing.assert_array_equal(found.values, frames.values)
    np.testing.assert_array_equal(found.turn_hints, frames.turn_hints)
    opening = read("".join(text.splitlines(keepends=True)[:5]).encode())
    assert (opening.values.tolist(), opening.turn_hints) == (frames.values[:4].tolist(), None)
    with open_dump(tmp_path / "clip.jsonl") as (header, _):
        assert (header.markers, header.properties) == (rig.markers, rig.properties)


@pytest.mark.parametrize(
    ("row", "change", "said"),
    [
        (0, lambda line: line["markers"][0].pop("frame"), '1: .* lacks the key "frame"'),
        (0, lambda line: line["properties"][1].update(name="iris"), "1: two properties"),
        (2, lambda line: line.pop("values"), '3: "values" must be 2 finite'),
        (2, lambda line: line["values"].pop(), '3: "values" must be 2 finite'),
        (2, lambda line: line.update(values=[0, float("nan")]), '3: "values" must be 2 finite'),
        (5, lambda line: line.update(turn_hints=[[99, 0, 0, 1]]), '6: each of "turn_hints"'),
        (5, lambda line: line.update(turn_hints={"fore": 1}), '6: each of "turn_hints"'),
    ],
)
def test_a_fault_in_those_is_named_with_its_line(read, clip_with_extras, row, change, said):
    with pytest.raises(InputError, match=f"clip.jsonl:{said}"):
        read(edited(clip_with_extras[2], row, change))


@pytest.mark.parametrize("largest", [1, 5, 7])
@pytest.mark.parametrize("whole_first", [False, True])
def test_numbers_are_written_as_printf_writes_them(largest, whole_first):
    random = np.random.default_rng(0)
    table = random.normal(size=(900, 6)) * 10.0 ** random.uniform(-8, largest, (900, 6))
    table[:, 0] = np.arange(-300, 600) * 7
    table[0, 1:] = [0.9999996, -0.0000004, -1000.0, 999.9999999, 1000.000001]
    cells = [[f"{round(value, 6) + 0.0:.6f}" for value in row] for row in table]
    rows = [[row[0][: -7 if whole_first else None], *row[1:]] for row in cells]
    assert number_lines(table, whole_first).decode().splitlines() == [",".join(row) for row in rows]

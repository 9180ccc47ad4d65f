import math

import pytest

from pose2robo_ros import InputError
from pose2robo_ros.formats.base.yaml_file import read_yaml
from pose2robo_ros.formats.bones.mapping import mapping_from_data, read_mapping, read_rest
from pose2robo_ros.formats.bones.mapping_writer import mapping_to_data, write_mapping
from pose2robo_ros.model.mapping import ExactJoint, HeldJoint, ProjectedJoint

MAPPING = """\
version: 1
unit: Degree
root: {bone: pelvis, euler_correction_deg: [90, 0, -1e1]}
joints:
  - &first
    name: on
    base_bone: 1
    target_bone: 1.10
    reference_i: y
    active_j: Y
    normal_k: x
    initial_angle_deg: 1e-3
    reverse: Yes
  - {<<: *first, name: 010, reverse: off, threshold_deg: "210"}
  - {name: no, bone: 骨骼.001}
  - {name: 1:30, hold: -.5}
"""
JOINTS = (
    ProjectedJoint("on", "1", "1.10", "Y", "Y", "X", 0.001, True),
    ProjectedJoint("010", "1", "1.10", "Y", "Y", "X", 0.001, False, 210.0),
    ExactJoint("no", "骨骼.001"),
    HeldJoint("1:30", -0.5),
)


@pytest.fixture(params=["libyaml", "pure Python"])
def saved(request, tmp_path, monkeypatch):
    if request.param == "pure Python":
        monkeypatch.delattr("yaml.CBaseLoader", raising=False)

    def save(text, encoding="utf-8"):
        (tmp_path / "file.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "file.yaml"

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_names_stay_as_written_and_numbers_are_numbers(saved, encoding, line_end):
    mapping = read_mapping(saved(f"---\n{MAPPING}---\n".replace("\n", line_end), encoding))
    assert mapping.joints == JOINTS
    assert mapping.unit == "degree"
    assert mapping.root.euler_correction_deg == (90, 0, -10)


def test_a_mapping_survives_being_written(saved, tmp_path):
    mapping = read_mapping(saved(MAPPING))
    write_mapping(mapping, tmp_path / "again.yaml")
    assert read_mapping(tmp_path / "again.yaml") == mapping
    assert mapping_from_data(mapping_to_data(mapping), "dump") == mapping


def test_a_rest_pose(saved):
    rest = read_rest(saved("on: 1e-3\n1: '2'\nelbow: !degrees 90 # bent\n"))
    assert rest == {"on": 0.001, "1": 2.0, "elbow": math.pi / 2}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reverse: Yes", "reverse: Yes\n    reverse: no", r':14: duplicate key "reverse".*:13'),
        ("name: no,", "name: on,", r':15: duplicate joint "on".*:5'),
        ("reverse: Yes", "revers: Yes", r':13: unknown key "revers"; did you mean "reverse"'),
        ("reverse: Yes", "reverse: maybe", r':13: reverse must be true or false.*joint "on"'),
        ("normal_k: x", "normal_k: w", r":11: normal_k must be one of X, Y, Z"),
        ("    normal_k: x\n", "", r':5: .* lacks the key "normal_k"'),
        ("1e-3", "0,5", r':12: initial_angle_deg must be a finite number.*"0,5"'),
        ("1e-3", "", r":12: initial_angle_deg must be .*, but is empty"),
        ("1e-3", ".nan", r":12: initial_angle_deg must be a finite number"),
        ("1e-3", "!degrees x", r":12: initial_angle_deg must be a finite number"),
        ("[90, 0, -1e1]", "[90, 0]", r":3: euler_correction_deg must have 3 numbers"),
        ("version: 1", "version: 2\nnovel: 1", r":1: mapping version 2.*upgrade"),
        ("    base_bone", "\tbase_bone", r":7: not valid YAML.*not tabs"),
        ("unit: ", "unit:\xa0", r"no-break space on line 2"),
        ("1e-3", '"\\U99999999"', r"not valid YAML"),
        ("*first", "*second", r":14: \*second has no anchor"),
        ("joints:", "---\njoints:", r":5: a second YAML document"),
        (MAPPING, "# nothing\n", r"the mapping is empty"),
        (MAPPING, "- a\n", r"must be a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        read_mapping(saved(MAPPING.replace(old, new)))


def multiplying(first, holder):
    levels = [f"a{n}: &a{n} {holder % ', '.join([f'*a{n - 1}'] * 9)}" for n in range(1, 30)]
    return "\n".join([f"a0: &a0 {first}", *levels])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (multiplying("[x]", "[%s]"), "more than 1,000,000 values"),
        (multiplying("{x: 1}", "{<<: [%s]}"), "more than 1,000,000 values"),
        ("a: &a [*a]", "has no anchor above it"),
        ("[" * 33 + "1" + "]" * 33, "nested deeper than 32"),
        ("[" * 100_000, "nested deeper than 32|maximum nesting"),
        ("#" * (17 << 20), "larger than 16 MiB"),
    ],
    ids=["aliases", "merges", "a cycle", "nesting", "endless nesting", "size"],
)
def test_a_file_beyond_the_limits_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_yaml(saved(text))


def test_files_that_cannot_be_read(saved, tmp_path):
    with pytest.raises(InputError, match=r":2: not UTF-8"):
        read_rest(saved("a: 1\ncaf\xe9: 2\n", "latin-1"))
    for path in (tmp_path, tmp_path / "absent.yaml"):
        with pytest.raises(InputError, match="cannot be read"):
            read_rest(path)

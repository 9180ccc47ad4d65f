import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import CASES, robot_path
from reference import read_table as plain_table
from small_robots import JOINTS, URDF, small_motion

from pose2robo_ros import InputError, Motion, Pose2RoboWarning, compare_motions, load_urdf
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.tables import table_file
from pose2robo_ros.formats.tables.joint_csv import read_joint_csv
from pose2robo_ros.formats.tables.joint_csv_writer import CsvLayout, write_csv
from pose2robo_ros.model.mapping import ROOT_COLUMNS

pytestmark = pytest.mark.filterwarnings("error")
ROBOT = parse_urdf(URDF)
CLEAN = (
    "frame,shoulder,elbow,wheel,grip\n1,0.5,-1.25,0,0.01\n2,0.625,-1.5,3,0.02\n4,0.75,-1,1e-3,0\n"
)
VALUES = [[0.5, -1.25, 0, 0.01], [0.625, -1.5, 3, 0.02], [0.75, -1, 0.001, 0]]


@pytest.fixture
def read(tmp_path):
    def read(content, robot=ROBOT, fps=30, **options):
        path = tmp_path / "clip.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_joint_csv(path, robot, fps=fps, **options)

    return read


def with_column(name, *cells, text=CLEAN):
    pairs = zip(text.splitlines(), (name, *cells), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in pairs)


def rewritten(change, **style):
    out = io.StringIO()
    csv.writer(out, **style).writerows(map(change, csv.reader(CLEAN.splitlines())))
    return out.getvalue()


def decimal_commas(row):
    return [cell.replace(".", ",") for cell in row]


MESSY = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": rewritten(decimal_commas, delimiter=";"),
    "tabs and decimal commas": rewritten(decimal_commas, delimiter="\t"),
    "quoted decimal commas": rewritten(decimal_commas),
    "all quoted": rewritten(list, quoting=csv.QUOTE_ALL),
    "aligned by spaces": CLEAN.replace(",", "    "),
    "spaces after commas": CLEAN.replace(",", " , "),
    "title": 'Wave, take 2,,,\nA 5" robot\nfps,30\ntime,12:00\n\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "numpy header and comments": "# " + CLEAN.replace("\n2", "\n# a remark\n2"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "letter case": CLEAN.replace("frame", " Frame").replace("elbow", "EL BOW\xa0"),
    "another order": rewritten(lambda row: row[::-1]),
    "typographic minus": CLEAN.replace("-1.", "\N{MINUS SIGN}1."),
    "units in the header": CLEAN.replace("elbow", "elbow (rad)").replace("grip", "grip [m]"),
}


@pytest.mark.parametrize("content", MESSY.values(), ids=MESSY)
def test_a_messy_file_reads_as_the_clean_one(read, content):
    motion = read(content, fps=10).select(JOINTS)
    assert motion.positions.tolist() == VALUES
    assert motion.frames.tolist() == [1, 2, 4]
    assert motion.times.tolist() == [0, 0.1, 0.3]
    assert motion.root is None


@pytest.mark.parametrize("robot", [ROBOT, None])
@pytest.mark.parametrize("cells", [("a", "", "b"), ('"two\nlines"', '"x, y"', "1st")])
def test_remarks_are_ignored_with_a_warning(read, robot, cells):
    with pytest.warns(Pose2RoboWarning, match='"notes"'):
        assert read(with_column("notes", *cells), robot).positions.tolist() == VALUES


@pytest.mark.parametrize("name", ["elbow_velocity", "temperature", "wrist", ""])
@pytest.mark.parametrize("joints", [3, 4])
def test_extra_numbers_are_ignored_with_a_warning(read, name, joints):
    text = with_column(name, 21, 22, 23, text=rewritten(lambda row: row[: 1 + joints]))
    with pytest.warns(Pose2RoboWarning, match=name or "column"):
        assert read(text).joint_names == JOINTS[:joints]


@pytest.mark.parametrize(
    ("joint", "written"),
    [("elbow", "elbwo"), ("elbow", "robot1/elbow_joint"), ("elbow", "knee"), ("grip", "claw")],
)
def test_a_misspelt_joint_is_never_dropped(read, joint, written):
    with pytest.raises(InputError, match=f'"{written}".*did you mean "{joint}"'):
        read(CLEAN.replace(joint, written))


BAD = {
    "empty cell": (CLEAN.replace("-1.5", ""), r'clip.csv:3: column "elbow" is empty'),
    "nan": (CLEAN.replace("-1.5", "NaN"), r':3: column "elbow" is empty or NaN'),
    "infinite": (CLEAN.replace("-1.5", "1e999"), r':3: column "elbow" is too large'),
    "text in the first row": (CLEAN.replace("0.5", "abc"), r':2: column "shoulder" holds "abc"'),
    "spreadsheet error": (CLEAN.replace("\n2,", "\n#REF!,"), r':3: column "frame" holds "#REF!"'),
    "underscore": (CLEAN.replace("0.625", "0_6"), r':3: .*"0_6"'),
    "short row": (CLEAN.replace(",-1.5", ""), r":3: 4 cells, but the header has 5"),
    "bare decimal commas": (CLEAN.replace(".", ","), r":2: 8 cells.*decimal commas"),
    "thousands": (CLEAN.replace("\n4,", '\n"4,000",'), r':4: "4,000" has a comma'),
    "two files joined": (CLEAN + CLEAN, r':5: column "frame" holds "frame"'),
    "a wider file joined on": ("frame,elbow\n1,-1\n" + CLEAN, r":3: 5 cells"),
    "headerless, cut first row": ("1,2\n" + "0,0,0,0,0,0,1,0,-1,0,0\n" * 2, r":1: 2 cells"),
    "repeated frame": (CLEAN.replace("\n2,", "\n1,"), r":3: frame 1 is not after 1"),
    "duplicate": (with_column("Elbow", 0, 0, 0), r'columns 3 and 6 are both "elbow"'),
    "no joint": ("frame,alpha\n1,0\n", r'no joint among the columns \("alpha"\)'),
    "part of a root": (with_column("root pos x", 0, 0, 0), r'lacks the columns "root pos y"'),
    "open quote": (with_column("notes", '"a', "b", "c"), r":2: a quotation mark is never closed"),
    "wrong unit": (CLEAN.replace("grip", "grip (deg)"), r"cannot be in deg"),
    "header alone": ("frame,elbow\n", r"no rows of numbers"),
    "empty": (" \n", r"is empty"),
    "latin-1": (("caf\xe9\n" + CLEAN).encode("latin-1"), r":1: not UTF-8"),
    "workbook": (b"PK\x03\x04rest", r"save it as CSV"),
    "long line": ("1," * 10**6, r":1: the line is over"),
    "many columns": ("frame" + ",a" * 20_000 + "\n1" + ",0" * 20_000, r"over 16,384 columns"),
    "headerless, other robot": ("1,2,3\n4,5,6\n", r"no header.*needs 11 columns.*not 3"),
}


@pytest.mark.parametrize(("content", "message"), BAD.values(), ids=BAD)
def test_a_bad_file_names_its_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_lines_are_counted_across_blocks_and_rows_are_limited(read, monkeypatch):
    monkeypatch.setattr(table_file, "MAX_LINE_CHARACTERS", 200)
    rows = [f"{frame},-1.{frame:03}\n" for frame in range(500)]
    rows[100] += "\n\n"
    text = "frame,elbow\n" + "".join(rows)
    assert read(text).positions[:, 0] == pytest.approx(-1 - np.arange(500) / 1000)
    with pytest.raises(InputError, match=":404: "):
        read(text.replace("400,-1.400", "400,"))
    monkeypatch.setattr(table_file, "MAX_ROWS", 499)
    with pytest.raises(InputError, match="more than 499 rows"):
        read(text)


def test_times_win_over_frames_and_start_at_zero(read):
    motion = read(with_column("Time (ms)", 1000, 1250, 2000))
    assert motion.times.tolist() == [0, 0.25, 1]
    assert motion.frames is None


@pytest.mark.parametrize("robot", [ROBOT, None])
def test_a_root_is_found_under_any_names(tmp_path, robot):
    motion, path = small_motion(root=True), tmp_path / "clip.csv"

    def check():
        found = read_joint_csv(path, robot)
        assert found.joint_names == JOINTS
        assert found.root[:, :3] == pytest.approx(motion.root[:, :3], abs=1e-6)
        assert np.abs((found.root * motion.root)[:, 3:].sum(axis=1)) == pytest.approx(1, abs=1e-6)

    for names in (ROOT_COLUMNS, ("x", "y", "z", "qx", "qy", "qz", "qw")):
        write_csv(motion, path, CsvLayout(names))
        check()
        rows = [line.split(",")[::-1] for line in path.read_text().splitlines()]
        path.write_text("\n".join(",".join(row[3::-1] + row[4:]) for row in rows))
        check()
        path.unlink()
    write_csv(motion, path, CsvLayout(tuple("abcdefg")))
    check()


def test_a_root_with_w_first_goes_by_its_names(read):
    motion = read("frame,hip_x,hip_y,hip_z,hip_rw,hip_rx,hip_ry,hip_rz\n1,1,2,3,0.8,0.6,0,0\n")
    assert motion.root[0] == pytest.approx([1, 2, 3, 0.6, 0, 0, 0.8])


def test_a_headerless_unitree_clip(read):
    text = "1,2,3,0,0,0.6,0.8,0.5,-1,2,0.01\n1,2,4,0,0,-0.6,-0.8,0.6,-1,2,0.01\n"
    motion = read("walk\n" + text)
    assert motion.joint_names == JOINTS
    assert motion.times == pytest.approx([0, 1 / 30])
    assert motion.root[1] == pytest.approx([1, 2, 4, 0, 0, 0.6, 0.8])
    assert motion.positions[1].tolist() == [0.6, -1, 2, 0.01]
    with pytest.raises(InputError, match="pass `robot=`"):
        read(text, None)
    with pytest.raises(InputError, match=":1: column 8 is empty"):
        read(text.replace("0.5", ""))
    with pytest.raises(InputError, match=":1: the root's quaternion has length"):
        read(text.replace("3,0,0,0.6", "3,1,0,0.6"))


def test_degrees_that_no_file_states(tmp_path):
    motion, path = small_motion(), tmp_path / "clip.csv"

    def write_alone(motion, in_degrees):
        write_csv(motion, path, CsvLayout(in_degrees=frozenset(in_degrees)))
        (tmp_path / "clip.csv.pose2robo.json").unlink()

    write_alone(motion, JOINTS[:3])
    found = read_joint_csv(path, ROBOT, degrees=True)
    assert found.positions == pytest.approx(motion.positions, abs=1e-6)
    with pytest.raises(InputError, match=r'look like degrees.*"elbow".*pass `degrees=True`'):
        read_joint_csv(path, ROBOT)
    write_alone(motion.select(["wheel"]), JOINTS)
    with pytest.raises(InputError, match=r'look like degrees.*"wheel" turns at'):
        read_joint_csv(path, ROBOT)
    write_csv(motion, path)
    with pytest.raises(InputError, match="leave out `degrees=True`"):
        read_joint_csv(path, ROBOT, degrees=True)


def test_one_joint_beyond_a_turn_needs_its_unit(read):
    with pytest.raises(InputError, match="look like degrees"):
        read("frame,shoulder\n1,0\n2,90\n")
    assert read("frame,shoulder (rad)\n1,0\n2,90\n").positions[1, 0] == 90
    assert read("frame,shoulder\n1,0\n2,2.5\n").positions[1, 0] == 2.5
    assert read("frame,shoulder (deg)\n1,90\n").positions[0, 0] == pytest.approx(np.pi / 2)
    nod = read("frame,shoulder\n1,2\n", degrees=True)
    assert nod.positions[0, 0] == pytest.approx(np.radians(2))


@pytest.mark.parametrize("robot", [ROBOT, None])
def test_a_log_gives_commanded_or_measured_values(read, robot):
    log = (
        "time,elbow,grip,elbow measured,grip measured\n0,-1,0,nan,nan\n1,-2,0,-1.9,\n2,-1,0,-1.1,\n"
    )
    assert read(log, robot).positions.tolist() == [[-1, 0], [-2, 0], [-1, 0]]
    for run in (read(log, robot, measured=True), read(log, robot).measured):
        assert run.joint_names == ("elbow",)
        assert (run.times.tolist(), run.positions.tolist()) == ([1, 2], [[-1.9], [-1.1]])


def test_a_joint_that_never_moved_does_not_compare_as_perfect(read):
    log = read("time,elbow,elbow measured\n0,-1,-1\n1,-2,-1\n2,-1,-1\n")
    assert compare_motions(log, log, offset=0).joints[0].max == pytest.approx(1)


NAMES = st.lists(
    st.sampled_from(["=1+1", "'=a", "'b", "-c", "@d", "on", "1", "2.5", "1;2", "# x", "肘", "E"])
    | st.text("ae ,;\t\"'|=", min_size=1, max_size=6).filter(lambda name: name == name.strip()),
    min_size=1,
    max_size=5,
    unique=True,
)


@given(names=NAMES, rows=st.integers(1, 4), seed=st.integers(0, 99))
def test_what_we_write_reads_back_and_is_no_formula(tmp_path, names, rows, seed):
    values = np.random.default_rng(seed).uniform(-9, 9, (rows, len(names))).round(6)
    write_csv(Motion(names, np.arange(rows), values), tmp_path / "clip.csv")
    motion = read_joint_csv(tmp_path / "clip.csv")
    assert motion.joint_names == tuple(names)
    assert motion.positions == pytest.approx(values, abs=1e-12)
    assert not any(name[0] in "=+-@" for name in plain_table(tmp_path / "clip.csv")[0])


def test_the_reference_clips_read_as_written():
    paths = sorted(CASES.glob("*/*/*.csv"))
    assert paths
    for path in paths:
        kind, case = path.relative_to(CASES).parts[:2]
        robot = None if kind == "parity" else load_urdf(robot_path(case.split("_")[0]))
        motion = read_joint_csv(path, robot, fps=30)
        header, values = plain_table(path)
        start = 1 if motion.root is None else 8
        assert list(motion.joint_names) == header[start:]
        assert np.array_equal(motion.positions, values[:, start:])

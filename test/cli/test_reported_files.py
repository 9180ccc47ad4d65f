"""Small files modelled on bug reports to neighbouring tools, with the right results."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from reference import PROJECT, example_urdf, read_table

from pose2robo_ros import load_motion, load_urdf

G1 = "g1_29dof_rev_1_0.urdf"
ARM = ("--urdf", "demo_arm.urdf")
LIMITED_ARM = (*ARM, "--limits", "demo_arm_limits.yaml")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("reported_files"), tmp_path, dirs_exist_ok=True)
    shutil.copy(PROJECT / "urdf" / "demo_arm.urdf", tmp_path)
    shutil.copy(PROJECT / "config" / "demo_arm_limits.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fitted(cli):
    """The columns that `fit` writes, by name."""

    def fit(*words):
        if words[0].startswith("bag"):
            pytest.importorskip("rosbags")
        outcome = cli("fit", *words, "-o", "out.csv")
        assert outcome.status == 0, outcome.err
        fit.said = outcome.out + outcome.err
        header, values = read_table(Path("out.csv"))
        return dict(zip(header, values.T, strict=True))

    return fit


def travel(positions):
    return np.abs(np.diff(positions)).sum()


@pytest.mark.parametrize(("name", "top"), [("hold_waypoints", 0.51), ("gap_recording", 0.52)])
def test_a_hold_or_a_gap_stays_by_its_frames(fitted, name, top):
    pan = fitted(f"{name}.csv", *LIMITED_ARM)["shoulder_pan"]
    assert -0.01 <= pan.min() <= pan.max() <= top


def test_bursty_stamps_stay_short_or_get_advice(fitted):
    table = fitted("bursty.csv", "--urdf", "bursty.urdf", "--limits", "bursty_limits.yaml")
    assert table["time"][-1] <= 6 or "--smooth" in fitted.said


def test_twin_rows_break_no_limit(cli):
    assert cli("check", "nudged.csv", *LIMITED_ARM).status == 0


def test_a_negative_deceleration_is_its_size(fitted):
    assert 6.3 <= fitted("swing.csv", *ARM, "--limits", "pilz_limits.yaml")["time"][-1] <= 9


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("swing.csv", *ARM, "--limits", "looser_limits.yaml"), "warning.*shoulder_pan"),
        (("curl.csv", "--urdf", "hand.urdf"), "assumed.*velocity"),
        (("close.csv", "--urdf", "gripper.urdf"), "other_finger"),
    ],
)
def test_check_names_what_is_odd(cli, words, said):
    outcome = cli("check", *words)
    assert outcome.status in (0, 1)
    assert re.search(said, outcome.out + outcome.err, re.IGNORECASE)


@pytest.mark.parametrize(
    "name", ["bag_clock_step", "bag_two_publishers", "plotjuggler.csv", "echo.csv"]
)
def test_a_recording_gives_the_move_that_was_made(fitted, name):
    table = fitted(name, *LIMITED_ARM)
    assert 1.95 <= table["time"][-1] <= 2.3
    assert [table["shoulder_pan"][-1], table["elbow"][-1]] == pytest.approx([0.5, -0.7], abs=1e-3)
    assert travel(table["shoulder_pan"]) <= 0.52
    assert travel(table["elbow"]) <= 0.42


def test_lerobot_columns(fitted):
    table = fitted("lerobot_episode.csv", "--urdf", example_urdf("so101.urdf"), "--degrees")
    assert 1.95 <= table["time"][-1] <= 2.3
    last = [table["shoulder_pan"][-1], table["gripper"][-1]]
    assert last == pytest.approx([0.523599, 1.745329], abs=1e-3)


def test_a_file_that_ends_inside_a_number_is_refused(cli):
    outcome = cli("check", "cut_mid_number.csv", *ARM)
    assert outcome.status == 2
    assert ":4: the file is cut off" in outcome.err


def test_a_velocity_column_is_no_misspelt_joint(fitted):
    assert fitted("extra_column.csv", *ARM)["elbow"][-1] == pytest.approx(0.1, abs=1e-3)


def test_thousands_are_not_read_as_fractions(cli):
    outcome = cli("fit", "thousands_ms_de.csv", *ARM, "-o", "out.csv")
    assert outcome.status == 2
    assert ':3: "1.000" in column "time (ms)" seems to mean thousands' in outcome.err


def test_a_root_with_w_first_is_refused(cli):
    options = ("--urdf", example_urdf(G1), "--format", "mjlab", "-o", "out.npz")
    outcome = cli("export", "g1_wxyz.csv", *options)
    assert outcome.status == 2
    assert "w first" in outcome.err


def test_our_own_export_reads_back(cli, fitted):
    assert cli("export", "hold_waypoints.csv", *ARM, "--format", "mjlab", "-o", "a.npz").status == 0
    assert 11.9 <= fitted("a.npz", *ARM)["time"][-1] <= 12.3


def test_the_urdf_is_no_output(cli):
    before = Path("demo_arm.urdf").read_bytes()
    assert cli("fit", "swing.csv", *ARM, "-o", "demo_arm.urdf").status == 2
    assert Path("demo_arm.urdf").read_bytes() == before


def test_our_own_degrees_stay_a_nod_of_two_degrees(cli, fitted):
    options = ("--urdf", "arm.urdf", "--mapping", "degree_map.yaml", "-o", "nod.csv")
    assert cli("solve", "nod.jsonl", *options).status == 0
    pan = fitted("nod.csv", "--urdf", "arm.urdf")["pan"]
    assert (pan.min(), pan.max()) == pytest.approx((0, np.radians(2)), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "urdf", "said"),
    [
        ("no_rate.csv", "arm.urdf", "--fps"),
        ("thousands.csv", "arm.urdf", "thousand"),
        ("not_positions.csv", "ur5_robot.urdf", "amps"),
        ("isaac_order.npz", G1, "--input-joint-order"),
        ("w_first.pkl", G1, "--input-quaternion-order"),
        ("file_000.csv", "so101.urdf", "--episode"),
    ],
)
def test_what_a_file_leaves_open_is_refused(cli, name, urdf, said):
    urdf = urdf if Path(urdf).exists() else example_urdf(urdf)
    outcome = cli("fit", name, "--urdf", urdf, "-o", "out.csv")
    assert outcome.status == 2
    assert said in outcome.err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("name", "urdf", "options", "last"),
    [
        ("no_last_newline.csv", "arm.urdf", {}, {"pan": 0}),
        ("no_rate.csv", "arm.urdf", {"fps": 12}, {"seconds": 4}),
        ("pj317.csv", "ur5_robot.urdf", {}, {"seconds": 3.99}),
        ("omniretarget.npz", G1, {}, {"z": 0.79, "qw": 1}),
        ("w_first.pkl", G1, {"input_quaternion_order": "wxyz"}, {"qw": 1}),
        (
            "euler_root.csv",
            G1,
            {"fps": 30},
            {"x": 0.5, "z": 0.76, "qz": np.sin(np.radians(20)), "left_knee_joint": 0.6},
        ),
        (
            "grasp.csv",
            "so101.urdf",
            {"degrees": True},
            {"shoulder_pan": np.radians(30), "gripper": np.radians(-10)},
        ),
        ("file_000.csv", "so101.urdf", {"degrees": True, "episode": 1}, {"seconds": 2}),
    ],
)
def test_another_tools_file_ends_where_it_should(name, urdf, options, last):
    robot = load_urdf(urdf if Path(urdf).exists() else example_urdf(urdf))
    motion = load_motion(name, robot, **options)
    found = dict(zip(motion.joint_names, motion.positions[-1], strict=True))
    found["seconds"] = motion.duration
    if motion.root is not None:
        found |= zip(("x", "y", "z", "qx", "qy", "qz", "qw"), motion.root[-1], strict=True)
    assert {key: found[key] for key in last} == pytest.approx(last, abs=1e-3)


def test_unnamed_joints_are_placed_by_the_order_that_is_given():
    robot = load_urdf(example_urdf(G1))
    motion = load_motion("isaac_order.npz", robot, input_joint_order="breadth-first")
    assert np.ptp(motion.select(["left_elbow_joint"]).positions) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    "words", [("export", "--format", "mjlab"), ("fit", "--clamp"), ("fk", "--link", "tool")]
)
def test_small_degrees_are_refused_where_no_check_of_the_range_follows(cli, words):
    Path("nod.csv").write_text("time,lift\n0,0\n1,5\n")
    outcome = cli(words[0], "nod.csv", *words[1:], "--urdf", "arm.urdf", "-o", "out")
    assert outcome.status == 2
    assert "--degrees" in outcome.err

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ik_robots import ARM, HUMANOID, O, X, Y, Z, path_of, serial
from reference import PROJECT, robot_path
from scipy.spatial.transform import Rotation, Slerp

from pose2robo_ros import (
    InputError,
    Pose2RoboError,
    SafetyError,
    load_motion,
    load_urdf,
)
from pose2robo_ros.authoring.keys.curves import INTERPOLATIONS, numbers_at, rotations_at

BALL = serial([(O, X, "spherical")])
HINGES = serial([(O, Z), (O, X), (0.1 * Z, Z)], 0.1 * Z)
EXAMPLES = sorted((PROJECT / "config").glob("*.keys.yaml"))


@pytest.fixture
def keys(tmp_path):
    def read(text, robot=None, encoding="utf-8"):
        (path := tmp_path / "clip.yaml").write_bytes(text.encode(encoding))
        return load_motion(path, robot)

    return read


def at(motion, name, *times):
    rows = [np.flatnonzero(np.abs(motion.times - time) < 1e-9)[0] for time in times]
    return motion.select([name]).positions[rows, 0].tolist()


def turns(robot, motion, link):
    return Rotation.from_quat(path_of(robot, motion, link)[:, 3:])


def test_key_poses_are_whole_and_may_be_named_listed_or_merged(keys):
    motion = keys(
        """
        unit: degree
        joints: [elbow, gripper]
        poses:
          up: &up {elbow: -90, gripper: 0.02}
          aside: {<<: *up, shoulder_pan: 45}
        keys: {0: up, 1: aside, 2: [30, 10 mm], 3.005: up, 4: {elbow: 1 rad}}
        """,
        ARM,
    )
    assert motion.joint_names == ("shoulder_pan", "elbow", "gripper")
    times = (0, 1, 2, 3.005, 4)
    assert at(motion, "elbow", *times) == pytest.approx([*np.radians([-90, -90, 30, -90]), 1])
    assert at(motion, "shoulder_pan", *times) == pytest.approx([0, np.pi / 4, 0, 0, 0])
    assert at(motion, "gripper", *times) == pytest.approx([0.02, 0.02, 0.01, 0.02, 0])
    assert np.diff(motion.times).max() < 0.01 + 1e-9


def test_a_track_rules_between_its_keys_and_key_poses_outside(keys):
    motion = keys("keys: {0: {a: 1, b: 1}, 2: {a: 5, b: 2}, 4: {a: 1}}\ntracks: {a: {1: 3, 3: 3}}")
    assert at(motion, "a", 0, 1, 2, 3, 4) == [1, 3, 3, 3, 1]
    assert at(motion, "b", 0, 2, 4) == [1, 2, 0]


def test_a_track_holds_before_its_first_key_and_after_its_last(keys):
    motion = keys("tracks: {a: {2: 3, 1: 1}, b: {3: 0.5}}")
    assert at(motion, "a", 0, 1, 2, 3) == [1, 1, 3, 3]
    assert at(motion, "b", 0, 3) == [0.5, 0.5]
    assert len(keys("keys: {0: {a: 1}}")) == 1


@pytest.mark.parametrize(
    "way, shape",
    [
        ("step", lambda u: np.floor(u)),
        ("linear", lambda u: u),
        ("Cubic", lambda u: 3 * u**2 - 2 * u**3),
        ("minimum jerk", lambda u: 10 * u**3 - 15 * u**4 + 6 * u**5),
    ],
)
def test_each_interpolation_by_key_track_and_file(keys, way, shape):
    for text in (
        f"interpolation: step\ntracks: {{j1/yaw: {{0 {way}: 0, 2: 1}}}}",
        f"tracks: {{j1/yaw: {{interpolation: {way}, 0: 0, 2: 1}}}}",
        f"interpolation: {way}\nkeys: {{0: [0, 0, 0], 2: [1, 0, 0]}}",
        f"tracks: {{j1: {{0 {way}: {{axis: z, angle: 0}}, 2: {{axis: Z, angle: 1}}}}}}",
    ):
        motion = keys(text, BALL)
        assert np.allclose(motion.positions[:, 0], shape(motion.times / 2), atol=1e-9)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(0.05, 3), st.floats(-1.5, 1.5), st.sampled_from(INTERPOLATIONS)),
        min_size=2,
        max_size=7,
    )
)
def test_no_curve_overshoots_its_keys(rows):
    spans, values, ways = zip(*rows, strict=True)
    times, values = np.cumsum(spans), np.array(values)
    quats = Rotation.from_rotvec(values[:, None] * [0.6, 0, 0.8]).as_quat()
    for key in range(len(times) - 1):
        when = np.linspace(times[key], times[key + 1], 50)
        turned = Rotation.from_quat(rotations_at(times, quats, ways, when)).as_rotvec()
        for curve in (numbers_at(times, values, ways, when), turned @ [0.6, 0, 0.8]):
            assert curve[[0, -1]] == pytest.approx(values[key : key + 2], abs=1e-7)
            assert np.abs(np.diff(curve)).sum() < abs(values[key + 1] - values[key]) + 1e-6


def test_cubics_pass_through_keys_without_a_corner():
    times, near = np.array([0.0, 1, 3, 4]), 1 + np.array([-1e-6, 0, 1e-6])
    quats = Rotation.from_rotvec([O, 0.6 * X, X + 0.5 * Y, Z]).as_quat()
    for ways in (["cubic"] * 4, ["linear", "cubic", "cubic", "cubic"]):
        slopes = np.diff(numbers_at(times, np.array([0, 1, 2.5, 0]), ways, near)) / 1e-6
        turned = Rotation.from_quat(rotations_at(times, quats, ways, near))
        spins = (turned[1:] * turned[:-1].inv()).as_rotvec() / 1e-6
        assert slopes[0] == pytest.approx(slopes[1], abs=1e-4) and slopes[0] > 0.5
        assert np.allclose(*spins, atol=1e-4) and np.linalg.norm(spins[0]) > 0.2


def test_every_way_to_write_an_orientation(keys):
    turn = Rotation.from_euler("xyz", [20, -30, 70], degrees=True)
    x, y, z, w = turn.as_quat().tolist()
    about_z, about_x, about_y = turn.as_euler("zxy", degrees=True).tolist()
    for text in (
        "rpy: [20, -30, 70]",
        "euler: [20, -30, 70]",
        f"euler: {[about_x, about_y, about_z]}, order: zxy",
        f"axis: {turn.as_rotvec().tolist()}, angle: {turn.magnitude()} rad",
        f"quat_xyzw: {[x, y, z, w]}",
        f"quat_wxyz: {[-w, -x, -y, -z]}",
    ):
        motion = keys(f"unit: degree\nkeys: {{0: {{j1: {{{text}}}}}}}", BALL)
        assert (turns(BALL, motion, "l1") * turn.inv()).magnitude() < 1e-9


@pytest.mark.parametrize("robot, name, link", [(BALL, "j1", "l1"), (HINGES, "l3", "l3")])
@pytest.mark.parametrize(
    "ends",
    [
        ([0, 0, 170], [0, 0, -170]),
        ([0, 60, 0], [0, 120, 0]),
        ([-30, 0, 0], [30, 0, 0]),
        ([10, 40, 0], [90, -20, 60]),
    ],
)
def test_a_ball_turns_the_short_way_even_through_gimbal_lock(keys, robot, name, link, ends):
    track = f"{{0 linear: {{rpy: {ends[0]}}}, 1: {{rpy: {ends[1]}}}}}"
    motion = keys(f"unit: degree\ntracks: {{{name}: {track}}}", robot)
    expected = Slerp([0, 1], Rotation.from_euler("xyz", ends, degrees=True))(motion.times)
    assert (turns(robot, motion, link) * expected.inv()).magnitude().max() < 1e-6
    assert np.abs(np.diff(motion.positions, axis=0)).max() < 0.06


def test_hinges_that_do_not_meet_are_a_ball_once_declared(keys):
    robot = serial([(O, Y), (0.05 * Y, X), (-0.1 * Z, Z)])
    track = "keys: {0: {j2: 0.5}}\ntracks: {hip: {1: {rpy: [0.1, 0.2, 0.3]}}}\n"
    motion = keys(track + "balls: {hip: {joints: [j3, j1, j2]}}", robot)
    assert np.allclose(
        turns(robot, motion, "l3").as_euler("xyz")[[0, -1]], [0.5 * X, [0.1, 0.2, 0.3]]
    )
    with pytest.raises(InputError, match='no movable joint "hip"'):
        keys(track, robot)


def test_the_g1s_hip_is_a_ball_though_its_axes_only_nearly_meet(keys):
    robot = load_urdf(robot_path("g1"))
    motion = keys("tracks: {left_hip: {0: {rpy: [0, 0, 0]}, 1: {rpy: [0, -0.4, 0]}}}", robot)
    assert motion.joint_names == tuple(
        f"left_hip_{part}_joint" for part in ("pitch", "roll", "yaw")
    )
    assert motion.positions[-1] == pytest.approx([-0.4, 0, 0], abs=1e-6)


def test_planar_and_floating_joints(keys):
    robot = serial([(O, Z, "planar"), (O, X, "floating")])
    motion = keys(
        """
        unit: degree
        interpolation: linear
        tracks:
          j1: {0: [0, 0, 170], 2: {x: 2, y: 4, theta: -170}}
          j2: {0: {xyz: [0, 0, 1], rpy: [0, 0, 0]}, 1: [0, 0, 3], 2: {rpy: [80, 0, 0]}}
        """,
        robot,
    )
    assert np.allclose(motion.positions[100], [1, 2, np.pi, 0, 0, 3, 0, 0, np.radians(40)])


@pytest.mark.parametrize(
    "turn, words",
    [
        ("axis: y, angle: 40", None),
        ("axis: x, angle: -20", None),
        ("axis: [0, 1, 1], angle: 50", "10 degrees beyond its cone limit at 1.000 s"),
        ("axis: x, angle: 15", "5 degrees beyond its twist limit at 1.000 s"),
    ],
)
def test_cone_and_twist(keys, turn, words):
    text = (
        "unit: degree\nballs: {j1: {cone: 40, twist: [-20, 10]}}\n"
        f"tracks: {{j1: {{0: {{rpy: [0, 0, 0]}}, 1: {{{turn}}}}}}}"
    )
    if words is None:
        assert len(keys(text, BALL)) == 101
    else:
        with pytest.raises(SafetyError, match=f"clip.yaml:2: .*{words}"):
            keys(text, BALL)


def test_a_link_track_obeys_joint_tracks_and_leans_on_key_poses(keys):
    text = """
        keys: {0: {left_shoulder_yaw: YAW, left_elbow: -1, neck_yaw: 0.2}}
        tracks: {waist: {0: 0, 1: 0.3}}
        links: {left_hand: {0 linear: [0.1, 0.15, 0.1], 1: [0.06, 0.19, 0.14]}}
        """
    inward, outward = (keys(text.replace("YAW", yaw), HUMANOID) for yaw in ("-0.6", "0.6"))
    line = np.linspace([0.1, 0.15, 0.1], [0.06, 0.19, 0.14], 101)
    for motion in (inward, outward):
        assert np.allclose(path_of(HUMANOID, motion, "left_hand")[:, :3], line, atol=1e-6)
        assert at(motion, "waist", 0, 0.5, 1) == pytest.approx([0, 0.15, 0.3])
        assert at(motion, "neck_yaw", 1) == [0.2]
        assert np.abs(np.diff(motion.positions, 3, axis=0)).max() < 1e-4
    assert at(outward, "left_shoulder_yaw", 0)[0] > at(inward, "left_shoulder_yaw", 0)[0] + 0.5


def test_a_link_track_may_step_and_may_be_out_of_reach(keys):
    motion = keys("links: {tool_link: {0 step: [0.4, 0.2, 0.3], 1: [0.3, -0.3, 0.5]}}", ARM)
    assert np.allclose(path_of(ARM, motion, "tool_link")[-2:, 1], [0.2, -0.3], atol=1e-6)
    with pytest.raises(SafetyError, match=r"clip.yaml: frame \d+ .*out of reach by"):
        keys("links: {tool_link: {0: [0.4, 0, 0.3], 1: [1.4, 0, 0.3]}}", ARM)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_people_write_it(keys, encoding):
    text = (
        "unit: Degrees\r\ntracks:\r\n  on: {0: 1e-3, 1 s: 90°}\r\n  1: {0: '5', 1s Linear: 2 m}\r\n"
    )
    motion = keys(text, encoding=encoding)
    assert motion.joint_names == ("on", "1")
    assert np.allclose(motion.positions[[0, -1]], [np.radians([1e-3, 5]), [np.pi / 2, 2]])


def test_degrees_in_a_file_with_no_unit_are_noticed(keys):
    with pytest.raises(InputError, match="looks like degrees; add `unit: degree`"):
        keys("tracks: {elbow: {0: 0, 1: 45}}", ARM)
    with pytest.raises(InputError, match="looks like degrees"):
        keys("tracks: {elbow: {0: 0, 1: 45}}")
    assert keys("tracks: {rotor: {0: 0, 1: 62.832}}").positions[-1] == pytest.approx(62.832)
    assert at(keys("unit: radian\ntracks: {elbow: {0: 45}}", ARM), "elbow", 0) == [45]


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "no `keys`, `tracks` or `links`"),
        ("waist: 0.3", "check that this is a key file"),
        ("keys: {0: {}}", "no `keys`, `tracks` or `links`"),
        ("version: 2\nkeys: {}", "upgrade"),
        ("track: {}", 'did you mean "tracks"'),
        ("rate: 0\ntracks: {waist: {0: 0}}", "rate must be"),
        ("tracks:\n  wiast: {0: 0}", 'clip.yaml:2: .* did you mean "waist"'),
        ("tracks: {left_hand: {0: 0}}", "under `links`"),
        ("tracks: {waist: {}}", "has no keys"),
        ("tracks: {waist: {0: }}", "is not a key"),
        ("tracks: {waist: {0: 0,5, 1: 0}}", "decimal point"),
        ("tracks:\n waist:\n  0,5: 1", "decimal point"),
        ("tracks: {waist: {-1: 0}}", "before the start"),
        ("tracks: {waist: {1: 0, 1.0: 1}}", "a second key at 1 s"),
        ("tracks: {waist: {1: 0, 1: 1}}", "duplicate key"),
        ("tracks: {waist: {0 lineer: 0}}", 'did you mean "linear"'),
        ("tracks: {waist: {0: .nan}}", "finite number"),
        ("tracks: {waist: {0: 3 mm}}", "cannot be in mm"),
        ("tracks: {waist: {0: 0, 1e9: 1}}", "times are in seconds"),
        ("poses: {home: {waist: 0}}\nkeys: {0: hom}", 'did you mean "home"'),
        ("keys: {0: [1, 2]}", "2 values for 24 joints"),
        ("tracks: {neck: {0: [0, 0, 0]}}", "takes an orientation"),
        ("tracks: {neck: {0: {quat_xyzw: [0, 0, 0, 0]}}}", "length 1"),
        ("tracks: {neck: {0: {axis: z}}}", "without `angle`"),
        ("tracks: {neck: {0: {rpy: [0, 0, 0], euler: [0, 0, 0]}}}", "keep one"),
        ("tracks: {neck: {0: {rpy: [0, 0, 0]}, 1: {rpy: [0, 0, 180 deg]}}}", "half a turn"),
        ("tracks: {neck: {0: {rpy: [0, 0, 0]}}, neck_yaw: {0: 0}}", 'both move "neck_yaw"'),
        ("keys: {0: {neck: {rpy: [0, 0, 0]}, neck_yaw: 0}}", "whole and in parts"),
        ("balls: {b: {joints: [waist, neck_yaw, left_knee]}}\nkeys:", "three hinges in a row"),
        ("balls: {nek: {cone: 1}}\nkeys:", 'did you mean "neck"'),
        ("links: {head: {0: {rpy: [0, 0, 0]}}}", "has no position"),
        ("links: {haed: {0: [0, 0, 0]}}", 'did you mean "head"'),
    ],
)
def test_mistakes_are_named(keys, text, words):
    with pytest.raises(InputError, match=words):
        keys(text, HUMANOID)


@pytest.mark.parametrize(
    "text", ["links: {a: {0: [0, 0, 0]}}", "keys: {0: [1]}", "keys: {0: {a: {rpy: [0, 0, 0]}}}"]
)
def test_what_needs_the_robot_says_so(keys, text):
    with pytest.raises(InputError, match="`robot=`"):
        keys(text)


@pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")
def test_a_damaged_file_gives_a_motion_or_a_message(keys):
    text = (PROJECT / "config" / "humanoid_greet.keys.yaml").read_text().partition("links:")[0]
    words, random, refused = re.split(r"([\w.-]+)", text + "rate: 5"), np.random.default_rng(0), 0
    junk = ["", "[]", "{}", "~", "1e400", "1e300", "-1", "[[1]]", "{a: 1}", "neck", "0", "1e-12"]
    for _ in range(150):
        damaged = list(words)
        damaged[1 + 2 * random.integers(len(words) // 2)] = random.choice(junk)
        try:
            assert keys("".join(damaged), HUMANOID).joint_names
        except Pose2RoboError as error:
            assert "clip.yaml" in str(error)
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_keep_every_limit_and_rest_at_both_ends(cli, path):
    robot = ARM if path.name.startswith("arm") else HUMANOID
    limits = path.with_name(f"{robot.path.stem}_limits.yaml")
    assert cli("check", path, "--urdf", robot.path, "--limits", limits).status == 0
    steps = np.abs(np.diff(load_motion(path, robot).positions, axis=0))
    assert steps[[0, -1]].max() < steps.max() / 50


def test_the_manuals_examples_are_read(keys):
    page = (PROJECT / "docs" / "keys.md").read_text()
    blocks = re.findall(r"```yaml\n# demo_(\w+)\.urdf\n(.*?)```", page, re.DOTALL)
    assert len(blocks) == page.count("```yaml") > 0
    for robot, text in blocks:
        assert len(keys(text, ARM if robot == "arm" else HUMANOID)) > 1

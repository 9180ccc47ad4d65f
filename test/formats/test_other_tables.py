"""Joint positions in other tools' tables and echoes."""

import warnings

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from small_robots import JOINTS, URDF, positions_at

from pose2robo_ros import InputError, Pose2RoboWarning, load_motion
from pose2robo_ros.api.load import ReadOptions, has_measurements, read_motion
from pose2robo_ros.formats.description.urdf import parse_urdf

pytestmark = pytest.mark.filterwarnings("error")
ROBOT = parse_urdf(URDF)
TIMES = np.arange(12) / 50
POSES = positions_at(TIMES).round(6)
EPOCH = 1_700_000_000


@pytest.fixture
def saved(tmp_path):
    def save(text, name="run.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def assert_true(motion):
    assert motion.times == pytest.approx(TIMES, abs=2e-6)
    assert motion.select(JOINTS).positions == pytest.approx(POSES, abs=2e-6)


def messages():
    """Stamp, names and positions, from an arm's driver and a gripper's."""
    for time, pose in zip(TIMES, POSES.tolist(), strict=True):
        stamp = EPOCH * 10**9 + round(time * 1e9)
        yield stamp, JOINTS[:3], pose[:3]
        yield stamp, JOINTS[3:], pose[3:]


def ros2_csv():
    rows = [[*divmod(stamp, 10**9), "", *names, *pose, "", ""] for stamp, names, pose in messages()]
    rows.insert(5, ["A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1"])
    return table(["WARNING: topic [/joint_states] does not appear to be published yet"], rows)


def ros1_csv():
    header = ["%time", *(f"field.header.{part}" for part in ("seq", "stamp", "frame_id"))]
    header += [f"field.{part}{at}" for part in ("name", "position", "velocity") for at in range(3)]
    rows = [
        [stamp + 10**6 * (count % 5), count, stamp, "base", *names, *pose, *pose]
        for count, (stamp, names, pose) in enumerate(messages())
    ]
    return table(header, rows)


def echoed_yaml():
    documents = [
        {
            "header": {"stamp": dict(zip(("sec", "nanosec"), divmod(stamp, 10**9), strict=True))},
            "name": list(names),
            "position": pose,
            "velocity": [],
        }
        for stamp, names, pose in messages()
    ]
    return "".join(yaml.safe_dump(document, sort_keys=False) + "---\n" for document in documents)


def plotjuggler(topic="/joint_states"):
    header = ["__time", "/imu/x", f"{topic}/header/stamp/nanosec", f"{topic}/header/stamp/sec"]
    header += [f"{topic}/{joint}/{part}" for joint in JOINTS for part in ("effort", "position")]
    rows = []
    for count, (stamp, names, pose) in enumerate(messages()):
        arrival = stamp / 1e9 + 0.001 * (count % 2) + 0.002 * (count % 3)
        cells = {name: f"{value:.9f}" for name, value in zip(names, pose, strict=True)}
        joints = [cells.get(joint, "") for joint in JOINTS for _ in range(2)]
        rows.append([f"{arrival - 0.0005:.6f}", 9.8, *[""] * 10])
        rows.append([f"{arrival:.6f}", "", *divmod(stamp, 10**9)[::-1], *joints])
    return table(header, sorted(rows, key=lambda row: row[0]))


def plotjuggler_3_17():
    return plotjuggler().replace("__time", "time")


RECORDINGS = [ros2_csv, ros1_csv, echoed_yaml, plotjuggler, plotjuggler_3_17]


@pytest.mark.parametrize("robot", [ROBOT, None])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("write", RECORDINGS)
def test_a_recording_of_two_drivers_is_read_by_its_stamps(saved, write, robot, encoding):
    path = saved(write().replace("\n", "\r\n").encode(encoding), "run.txt")
    assert_true(load_motion(path, robot))
    assert has_measurements(path)


@pytest.mark.parametrize("write", RECORDINGS[:-1])
def test_wherever_a_recording_is_cut_off_no_position_is_wrong(saved, write):
    warnings.simplefilter("ignore", Pose2RoboWarning)  # pytest restores the filters
    text = write()
    read = 0
    for length in range(len(text) - 130, len(text)):
        try:
            motion = load_motion(saved(text[:length]), ROBOT)
        except InputError:
            continue
        read += 1
        assert np.isin(motion.positions, POSES).all(), text[length - 30 : length]
    assert read > 5


def test_plotjugglers_columns_may_be_in_any_order(saved):
    rows = [line.split(",")[::-1] for line in plotjuggler().splitlines()]
    assert_true(load_motion(saved(table(rows[0], rows[1:]))))


@pytest.mark.parametrize("recased", [str.upper, str.title])
def test_plotjugglers_header_in_another_letter_case_gives_positions_alone(saved, recased):
    header, rows = plotjuggler().split("\n", 1)
    path = saved(f"{recased(header)}\n{rows}")
    assert_true(load_motion(path, ROBOT))
    assert load_motion(path).joint_names == tuple(map(recased, JOINTS))


@pytest.mark.parametrize("recased", [str, str.upper])
def test_a_slash_in_a_joints_name_is_not_taken_for_plotjugglers_own(saved, recased):
    robot = parse_urdf(URDF.replace('"elbow"', '"arm/elbow"'))
    path = saved(recased(plotjuggler().replace("/elbow/", "/arm/elbow/")))
    elbow = load_motion(path, robot).select(["arm/elbow"]).positions[:, 0]
    assert elbow == pytest.approx(POSES[:, JOINTS.index("elbow")], abs=2e-6)


def test_two_of_plotjugglers_columns_that_mean_one_joint_are_refused(saved):
    path = saved(plotjuggler().replace("/wheel/", "/Elbow/"))
    with pytest.raises(InputError, match="elbow"):
        load_motion(path, ROBOT)


def test_plotjugglers_topics_are_chosen_as_a_bags(saved):
    path = saved(
        plotjuggler("/left/joint_states").replace("/imu/x", "/right/states/elbow/position")
    )
    with pytest.raises(InputError, match="choose one with `topic=`"):
        load_motion(path, ROBOT)
    assert_true(load_motion(path, ROBOT, topic="left/joint_states"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__time,/joint_states/position[0]\n1,0\n", "numbered, not named"),
        ("1,0,,elbow,...,0.1,...,,\n", "--full-length"),
        ("1,0,,elbow,wheel,0.1,,\n", ":1: the names .* not followed by a position for each"),
        ("1,0,,elbow,wheel,n/a,0.1,0.0,0.0,,\n", "not followed by a position"),
        ("1,0,,elbow,wheel,(0.3),0.1,0.0,0.0,,\n", "not followed by a position"),
        ("1,0,,elbow,wheel,,0.1,0.0,0.0,,\n", "not followed by a position"),
        ("timestamp,wheel_pos,elbow_pos\n0,1,(1)\n", r'"elbow_pos" holds "\(1\)"'),
        ("0,0,,elbow,0.1,,\n0,0,,elbow,0.2,,\n", "stamps are unset"),
        (ros1_csv().replace("1700000000020000000", "1.7E+18"), "spreadsheet had rounded"),
        (ros1_csv().replace("field.position", "field.effort"), "hold no positions"),
        ('timestamp,action\n0,"[1 2]"\n1,"[1 2]"\n', "meta/info.json"),
        ("action,timestamp\n" + '"[0.1 0.2\n 0.3 0.4 0.5]",0.5\n' * 6, "LeRobot's episode"),
        ("Time,Position\n" + '0.5,"[ 1e-3  0.2\n 0.3 0.4 0.5]"\n' * 6, "a list of numbers in one"),
        ("time,name,position\n0,\"['elbow', 'wheel']\",\"(0.1, 0.2)\"\n", "a list of numbers"),
        ("time,name,position\n0,elbow,0.1\n0,wheel,0.2\n", "named in a column, not in the header"),
        ("__time,/arm/points[0]/x,/imu/x\n1,,0.5\n2,0.5,\n3,,\n", "export a topic of joint states"),
        ("time,left_elbow,right_elbow\n0,-1,-1\n", '"left_NAME", "right_NAME" are pos'),
        ("time,a_elbow_pos,b_elbow_pos\n0,-1,-1\n", "choose one set with `columns=`"),
        ("time,elbow_amps\n0,-1\n", 'nothing says that "NAME_amps" are positions'),
        ("time,elbow_pos_enc\n0,-1\n", "nothing says"),
        ("time,elbow_pos (%)\n0,-1\n", "nothing says"),
        ("time,elbow (deg/s)\n0,-1\n", "nothing says"),
        ('time (ms),elbow\n"1,000",-1\n"2,000",-1\n', "thousands"),
        ("time (ms);elbow\n1.000;-1\n2.000;-1\n", "thousands"),
        ("time (ms);elbow\n1,000;-1\n2,000;-1\n", "thousands"),
        ('time,wheel (deg)\n0,900\n1,"1,125"\n', "thousands"),
        ("time,elbow\n" + "".join(f"{20 * row},-1\n" for row in range(60)), r"time \(ms\)"),
        ("time,root_x,root_y,root_z,root_rx,root_ry,root_rz,elbow\n0,0,0,0,0,0,0,-1\n", "lacks"),
        ("time,elbow_vel,elbow_torque\n0,-1,-1\n", "no joint among the columns"),
        ("elbow\n-1,\n-1,\n", "no header|pass `fps=`"),
        ("time (ms);elbow\n500;-1\n1.000;-1\n", "thousands"),
        ("time;elbow\n998;-1\n999;-1\n1.001;-1\n", "if it means 1001.*thousands"),
        ("time (ms);elbow\n0;-1\n1.000,5;-1\n", "thousands"),
        ("time,grip (mm)\n0,900\n1,1.100\n", "thousands"),
        ("time,elbow,wheel\n0,-1,0\n1,-1", "cut off"),
    ],
)
def test_what_cannot_be_read_says_why(saved, text, message):
    with pytest.raises(InputError, match=message):
        load_motion(saved(text), ROBOT)


@pytest.mark.parametrize(
    ("clock", "per_second", "start"),
    [
        ("timestamp", 1, EPOCH),
        ("stamp", 10**3, EPOCH),
        ("time", 10**9, EPOCH),
        ("time_ms", 1000, 0),
        ("t", 1, 0),
    ],
)
@pytest.mark.parametrize("pattern", ["{}", "{}_pos", "/arm/{}/position", "Q {}"])
def test_other_names_for_the_clock_and_the_joints(saved, clock, per_second, start, pattern):
    rows = [[(start + t) * per_second, *pose] for t, pose in zip(TIMES, POSES, strict=True)]
    assert_true(load_motion(saved(table([clock, *map(pattern.format, JOINTS)], rows)), ROBOT))


def test_an_affix_may_state_the_unit_and_an_unknown_one_is_named(saved):
    assert load_motion(saved("time,elbow_deg\n0,-90\n"), ROBOT).positions[0] == pytest.approx(
        -np.pi / 2
    )
    path = saved("time,arm1_grip_mirror\n0,0\n")
    with pytest.raises(InputError, match='`columns="arm1_NAME"`'):
        load_motion(path, ROBOT)
    assert load_motion(path, ROBOT, columns="arm1_NAME").joint_names == ("grip_mirror",)


def test_lerobots_actions_are_the_motion_and_its_observations_the_run(saved):
    header = "timestamp,frame_index,episode_index,observation.state.elbow.pos,action.elbow.pos\n"
    path = saved(header + "0,0,0,-44,-45\n0.5,1,0,-89,-90\n")
    for robot in (ROBOT, None):
        motion = load_motion(path, robot, degrees=True)
        assert np.degrees(motion.positions[:, 0]) == pytest.approx([-45, -90])
        assert np.degrees(motion.measured.positions[:, 0]) == pytest.approx([-44, -89])


def test_lerobots_per_cent_is_of_the_joints_range(saved):
    robot = parse_urdf(URDF.replace('"grip"', '"gripper"'))
    path = saved("timestamp,elbow.pos,gripper.pos\n0,-100,0\n1,-50,25\n")
    with pytest.raises(InputError, match=r"`degrees=True`.*`percent=True`"):
        load_motion(path, robot)
    in_percent = load_motion(path, robot, percent=True).positions
    np.testing.assert_allclose(in_percent, [[-2.5, 0], [-1.9, 0.01]])
    in_degrees = load_motion(path, robot, degrees=True).positions
    np.testing.assert_allclose(in_degrees, [[np.radians(-100), 0], [np.radians(-50), 0.01]])
    with pytest.raises(InputError, match="needs `robot=`"):
        load_motion(path, degrees=True)
    beyond = saved("timestamp,elbow.pos,gripper.pos\n0,-120,50\n")
    np.testing.assert_allclose(load_motion(beyond, robot).positions, [[np.radians(-120), 0.02]])
    with pytest.raises(InputError, match="not in per cent"):
        load_motion(beyond, robot, percent=True)


def test_one_of_lerobots_episodes_must_be_chosen(saved):
    path = saved("timestamp,elbow.pos,episode_index\n0,-10,0\n1,-20,0\n0,-30,1\n2,-40,1\n")
    for episode in (None, 2):
        with pytest.raises(InputError, match='episodes "0", "1"; choose'):
            load_motion(path, ROBOT, degrees=True, episode=episode)
    for episode, angles in enumerate([[-10, -20], [-30, -40]]):
        motion = load_motion(path, ROBOT, degrees=True, episode=episode)
        assert np.degrees(motion.positions[:, 0]) == pytest.approx(angles)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            [f"root_{part}{axis}" for part in ("translate", "rotate") for axis in "XYZ"],
            [50, -20, 76, 10, 20, 40],
        ),
        (["x", "y", "z", "roll", "pitch", "yaw"], [0.5, -0.2, 0.76, *np.radians([10, 20, 40])]),
        (
            [
                "base x (mm)",
                "base y",
                "base z",
                *(f"base {a} (deg)" for a in ("yaw", "pitch", "roll")),
            ],
            [500, -0.2, 0.76, 40, 20, 10],
        ),
    ],
)
def test_a_root_in_euler_angles(saved, header, row):
    elbow = ("elbow_dof", np.degrees(-1)) if "root_rotateX" in header else ("elbow", -1)
    motion = load_motion(saved(table(["Frame", *header, elbow[0]], [[0, *row, elbow[1]]])), ROBOT)
    quat = Rotation.from_euler("xyz", [10, 20, 40], degrees=True).as_quat()
    assert motion.root[0] == pytest.approx([0.5, -0.2, 0.76, *quat])
    assert motion.positions[0] == pytest.approx([-1])


def test_a_tools_pose_is_not_taken_for_the_root(saved):
    header = ["time", *(f"tcp_{part}" for part in ("x", "y", "z", "qx", "qy", "qz", "qw")), "elbow"]
    with pytest.warns(Pose2RoboWarning, match='ignoring.*"tcp_x"'):
        assert load_motion(saved(table(header, [[0, 1, 2, 3, 0, 0, 0, 1, -1]])), ROBOT).root is None


def test_rows_without_a_clock_need_a_rate(saved):
    path = saved(table(JOINTS, POSES))
    with pytest.raises(InputError, match=r'no column "frame" or "time".*`fps=`'):
        load_motion(path, ROBOT)
    assert_true(load_motion(path, ROBOT, fps=50))


def test_a_repeated_row_counts_once(saved):
    rows = np.column_stack([TIMES, POSES])
    assert_true(load_motion(saved(table(["time", *JOINTS], rows[[0, *range(12), 11]])), ROBOT))


@pytest.mark.parametrize("style", ["%.6f", "%.6e"])
def test_a_row_cut_off_in_a_number_is_refused(saved, style):
    rows = [[style % value for value in row] for row in zip(TIMES, POSES[:, 1], strict=True)]
    text = table(["time", "elbow"], rows)
    assert len(load_motion(saved(text.strip()), ROBOT)) == 12
    for kept in (1, 3, 6):
        with pytest.raises(InputError, match=":13: the file is cut off"):
            load_motion(saved(text[: text.rindex(",") + 1 + kept]), ROBOT)


@pytest.mark.parametrize("last", ["0.0", "0", "-0.5"])
def test_a_whole_last_row_with_a_short_number_and_no_line_end_is_kept(saved, last):
    rows = [[f"{row / 4:.6f}", -0.123451 + row / 100] for row in range(10)]
    text = table(["time", "shoulder"], [[time, round(value, 6)] for time, value in rows])
    text = text.replace("0000,", ",")
    assert load_motion(saved(f"{text}3.0,{last}"), ROBOT).positions[-1] == float(last)


@pytest.mark.parametrize(
    "text",
    [
        "time,elbow\n0,-1.571\n1,-1.571\n2,-1",
        "time (ms),elbow\n0,-1\n33.333,-1\n66.667,-1\n",
        "frame,elbow\n1.000,-1\n2.000,-1\n3.000,-1\n",
    ],
)
def test_what_people_type_is_neither_cut_off_nor_thousands(saved, text):
    options = {"fps": 30} if text.startswith("frame") else {}
    assert len(load_motion(saved(text), ROBOT, **options)) == 3


def test_a_quaternion_under_the_wrong_names_needs_its_order(saved):
    path = saved("time,x,y,z,qx,qy,qz,qw,elbow\n0,0,0,1,0.8,0,0,0.6,-1\n")
    with pytest.raises(InputError, match=r"w first.*`input_quaternion_order="):
        load_motion(path, ROBOT)
    for order, quat in (("wxyz", [0, 0, 0.6, 0.8]), ("xyzw", [0.8, 0, 0, 0.6])):
        root = load_motion(path, ROBOT, input_quaternion_order=order).root
        assert root[0, 3:] == pytest.approx(quat)


def test_a_logs_measurements_are_placed_at_their_own_stamps(saved):
    header = ["time", "elbow", "elbow measured", "measured time"]
    heard = [0, 0, 1, 1, 4, 5, 5, 7, 8, 8, 8, 11]
    rows = [[TIMES[at], POSES[at, 1], POSES[last, 1], TIMES[last]] for at, last in enumerate(heard)]
    run = read_motion(saved(table(header, rows)), ROBOT, ReadOptions(measured=True))
    assert run.times == pytest.approx(TIMES[np.unique(heard)])
    assert run.positions[:, 0] == pytest.approx(POSES[np.unique(heard), 1])

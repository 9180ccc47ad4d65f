import numpy as np
import pytest
from ik_robots import ARM, HUMANOID, inside_limits, largest_step, path_of, smooth_motion
from reference import example_urdf, read_table

from pose2robo_ros import Motion, load_motion, load_urdf
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv

G1_ENDS = [
    f"{side}_{end}" for side in ("left", "right") for end in ("rubber_hand", "ankle_roll_link")
]
HEADER = "time,x,y,z,qx,qy,qz,qw\n"


def round_trip(cli, folder, robot, motion, links, *options):
    def fk(source):
        files = [folder / f"{source}_{link}.csv" for link in links]
        for link, file in zip(links, files, strict=True):
            words = ("fk", folder / f"{source}.csv", "--urdf", robot.path, "--link", link)
            assert cli(*words, "-o", file).status == 0
        return files

    write_csv(motion, folder / "in.csv")
    wanted, flags = fk("in"), [word for link in links for word in ("--link", link)]
    done = cli("ik", *wanted, *flags, "--urdf", robot.path, *options, "-o", folder / "out.csv")
    assert (done.status, done.err) == (0, "")
    for before, after in zip(wanted, fk("out"), strict=True):
        assert np.abs(read_table(before)[1] - read_table(after)[1]).max() < 1e-4
    return load_motion(folder / "out.csv", robot)


@pytest.mark.parametrize("with_start", [False, True])
@pytest.mark.parametrize(
    "urdf, links",
    [
        ("panda.urdf", ["panda_hand_tcp"]),
        ("ur5_robot.urdf", ["tool0"]),
        ("so101.urdf", ["gripper_frame_link"]),
        ("g1_29dof_rev_1_0.urdf", G1_ENDS),
    ],
)
def test_fk_ik_fk_returns_the_poses(cli, tmp_path, urdf, links, with_start):
    robot = load_urdf(example_urdf(urdf))
    motion, start = smooth_motion(robot, 5, part=0.6), tmp_path / "start.yaml"
    pairs = zip(robot.joint_names, motion.positions[0], strict=True)
    start.write_text("".join(f"{name}: {value}\n" for name, value in pairs))
    solved = round_trip(cli, tmp_path, robot, motion, links, *["--start", start] * with_start)
    assert solved.joint_names == robot.joint_names
    assert inside_limits(robot, solved, 1e-6)
    assert largest_step(solved) < 0.15
    if with_start:
        assert np.allclose(solved.positions[0], motion.positions[0], atol=1e-3)


def test_a_file_for_the_root_link_moves_the_root(cli, tmp_path):
    still = smooth_motion(HUMANOID, 0, part=0.3, frames=30)
    t = still.times
    root = np.column_stack([t, 2 + 0 * t, 0.3 + 0 * t, 0 * t, 0 * t, np.sin(t), np.cos(t)])
    motion = Motion(still.joint_names, t, still.positions, root)
    solved = round_trip(cli, tmp_path, HUMANOID, motion, ["left_foot", "pelvis", "right_hand"])
    assert np.allclose(solved.root, root, atol=1e-5)


@pytest.mark.parametrize(
    "text, options",
    [
        ("time,x,y,z\n5,0.3,0.1,0.4\n6,0.3,0.1,0.35\n", ()),
        ("Path\n\nZ (mm); Time ;x;y;note\r\n400;5;0,3;0,1;a\r\n350;6;0,3;0,1;b\r\n", ()),
        (f"{HEADER}5,0.3,0.1,0.4,0,0,1,0\n6,0.3,0.1,0.35,1,0,0,0\n", ("--position-only",)),
    ],
)
def test_positions_alone(cli, tmp_path, text, options):
    (path := tmp_path / "path.csv").write_text(text)
    out = tmp_path / "out.csv"
    assert (
        cli("ik", path, "--urdf", ARM.path, "--link", "tool_link", *options, "-o", out).status == 0
    )
    reached = path_of(ARM, load_motion(out, ARM), "tool_link")[:, :3]
    assert np.allclose(reached, [[0.3, 0.1, 0.4], [0.3, 0.1, 0.35]], atol=1e-5)
    assert read_table(out)[1][:, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "text, options, status, words",
    [
        ("time,x,y,z\n0,0.3,0,0.4\n1,0,0,1.095\n", (), 1, "frame 2 (1.000 s)"),
        ("time,x,y,z\n0,0,0,1.095\n", (), 1, "out of reach by 0.10000 m"),
        ("time,x,y\n0,0,0\n", (), 2, 'no column "z"'),
        ("time,x,y,z,qx,qy,qz\n0,0,0,0,0,0,0\n", (), 2, 'no column "qw"'),
        ("time,x,y,z,roll\n0,0,0,0,0\n", (), 2, "looks like an orientation"),
        (f"{HEADER}0,0,0,0,0,0,0,0\n", (), 2, "path.csv:2: the quaternion has length 0"),
        ("time,x,y,z\n0,0.3,,0.4\n", (), 2, 'path.csv:2: column "y" is empty'),
        ("time,x,y,z\n1,0.3,0,0.4\n1,0.3,0,0.4\n", (), 2, "path.csv:3"),
        ("time,x,y,z\n0,0.3,0,0.4\n", ("--link", "hand_link"), 2, "one --link for each file"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_output(cli, tmp_path, text, options, status, words):
    (path := tmp_path / "path.csv").write_text(text)
    (out := tmp_path / "out.csv").write_text("kept")
    done = cli("ik", path, "--urdf", ARM.path, "--link", "tool_link", *options, "-o", out)
    assert done.status == status
    assert words in done.err
    assert out.read_text() == "kept"


def test_files_must_share_their_times(cli, tmp_path):
    (a := tmp_path / "a.csv").write_text("time,x,y,z\n0,0,0,0\n1,0,0,0\n")
    (b := tmp_path / "b.csv").write_text("time,x,y,z\n0,0,0,0\n2,0,0,0\n")
    links = ("--link", "left_hand", "--link", "right_hand")
    done = cli("ik", a, b, *links, "--urdf", HUMANOID.path, "-o", tmp_path / "out.csv")
    assert done.status == 2
    assert "b.csv: its times are not those of" in done.err

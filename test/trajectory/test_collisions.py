"""Collisions are refused with no option, and rough shapes are not."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from collision_judge import ARM, GOAL, START, PandaJudge
from physics_robots import clip, joint, link, robot_of, swell, urdf_of
from reference import example_urdf

from pose2robo_ros import InputError, Motion, Pose2RoboWarning, SafetyError, load_urdf
from pose2robo_ros.cli.main import main
from pose2robo_ros.control.drive.transition_planner import LIVE_CLEARANCE, TransitionPlanner
from pose2robo_ros.trajectory.collision.checker import CollisionChecker
from pose2robo_ros.trajectory.curve.trajectory import Trajectory
from pose2robo_ros.trajectory.preparation.options import SafetyOptions
from pose2robo_ros.trajectory.preparation.preparation import Preparation

# The gantry's cube touches this wall where x is 0.445, if z is under 0.15.
WALL = link("wall", shape='<box size="0.01 1 0.2"/>', at="0.5 0 0")


def gantry(*more, tool='<box size="0.1 0.1 0.1"/>'):
    return robot_of(
        link("base"),
        link("bridge"),
        link("tool", shape=tool),
        joint("x", "base", "bridge", "1 0 0", kind="prismatic"),
        joint("z", "bridge", "tool", "0 0 1", kind="prismatic"),
        *more,
    )


def among(folder, *obstacles, robot=None):
    (folder / "cell.urdf").write_text(urdf_of(*obstacles))
    return Preparation(robot or gantry(), SafetyOptions(obstacles=folder / "cell.urdf"))


def collisions(report):
    return [found for found in report.violations if found.kind == "collision"]


def line(start, goal):
    still = np.zeros((2, 1))
    return Trajectory(("x",), [0, 60], [[start], [goal]], still, still)


@pytest.fixture(scope="module")
def panda():
    return Preparation(load_urdf(example_urdf("panda.urdf")))


def test_a_collision_between_two_clear_frames_is_refused_and_cannot_be_fitted(panda):
    motion = Motion(ARM, [0, 20], [START, GOAL])
    report = panda.check(motion)
    assert not report.ok
    assert ("panda_link0", "panda_hand") in {found.links for found in collisions(report)}
    with pytest.raises(SafetyError, match="panda_link0"):
        panda.fit(motion)
    skipping = Preparation(panda.robot, SafetyOptions(skip=["collisions"]))
    assert not collisions(skipping.check(motion))


def test_check_reports_a_collision_with_none_of_the_extras(tmp_path):
    rows = np.c_[[0, 20], [START, GOAL]]
    header = ",".join(["time", *ARM])
    np.savetxt(tmp_path / "fold.csv", rows, delimiter=",", header=header, comments="")
    script = (
        "import sys; sys.modules.update(mujoco=None, trimesh=None, fcl=None, collada=None);"
        "from pose2robo_ros.cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    words = ["check", tmp_path / "fold.csv", "--urdf", example_urdf("panda.urdf"), "--json"]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, check=False)
    assert done.returncode == 1, done.stderr
    assert "collision" in {found["kind"] for found in json.loads(done.stdout)["violations"]}


def test_random_poses_of_a_panda_get_the_verdict_that_mujoco_gives(panda):
    judge = PandaJudge()
    limits = panda.limits.select(ARM)
    poses = np.random.default_rng(0).uniform(limits.lower, limits.upper, (1500, 7))
    depths = np.array([judge.depth(pose) for pose in poses])
    deep, clear = poses[depths > 0.021][:20], poses[depths == 0][:100]
    # The wrist's shapes touch at zero, and are excused there. Elsewhere they brush by up to 2 cm.
    deep = deep[np.abs(deep[:, 5:]).max(axis=1) > 0.3]
    assert len(deep) > 15
    checker = CollisionChecker(panda.robot)
    assert all(checker.contacts([[*pose, 0.02]]) for pose in deep)
    assert not any(checker.contacts([[*pose, 0.02]]) for pose in clear)


def test_an_obstacle_counts_for_a_clip_at_its_frames(tmp_path):
    x = np.linspace(0, 1, 101)
    assert not collisions(Preparation(gantry()).check(clip(x=x)))
    cell = among(tmp_path, WALL)
    (found,) = collisions(cell.check(clip(x=x)))
    assert (found.links, found.first_frame, found.last_frame) == (("tool", "wall"), 46, 56)
    assert found.value == pytest.approx(0.055, abs=0.002)
    assert not collisions(cell.check(clip(x=x), standing={"z": 0.16}))


def test_a_lead_in_goes_round_an_obstacle(tmp_path):
    cell = among(tmp_path, WALL)
    limits = cell.limits.select(["x", "z"])
    with pytest.warns(Pose2RoboWarning, match='"tool" would hit "wall"'):
        way = TransitionPlanner(cell).between(np.array([0, 0.1]), np.array([1, 0.1]), limits)
    x, z = way.sample(np.linspace(0, way.duration, 2000)).T
    assert np.abs(z[np.abs(x - 0.5) < 0.055]).min() > 0.15
    assert not collisions(cell.check_move(way))


def test_a_move_may_leave_a_contact_but_not_deepen_it(tmp_path):
    cell = among(tmp_path, WALL)
    assert not collisions(cell.check_move(line(0.46, 0.0)))
    assert collisions(cell.check_move(line(0.46, 0.48)))


@pytest.mark.parametrize("step", [0.0004, 0.007])
def test_small_steps_stop_short_of_an_obstacle_and_may_go_back(tmp_path, step):
    planner = TransitionPlanner(among(tmp_path, WALL))
    x = 0.42
    while x < 0.6 and not planner.collision(line(x, x + step), clearance=LIVE_CLEARANCE):
        x += step
    assert LIVE_CLEARANCE <= 0.445 - x + 1e-6 <= LIVE_CLEARANCE + step + 2e-6
    assert not planner.collision(line(x, x - step), clearance=LIVE_CLEARANCE)


def test_an_arm_may_stand_on_its_table_but_not_reach_into_it(tmp_path):
    table = link("table", shape='<box size="2 2 0.1"/>', at="0 0 -0.05")
    cell = among(tmp_path, table, robot=load_urdf(example_urdf("ur5_robot.urdf")))
    upright = {"shoulder_pan_joint": swell(61), "shoulder_lift_joint": -1.2}
    assert not collisions(cell.check(clip(**upright)))
    assert collisions(cell.check(clip(shoulder_lift_joint=-1.2 + 1.5 * swell(61))))


def test_a_wrong_file_of_obstacles_is_refused(tmp_path):
    for parts, message in (
        ([link("room")], "no shapes"),
        ([link("wall", shape='<mesh filename="lost.stl"/>')], "lost.stl"),
        ([link("room"), WALL, joint("door", "room", "wall")], '"door" can move'),
    ):
        with pytest.raises(InputError, match=message):
            among(tmp_path, *parts)


def test_links_between_which_a_clip_has_no_joint_are_not_held_against_it(tmp_path):
    robot = gantry(link("flag"), joint("wave", "base", "flag"))
    cell = among(tmp_path, WALL, robot=robot)
    assert not collisions(cell.check(clip(wave=swell(31)), standing={"x": 0.46}))
    assert collisions(cell.check(clip(z=0.01 * swell(31)), standing={"x": 0.46}))


def test_a_missing_mesh_is_said_by_check_and_refuses_a_robot(tmp_path, capsys):
    robot = gantry(tool='<mesh filename="lost.stl"/>')
    with pytest.raises(SafetyError, match=r'lost\.stl.*skip="collisions"'):
        Preparation(robot, on_robot=True)
    Preparation(robot, SafetyOptions(skip=["collisions"]), on_robot=True)
    (tmp_path / "robot.urdf").write_text(robot.xml)
    (tmp_path / "still.csv").write_text("time,x\n0,0\n1,0\n")
    assert main(["check", str(tmp_path / "still.csv"), "--urdf", str(tmp_path / "robot.urdf")]) == 0
    assert re.search(r"a robot would be refused: .*lost\.stl", capsys.readouterr().out)


def test_the_check_of_a_show_takes_the_srdf_and_the_obstacles(cli, tmp_path):
    robot = gantry(WALL, joint("hinge", "base", "wall"))
    pair = '<disable_collisions link1="tool" link2="wall"/>'
    (tmp_path / "robot.urdf").write_text(robot.xml)
    (tmp_path / "robot.srdf").write_text(f'<robot name="gantry">{pair}</robot>')
    (tmp_path / "cell.urdf").write_text(urdf_of(WALL))
    (tmp_path / "reach.csv").write_text("time,x\n0,0\n5,0.5\n")
    (tmp_path / "show.yaml").write_text("clips: {reach: reach.csv}")
    check = ("check", tmp_path / "show.yaml", "--urdf", tmp_path / "robot.urdf")
    refused = cli(*check)
    assert (refused.status, "with --srdf" in refused.out) == (1, True)
    check = (*check, "--srdf", tmp_path / "robot.srdf")
    assert cli(*check).status == 0
    assert cli(*check, "--obstacles", tmp_path / "cell.urdf").status == 1


def makers_pose(robot):
    """The first pose that the robot's SRDF names, or else its neutral pose."""
    files = sorted(robot.path.parent.parent.glob("srdf/*.srdf"))
    states = [ElementTree.parse(file).find("group_state") for file in files[:1]]
    named = {each.get("name"): each.get("value") for state in states for each in state or ()}
    pose = zip(robot.joint_names, robot.neutral(), strict=True)
    return np.array([float(named.get(name, neutral)) for name, neutral in pose])


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("baxter", 0.2),  # cylinders that cut into each other in the shoulder
        ("b1", 0.4),  # the same with boxes in the hip
        ("tiago", 0.2),  # an arm that overlaps its mount, but not once the torso is raised
        ("panda_collision", 0.2),  # capsules that overlap in every pose
        ("allegro_right_hand", 0.1),
        ("xarm7", 0.05),
        ("anymal", 0.2),
        ("pr2", 0.01),
        ("talos_reduced", 0.02),
    ],
)
def test_gentle_motion_about_a_makers_own_pose_is_no_collision(name, size):
    robot = load_urdf(example_urdf(f"{name}.urdf"))
    axes = [robot.axes[name] for name in robot.joint_names]
    swings = np.sin(np.linspace(0, 6.3, 40)[:, None] + 1.7 * np.arange(len(axes)))
    poses = makers_pose(robot) + size * swings * [0.05 if axis.slides else 1 for axis in axes]
    lower, upper = np.array([(axis.limits.lower, axis.limits.upper) for axis in axes]).T
    checker = CollisionChecker(robot)
    assert checker.solids
    assert not checker.unloaded
    assert checker.contacts(poses.clip(lower, upper)) == []

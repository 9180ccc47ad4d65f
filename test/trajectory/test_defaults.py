"""With no option, a harmful clip is refused and a good one passes, whoever asks."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from physics_robots import clip, joint, link, swell, two_link_arm, urdf_of
from reference import example_urdf
from safety_clips import controller_samples

import pose2robo_ros
from pose2robo_ros import InputError, Motion, SafetyError, load_limits, prepare, write_csv
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.trajectory.preparation.options import SafetyOptions
from pose2robo_ros.trajectory.preparation.preparation import Preparation

pytestmark = pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")
TOO_HEAVY = clip(shoulder=0.5 * swell(25), elbow=0.0)  # for a shoulder of 9.6 N m
STEP = clip(pan=np.repeat([0.0, 2.5], 15))


def head(limit):
    return urdf_of(
        link("base"),
        link("head"),
        f'<joint name="pan" type="revolute"><parent link="base"/><child link="head"/>'
        f'<axis xyz="0 0 1"/><limit {limit}/></joint>',
    )


def shapeless(filename):
    """A maker's URDF without its meshes, which take long to load."""
    top = ElementTree.parse(example_urdf(filename)).getroot()
    for parent in top.iter():
        parent[:] = [tag for tag in parent if tag.tag not in ("visual", "collision")]
    return top


def robot_from(top):
    return parse_urdf(ElementTree.tostring(top, "unicode"))


def gentle(robot):
    limits = load_limits(robot).select(robot.joint_names)
    home = robot.neutral()
    side = np.where(limits.upper - home >= home - limits.lower, 1, -1)
    size = np.minimum(0.3, (limits.upper - limits.lower) / 4)
    return Motion(robot.joint_names, np.arange(61) / 30, home + swell(61)[:, None] * side * size)


def kinds(report):
    return {violation.kind for violation in report.violations}


@pytest.fixture
def files(tmp_path):
    def write(urdf, motion):
        (tmp_path / "robot.urdf").write_text(urdf)
        write_csv(motion, tmp_path / "clip.csv")
        return tmp_path / "clip.csv", "--urdf", tmp_path / "robot.urdf"

    return write


def test_torque_is_checked_and_fitted_unless_it_is_skipped(cli, files, tmp_path):
    arguments = files(two_link_arm(shoulder=9.6), TOO_HEAVY)
    refused = cli("check", *arguments)
    assert refused.status == 1
    assert '"shoulder" needs' in refused.out
    skipped = cli("check", *arguments, "--skip", "torque")
    assert (skipped.status, "skipped: torque" in skipped.out) == (0, True)
    assert cli("fit", *arguments, "-o", tmp_path / "out.csv").status == 0
    assert cli("check", tmp_path / "out.csv", *arguments[1:]).status == 0


def test_the_library_gives_the_commands_verdict(cli, files):
    urdf = two_link_arm(shoulder=9.6)
    robot = parse_urdf(urdf)
    arguments = files(urdf, TOO_HEAVY)
    motion = pose2robo_ros.load_motion(arguments[0], robot)
    command = json.loads(cli("check", *arguments, "--json").out)
    assert not command["ok"]
    for limits in (robot, load_limits(robot), load_limits(robot).select(["elbow"])):
        assert pose2robo_ros.check_motion(motion, limits).to_json() == command
    assert prepare(arguments[2]).check(motion).to_json() == command
    assert pose2robo_ros.check_motion(motion, robot, skip=["torque"]).ok
    assert prepare(robot).check(pose2robo_ros.fit_motion(motion, load_limits(robot)).motion).ok


def test_insisting_on_torque_is_an_error_where_it_cannot_be_checked(cli, files):
    arguments = files(head('lower="-3" upper="3" effort="5" velocity="2"'), clip(pan=0.0))
    assert "unchecked: torque: the description gives no masses" in cli("check", *arguments).out
    outcome = cli("check", *arguments, "--torque")
    assert (outcome.status, "torque cannot be checked" in outcome.err) == (2, True)


def test_a_motor_that_is_too_weak_for_most_poses_is_still_protected():
    level_at_zero = two_link_arm(shoulder=3).replace("0 0 -0.", "0.").replace('.2"', '.2 0 0"')
    robot = parse_urdf(level_at_zero.replace('"0.4"', '"0.4 0 0"'))
    with pytest.raises(SafetyError, match=r'"shoulder" needs 11\.77.*slowing cannot cure'):
        prepare(robot).fit(clip(shoulder=0.1 * swell(31)))


def test_torque_counts_the_joints_that_the_motion_lacks_where_they_stand():
    preparation = prepare(parse_urdf(two_link_arm(shoulder=3)))
    nod = clip(shoulder=0.05 * swell(61))
    assert preparation.check(nod).ok
    assert kinds(preparation.check(nod, standing={"elbow": -1.57})) == {"torque"}


@pytest.mark.parametrize("velocity", [0, -1, 1000])
def test_an_unknown_speed_is_assumed_and_kept(velocity):
    robot = parse_urdf(head(f'lower="-3" upper="3" effort="0" velocity="{velocity}"'))
    report = prepare(robot).check(STEP)
    assert kinds(report) == {"velocity", "acceleration"}
    assert sum(line.startswith("assumed: velocity limits of 6") for line in report.lines()) == 1
    samples = controller_samples(prepare(robot).fit(STEP).trajectory)
    assert 5.5 < np.abs(np.diff(samples, axis=0)).max() * 1e3 <= 6.01
    assert np.abs(np.diff(samples, 2, axis=0)).max() * 1e6 <= 30.1
    assert prepare(robot, skip=["assumed-limits"]).check(STEP).ok


def test_the_corners_of_linear_keys_break_the_assumed_acceleration():
    robot = parse_urdf(head('lower="-3" upper="3" effort="0" velocity="3"'))
    keys = clip(pan=np.interp(np.arange(91), [0, 15, 45, 75, 90], [0, 0, 1.5, 0, 0]))
    assert kinds(prepare(robot).check(keys)) == {"acceleration"}
    assert prepare(robot, limit_scale=0.5).limits.acceleration == pytest.approx(3 / 0.2 / 2)


@pytest.mark.parametrize(
    ("filename", "makers"),
    [("panda.urdf", [15, 7.5, 10, 12.5, 15, 20, 20, 1]), ("xarm7.urdf", [20] * 7)],
)
def test_assumed_accelerations_are_within_the_makers_and_not_far_below(filename, makers):
    robot = robot_from(shapeless(filename))
    share = prepare(robot).limits.select(robot.joint_names).acceleration / makers
    assert 0.4 < share.min() <= share.max() <= 1


@pytest.mark.parametrize(("size", "makers"), [(1.9, 5.0), (3.8, 1.9)])
def test_a_larger_arm_is_assumed_to_accelerate_more_slowly(size, makers):
    """MoveIt's limit for a UR10, and KUKA's for the base of a KR 150."""
    urdf = head('lower="-3" upper="3" effort="0" velocity="2.09"')
    robot = parse_urdf(urdf.replace("<axis", f'<origin xyz="0 0 {size}"/><axis'))
    assert 0.7 * makers < prepare(robot).limits.acceleration[0] <= makers


@pytest.mark.parametrize("filename", ["g1_29dof_rev_1_0.urdf", "so101.urdf"])
def test_a_humanoid_and_a_servo_arm_reach_full_speed_in_a_fifth_of_a_second(filename):
    limits = prepare(robot_from(shapeless(filename)), skip=["balance"]).limits
    assert limits.velocity / limits.acceleration == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("ends", "is_refused"),
    [((-90, 90), True), ((0, 175.5), True), ((-6.29, 6.29), False), ((-1e16, 1e16), False)],
)
def test_position_limits_in_degrees_are_refused(ends, is_refused):
    robot = parse_urdf(head(f'lower="{ends[0]}" upper="{ends[1]}" effort="0" velocity="2"'))
    assert prepare(robot, trust_limits=True).check(clip(pan=0.0)).ok
    if is_refused:
        with pytest.raises(InputError, match='"pan" seem to be in degrees'):
            prepare(robot)
    else:
        assert prepare(robot).check(clip(pan=0.0)).ok


def spoil(top, fault):
    if fault.startswith("effort"):
        for limit in top.iter("limit"):
            limit.set("effort", fault.split()[1])
    for tag in top.iter(fault):
        tag.attrib = {key: str(1000 * float(value)) for key, value in tag.attrib.items()}


@pytest.mark.parametrize("fault", ["effort 0", "effort 1", "effort 1000", "inertia", "mass"])
@pytest.mark.parametrize("filename", ["ur5_robot.urdf", "g1_29dof_rev_1_0.urdf"])
def test_placeholders_and_absurd_inertias_refuse_no_good_clip_and_are_named(filename, fault):
    top = shapeless(filename)
    spoil(top, fault)
    robot = robot_from(top)
    report = prepare(robot, skip=["balance"]).check(gentle(robot))
    assert report.ok, report.lines()
    assert any(re.match("unchecked: .*torque", line) for line in report.lines())


def test_an_effort_from_a_limit_file_is_believed(tmp_path):
    top = shapeless("ur5_robot.urdf")
    spoil(top, "effort 1")
    robot = robot_from(top)
    entry = "{has_effort_limits: true, max_effort: 20}"
    (tmp_path / "limits.yaml").write_text(f"joint_limits: {{shoulder_lift_joint: {entry}}}")
    report = prepare(robot, limits=tmp_path / "limits.yaml").check(gentle(robot))
    assert {(each.joint, each.cause) for each in report.violations} == {
        ("shoulder_lift_joint", "static")
    }


FR3_RANGE = 'lower="-2.9" upper="2.9" effort="0" velocity="2.62" acceleration="10"'
FR3_TAG = '<position_based_velocity_limits velocity_offset="0.66" deceleration_limit="6"/>'
FR3_FILE = """pan:
  limit: {lower: -2.9, upper: 2.9, velocity: 2.62}
  position_based_velocity_limits: {velocity_offset: 0.66, deceleration_limit: 6}"""


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("source", ["urdf", "file"])
def test_an_fr3_slows_down_towards_its_end_stops(tmp_path, source, side):
    dash = clip(pan=side * (1.85 + swell(49)))
    plain = parse_urdf(head(FR3_RANGE))
    assert prepare(plain).check(dash).ok
    (tmp_path / "limits.yaml").write_text(FR3_FILE)
    if source == "urdf":
        preparation = prepare(parse_urdf(head(FR3_RANGE).replace("</joint>", f"{FR3_TAG}</joint>")))
    else:
        preparation = prepare(plain, limits=tmp_path / "limits.yaml")
    (found,) = preparation.check(dash).violations
    assert (found.kind, found.last_frame < 26) == ("end-stop speed", True)
    samples = side * controller_samples(preparation.fit(dash).trajectory)[:, 0]
    allowed = np.sqrt(2 * 6 * (2.9 - samples[:-1])) - 0.66
    assert 0.95 < (np.diff(samples) * 1e3 / allowed).max() <= 1.002
    assert kinds(preparation.check(clip(pan=side * 2.89))) == {"position"}


def test_a_base_motion_that_nothing_performs_is_refused_on_a_robot():
    robot = parse_urdf(
        urdf_of(link("cart"), link("mast"), joint("mast", "cart", "mast", at="0 0 0.5"))
    )
    drive = clip((5 * swell(91), 0, 0), mast=0.0)
    assert "by up to 5.00 m" in prepare(robot).check(drive).robot_refusals[0]
    on_robot = Preparation(robot, on_robot=True)
    for prepare_for_it in (on_robot.check, on_robot.fit):
        with pytest.raises(SafetyError, match=r"the base moves.*ignore_root"):
            prepare_for_it(drive)
    assert on_robot.check(clip((5, 0, 0), mast=0.1 * swell(91))).ok
    assert Preparation(robot, SafetyOptions(ignore_root=True), on_robot=True).check(drive).ok


@pytest.mark.parametrize("command", ["check", "fit", "play", "show", "live", "view"])
def test_every_command_takes_every_safety_option(cli, command):
    usage = cli(command, "--help").out
    for name in SafetyOptions.__dataclass_fields__:
        assert f"--{name.replace('_', '-')}" in usage


def test_a_mistaken_skip_is_named(cli, files):
    outcome = cli("check", *files(two_link_arm(), TOO_HEAVY), "--skip", "torque,colisions")
    assert (outcome.status, 'did you mean "collisions"' in outcome.err) == (2, True)

import textwrap
from math import inf

import pytest
from safety_clips import URDF

from pose2robo_ros import InputError, Pose2RoboWarning
from pose2robo_ros.formats.description.limits import load_limits
from pose2robo_ros.formats.description.urdf import parse_urdf

# The test robot's thumb takes a fifth of its leader's range.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*mimic joint .thumb.")
CONTROL = ("/**", "ros__parameters")


def of(limits, joint):
    one = limits.select([joint])
    return tuple(
        size[0] for size in (one.lower, one.upper, one.velocity, one.acceleration, one.jerk)
    )


@pytest.fixture
def load(tmp_path):
    def run(joints, nesting=(), top="", **options):
        text = f"{top}joint_limits:\n{textwrap.indent(joints, '  ')}\n"
        for key in reversed(nesting):
            text = f"{key}:\n{textwrap.indent(text, '  ')}"
        (tmp_path / "limits.yaml").write_text(text)
        return load_limits(parse_urdf(URDF), tmp_path / "limits.yaml", **options)

    return run


def test_a_mimic_joint_and_its_leader_bind_each_other(load):
    limits = load("thumb: {has_jerk_limits: true, max_jerk: 50}")
    assert of(limits, "finger") == pytest.approx((0, 0.8, 1.5, inf, 25))
    assert of(limits, "thumb") == pytest.approx((-1.5, 0.1, 3, inf, 50))


def test_the_urdf_gives_soft_limits_and_ros2_control_tags():
    text = URDF.replace(
        'velocity="2" effort="9"/>',
        'velocity="2" acceleration="7" deceleration="6" jerk="90" effort="9"/>'
        '<safety_controller soft_upper_limit="1.9" k_velocity="1"/>',
    ).replace(
        "</robot>",
        '<ros2_control><joint name="elbow"><command_interface name="position">'
        '<param name="min">-1</param><param name="max">5</param>'
        "</command_interface></joint></ros2_control></robot>",
    )
    assert of(load_limits(parse_urdf(text)), "elbow") == (-1, 1.9, 2, 6, 90)


@pytest.mark.parametrize(
    "nesting", [(), ("robot_description_planning",), CONTROL, ("ns", *CONTROL)]
)
def test_a_file_overrides_the_urdf_and_the_scale_spares_positions(load, nesting):
    entry = """elbow:
      has_position_limits: true
      min_position: !degrees -90
      max_position: 1
      has_velocity_limits: true
      max_velocity: 1.8
      has_acceleration_limits: True
      max_acceleration: 1e1
      has_deceleration_limits: true
      max_deceleration: 8
      has_jerk_limits: true
      max_jerk: 100"""
    limits = load(entry, nesting, scale=0.5)
    assert of(limits, "elbow") == pytest.approx((-1.570796, 1, 0.9, 4, 50))
    assert of(limits, "wheel") == (-inf, inf, 4, inf, inf)


def test_a_false_flag_keeps_the_urdfs_limit(load):
    flags = "has_velocity_limits: false, has_acceleration_limits: false, has_position_limits: false"
    zeros = "max_velocity: 0.0, max_acceleration: 0, min_position: 0, max_position: 0"
    limits = load(f"elbow: {{{flags}, {zeros}}}\ncamera_mount: {{}}")
    assert of(limits, "elbow") == (-2, 2, 2, inf, inf)


@pytest.mark.parametrize("nesting", [(), CONTROL])
def test_a_value_without_its_flag_is_a_limit_all_the_same(load, nesting):
    entry = "elbow: {max_position: 1, max_velocity: 1, max_acceleration: 5}"
    assert of(load(entry, nesting), "elbow") == (-2, 1, 1, 5, inf)


def test_kukas_files_load_with_their_own_name_for_the_jerk_flag(load):
    entry = "elbow: {has_acceleration_limits: true, max_acceleration: 6.6, has_jerk: false}"
    assert of(load(entry), "elbow") == (-2, 2, 2, 6.6, inf)


@pytest.mark.parametrize(
    ("joints", "top", "words"),
    [
        ("elbow: {has_velocity_limits: true, max_velocity: 0}", "", "unknown"),
        ("elbow: {}\nlift: {}", "", 'lacks "lift"'),
        ("elbow: {}", "default_velocity_scaling_factor: 0.1\n", r"limit_scale=0\.1"),
    ],
)
def test_what_is_not_used_as_written_is_said(load, joints, top, words):
    with pytest.warns(Pose2RoboWarning, match=words):
        assert of(load(joints, top=top), "elbow")[2:] == (2, inf, inf)


@pytest.mark.parametrize(
    ("joints", "words"),
    [
        ("wheel: {}\nelbw: {}", r'yaml:3: .*did you mean "elbow"'),
        ("lift: {}", 'no movable joint "lift"'),
        ("elbow: {max_jerk: 1}\nelbow.max_jerk: 2", "also given"),
        ("elbow: {max_velocty: 1}", 'did you mean "max_velocity"'),
        ("elbow: {has_jerk_limits: true}", "add max_jerk"),
        ("elbow: {has_jerk_limits: true, max_jerk: -1}", "negative"),
        ("elbow: {has_jerk_limits: true, max_jerk: fast}", "number"),
        ("elbow: {has_jerk_limits: maybe}", "true or false"),
        ("elbow: {min_position: 1, max_position: 0}", "above its highest"),
        ("- elbow", "mapping"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(load, joints, words):
    with pytest.raises(InputError, match=words):
        load(joints)


def test_another_kind_of_file_and_a_scale_above_one_are_refused(tmp_path):
    (tmp_path / "rest.yaml").write_text("elbow: 1\n")
    with pytest.raises(InputError, match='no "joint_limits"'):
        load_limits(parse_urdf(URDF), tmp_path / "rest.yaml")
    with pytest.raises(InputError, match="at most 1"):
        load_limits(parse_urdf(URDF), scale=50)


def test_pilzs_negative_deceleration_counts_by_its_size(load):
    acceleration = "has_acceleration_limits: true, max_acceleration: 3"
    deceleration = "has_deceleration_limits: true, max_deceleration: -0.5"
    assert of(load(f"elbow: {{{acceleration}, {deceleration}}}"), "elbow")[3] == 0.5


def test_the_tighter_of_a_file_and_the_urdf_holds_unless_the_file_is_trusted(load):
    entry = "elbow: {min_position: -1, max_position: 2.5, max_velocity: 3}"
    with pytest.warns(Pose2RoboWarning, match='yaml:2: the .* limit of "elbow" is looser'):
        assert of(load(entry), "elbow")[:3] == (-1, 2, 2)
    assert of(load(entry, trust_limits=True), "elbow")[:3] == (-1, 2.5, 3)
    with pytest.raises(InputError, match="lies outside the URDF's"):
        load("elbow: {min_position: 2.5, max_position: 3}")


@pytest.mark.parametrize("entry", ["max_velocity: 115", "max_velocity: 45", "max_position: 90"])
def test_a_file_in_degrees_is_refused(load, entry):
    with pytest.raises(InputError, match=r'yaml:2: .*"elbow" seems to be in degrees'):
        load(f"elbow: {{{entry}}}")


def test_a_mimic_joint_that_pins_its_leader_is_named():
    robot = parse_urdf(
        arm("", ["finger", "other"]).replace("<!--other-->", '<mimic joint="finger" offset="4"/>')
    )
    with pytest.warns(Pose2RoboWarning, match='"other" hold its leader "finger" to -2 to -2'):
        load_limits(robot)


def arm(prefixes, joints=("joint1", "joint2", "finger_joint1")):
    names = [prefix + joint for prefix in prefixes.split(" ") for joint in joints]
    parts = [
        f'<link name="{name}_link"/><joint name="{name}" type="revolute"><!--{name}-->'
        f'<parent link="base"/><child link="{name}_link"/>'
        '<limit lower="-2" upper="2" velocity="3"/></joint>'
        for name in names
    ]
    return f'<robot><link name="base"/>{"".join(parts)}</robot>'


LAYOUTS = {
    "franka": """
        joint1: {limit: {lower: -1, upper: 1, velocity: 2, effort: 80}}
        joint2:
          limit: {velocity: 1.5, acceleration: 7}""",
    "kinova": """
        joint_names:
          - $(arg prefix)joint1
          - $(arg prefix)joint2
        maximum_velocities: [2, 1.5]
        maximum_accelerations: [4, 7]""",
    "ros2_launch": """
        joint_limits:
          $(var tf_prefix)joint1: {has_velocity_limits: true, max_velocity: 2}
          $(var tf_prefix)joint2:
            has_velocity_limits: true
            max_velocity: 1.5
            has_acceleration_limits: true
            max_acceleration: 7""",
}


@pytest.mark.parametrize("prefixes", ["", "fr3_", "left_ right_"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_makers_own_file_reaches_its_joints_under_any_prefix(tmp_path, layout, prefixes):
    (tmp_path / "limits.yaml").write_text(textwrap.dedent(LAYOUTS[layout]))
    limits = load_limits(parse_urdf(arm(prefixes)), tmp_path / "limits.yaml")
    for prefix in prefixes.split(" "):
        assert of(limits, f"{prefix}joint1")[2] == 2
        assert of(limits, f"{prefix}joint2") == (-2, 2, 1.5, 7, inf)
        assert of(limits, f"{prefix}finger_joint1") == (-2, 2, 3, inf, inf)


@pytest.mark.parametrize(
    "text",
    [
        "joint_limits.arm.L.has_jerk_limits: true\njoint_limits.arm.L.max_jerk: 9",
        "joint_limits: {arm.L.has_jerk_limits: true, arm.L: {max_jerk: 9}}",
        "/**: {ros__parameters: {joint_limits.arm.L: {has_jerk_limits: true, max_jerk: 9}}}",
    ],
)
def test_dotted_keys_mean_what_nested_ones_do(tmp_path, text):
    (tmp_path / "limits.yaml").write_text(text)
    limits = load_limits(parse_urdf(arm("", ["arm.L"])), tmp_path / "limits.yaml")
    assert limits.jerk.tolist() == [9]

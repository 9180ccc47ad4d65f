from math import inf

import numpy as np
import pytest
from small_robots import JOINTS, URDF

from pose2robo_ros import InputError, Pose2RoboWarning, load_urdf
from pose2robo_ros.formats.base import xml_file
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.parts import JointLimits

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.Pose2RoboWarning")
LIMIT = '<limit lower="-2" upper="2" velocity="5" effort="9"/>'
ROBOT_TAG = '<robot name="small">'


@pytest.fixture
def load(tmp_path):
    def load(content, name="robot.urdf"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_urdf(path)

    return load


MESSY = {
    "byte-order mark": URDF.encode("utf-8-sig"),
    "utf-16 that claims utf-8": URDF.replace('"1.0"?', '"1.0" encoding="utf-8"?').encode("utf-16"),
    "crlf": URDF.replace("\n", "\r\n"),
    "licence above the declaration": "\n<!-- a licence -->\n" + URDF,
    "dashes in a comment": URDF.replace(ROBOT_TAG, ROBOT_TAG + "<!------ <joint> -- ----->"),
    "bare doctype": URDF.replace(ROBOT_TAG, "<!DOCTYPE robot>" + ROBOT_TAG),
    "spaces": URDF.replace("0 0.1 0.3", " 0\t1e-1\n +.3 ").replace('"upper"/>', '" upper "/>'),
    "long axis": URDF.replace("0 0.6 0.8", "0 3 4"),
    "other tools' tags": URDF.replace(
        "</robot>",
        '<transmission><joint name="elbow"/></transmission>'
        "<gazebo><sensor:camera/><![CDATA[<!--]]></gazebo><!-- end --></robot>",
    ),
}


@pytest.mark.parametrize("content", MESSY.values(), ids=MESSY)
def test_a_messy_urdf_reads_as_the_clean_one(load, content):
    robot, pose = load(content), [0.3, -1, 2, 0.01]
    assert robot.joint_names == JOINTS
    assert np.allclose(link_poses(robot, pose).matrices(), link_poses(load(URDF), pose).matrices())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0.1 0.3", "0 0,1 0,3", r":\d+: <origin xyz=.* decimal points"),
        ("0 0.1 0.3", "0 0.1", r"must be 3 number"),
        ("0 0.1 0.3", "0 nan 0", r"must be 3 number"),
        ("0 0.1 0.3", "0 1e300 0", r"must be finite"),
        ("0 0.1 0.3", "0 0 ${height}", r"name the file .xacro"),
        ("0 0.6 0.8", "0 0 0", r'joint "elbow": the axis is zero'),
        ('"continuous"', '"continous"', r'did you mean "continuous"'),
        (LIMIT, "", r'joint "shoulder" is revolute and has no <limit>'),
        ('lower="-2"', 'lower="3"', r'joint "shoulder": lower 3 to upper 2'),
        ('"-2" upper="2"', '"inf" upper="inf"', r'joint "shoulder": lower inf'),
        ('name="elbow"', 'name="shoulder"', r'joint "shoulder" is also defined at'),
        ('<child link="rim"/>', '<child link="rin"/>', r'no link "rin"; did you mean "rim"'),
        ('<child link="rim"/>', '<child link="fore"/>', r'link "fore" is the child of both'),
        ('<parent link="upper"/>', '<parent link="hand"/>', r"form a loop"),
        ('mimic joint="grip"', 'mimic joint="grip_mirror"', r"mimic joints .* form a loop"),
        ("</robot>", "", r"not valid XML"),
        ("</robot>", "<!-- </robot>", r"not valid XML"),
        (URDF, "<sdf/>", r"begins with <robot> and MJCF with <mujoco>, not <sdf>"),
        (URDF, "<!--\n\n-->\n<robot/>", r"robot.urdf:4: a URDF needs 1 to 4096 <link>"),
        ("</robot>", "<link/>" * 4096 + "</robot>", r"1 to 4096 <link>"),
        ("</robot>", "<a>" * 100_000, r"nested deeper than 64"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(URDF.replace(old, new))


@pytest.mark.parametrize("name", ["robot.urdf", "robot.xacro"])
@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY a "0"><!ENTITY b "&a;&a;&a;">]',
        '[<!ENTITY b SYSTEM "values.txt">]',
        '[<!ATTLIST link filler CDATA "text">]',
        'SYSTEM "robot.dtd"',
    ],
)
def test_entities_are_refused(load, doctype, name):
    text = URDF.replace(ROBOT_TAG, f"<!DOCTYPE robot {doctype}>{ROBOT_TAG}")
    with pytest.raises(InputError, match=":2: XML entities are not accepted"):
        load(text.replace("0 0.1 0.3", "0 0.1 &b;0.3"), name)


def test_the_number_of_elements_is_limited(load, monkeypatch):
    monkeypatch.setattr(xml_file, "MAX_ELEMENTS", 20)
    with pytest.raises(InputError, match="over 20 elements"):
        load(URDF)


@pytest.mark.parametrize(
    ("old", "new"), [("0.2 0 0.4", "0 0 -90"), ('-2" upper="2', '0" upper="180')]
)
def test_degrees_in_a_urdf_are_named(load, old, new):
    with pytest.warns(Pose2RoboWarning, match="looks like degrees"):
        load(URDF.replace(old, new))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ('<limit upper="1" effort="0" velocity="0"/>', JointLimits(0, 1)),
        (
            '<limit upper="1" effort="-1" velocity="-1" deceleration="-1"/>',
            JointLimits(0, 1, inf, 1),
        ),
        (
            '<limit upper="1" velocity="2" acceleration="5" deceleration="4" jerk="9"/>',
            JointLimits(0, 1, 2, 4, 9),
        ),
        (
            LIMIT + '<safety_controller soft_lower_limit="-1.5" soft_upper_limit="3"/>',
            JointLimits(-1.5, 2, 5, inf, inf, 9),
        ),
        (LIMIT + '<safety_controller k_velocity="1"/>', JointLimits(-2, 2, 5, inf, inf, 9)),
        (
            LIMIT + '<safety_controller soft_lower_limit="0" soft_upper_limit="0"/>',
            JointLimits(-2, 2, 5, inf, inf, 9),
        ),
    ],
)
def test_limits(load, tags, expected):
    assert load(URDF.replace(LIMIT, tags)).joints["shoulder"].limits == expected


def test_limits_of_zero_width_are_pointed_out(load):
    with pytest.warns(Pose2RoboWarning, match='"shoulder" have zero width'):
        load(URDF.replace(LIMIT, '<limit lower="0" upper="0" effort="0" velocity="0"/>'))


def controlled(*interfaces):
    tags = "".join(
        f'<ros2_control><joint name="shoulder"><command_interface name="{kind}">'
        f'<param name="min">\n {low} </param><param name="max">{high}</param>'
        "</command_interface></joint></ros2_control>"
        for kind, low, high in interfaces
    )
    return URDF.replace("</robot>", tags + "</robot>")


def test_ros2_control_only_tightens(load):
    robot = load(controlled(("position", -1, 9), ("velocity", -3, 4), ("effort", -50, 50)))
    assert robot.joints["shoulder"].limits == JointLimits(-1, 2, 3, inf, inf, 9)
    with pytest.warns(Pose2RoboWarning, match="ignoring min"):
        limits = load(controlled(("position", "{-2*pi}", 1))).joints["shoulder"].limits
    assert (limits.lower, limits.upper) == (-2, 1)
    with pytest.raises(InputError, match="min 3 and max 4 leave the joint no position"):
        load(controlled(("position", 3, 4)))

"""The servo's law, against MuJoCo's own <orientation> actuator and on paper."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose2robo_ros import InputError
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.servo.orientation import OrientationServo

IDENTITY, STILL = (1, 0, 0, 0), (0, 0, 0)
MOMENTS = (0.02, 0.03, 0.04)
CHARTS = {"rotvec": "expmap", "quat": "quat"}


@pytest.fixture
def mujoco():
    return pytest.importorskip("mujoco", "3.15")


def words(numbers):
    return " ".join(map(repr, np.ravel(numbers).tolist()))


def ball(mujoco, actuator):
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco><option gravity="0 0 0"/><worldbody><body>
          <joint name="ball" type="ball"/>
          <inertial pos="0 0 0" mass="1" diaginertia="{words(MOMENTS)}"/>
        </body></worldbody><actuator>{actuator}</actuator></mujoco>""")
    return model, mujoco.MjData(model)


def forked_robot(mujoco, random, actuator):
    """The same random tree as a URDF and, written on its own, as MJCF. Each arm ends in a site."""
    urdf, arms = '<link name="base"/>', []

    def limb(parent, name, kinds):
        nonlocal urdf
        opened = ""
        for index, kind in enumerate(kinds):
            link, place, turn = f"{name}{index}", random.normal(size=3) / 5, random.normal(size=3)
            axis, centre = random.normal(size=3), random.normal(size=3) / 10
            quat = np.roll(Rotation.from_euler("xyz", turn).as_quat(), 1)
            weight = f"""<inertial><origin xyz="{words(centre)}"/><mass value="1.5"/>
                <inertia ixx="0.02" iyy="0.03" izz="0.04"/></inertial>"""
            urdf += f"""<link name="{link}">{"" if kind == "fixed" else weight}</link>
                <joint name="{link}" type="{kind}"><parent link="{parent}"/><child link="{link}"/>
                <origin xyz="{words(place)}" rpy="{words(turn)}"/><axis xyz="{words(axis)}"/>
                <limit lower="-9" upper="9"/></joint>"""
            pose, parent = f'pos="{words(place)}" quat="{words(quat)}"', link
            if kind == "fixed":
                return opened + f'<site name="{link}" {pose}/>' + "</body>" * index
            opened += f"""<body {pose}>
                <joint type="{"slide" if kind == "prismatic" else "hinge"}" axis="{words(axis)}"/>
                <inertial pos="{words(centre)}" mass="1.5" diaginertia="{words(MOMENTS)}"/>"""
        return opened

    trunk = limb("base", "trunk", ["revolute"])
    arms.append(limb("trunk0", "left", ["revolute", "prismatic", "revolute", "revolute", "fixed"]))
    arms.append(limb("trunk0", "right", ["revolute", "revolute", "fixed"]))
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody>{trunk}{''.join(arms)}</body></worldbody>"
        f"<actuator>{actuator}</actuator></mujoco>"
    )
    return parse_urdf(f"<robot>{urdf}</robot>"), model, mujoco.MjData(model)


SETTINGS = {
    "kv": ('kv="2"', {"kv": 2}),
    "damping ratio": ('dampratio="0.7"', {"damping_ratio": 0.7}),
    "torque limit": ('kv="2" forcerange="0 25"', {"kv": 2, "max_torque": 25}),
    "input range": ('kv="2" ctrlrange="-0.5 1.2"', {"kv": 2, "input_range": (-0.5, 1.2)}),
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("inputs", CHARTS)
def test_a_ball_joint_gets_mujocos_torque(mujoco, inputs, setting):
    attributes, options = SETTINGS[setting]
    if "damping_ratio" in options:
        options = options | {"inertia": np.diag(MOMENTS)}
    servo = OrientationServo(kp=20, inputs=inputs, **options)
    model, data = ball(
        mujoco, f'<orientation joint="ball" kp="20" input="{CHARTS[inputs]}" {attributes}/>'
    )
    assert np.array_equal(servo.neutral, data.ctrl)
    random = np.random.default_rng(1)
    quats, spins = random.normal(size=(200, 4)), random.normal(size=(200, 3)) * 3
    targets = random.normal(size=(200, model.nu)) * 3
    targets[0] = 0
    ours = servo.read(quats, targets, spins)
    for row in range(200):
        data.qpos, data.qvel, data.ctrl = quats[row], spins[row], targets[row]
        mujoco.mj_forward(model, data)
        assert ours.torque[row] == pytest.approx(data.actuator_force, abs=1e-9)
        assert ours.position[row] == pytest.approx(data.actuator_length, abs=1e-9)
        assert ours.velocity[row] == pytest.approx(data.actuator_velocity, abs=1e-9)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("inputs", CHARTS)
def test_a_pair_of_links_gets_mujocos_joint_torques(mujoco, inputs, setting):
    attributes, options = SETTINGS[setting]
    random = np.random.default_rng(2)
    attributes += f' site="left4" refsite="right2" kp="20" input="{CHARTS[inputs]}"'
    robot, model, data = forked_robot(mujoco, random, f"<orientation {attributes}/>")
    servo = OrientationServo(kp=20, **options).between(robot, "left4", "right2")
    poses, rates = random.normal(size=(2, 100, model.nv)) * 2
    targets = random.normal(size=(100, model.nu)) * 3
    ours = servo.read(poses, targets, rates)
    for row in range(100):
        data.qpos, data.qvel, data.ctrl = poses[row], rates[row], targets[row]
        mujoco.mj_forward(model, data)
        assert ours.joint_torques[row] == pytest.approx(data.qfrc_actuator, abs=1e-9)
        assert ours.torque[row] == pytest.approx(data.actuator_force, abs=1e-9)
        assert ours.position[row] == pytest.approx(data.actuator_length, abs=1e-9)
        assert ours.velocity[row] == pytest.approx(data.actuator_velocity, abs=1e-9)


def test_the_integrator_follows_mujocos_and_stays_bounded(mujoco):
    model, data = ball(
        mujoco,
        """<general joint="ball" dyntype="integrator" gaintype="so3" biastype="so3" gainprm="20"
           biasprm="0 -20 -1" ctrlrange="-9 9" forcerange="0 8"/>""",
    )
    servo = OrientationServo(20, 1, 8, input_range=(-9, 9), integrating=True)
    random, sizes = np.random.default_rng(3), []
    for _ in range(1500):
        data.ctrl = random.normal(size=3) * 5 + (8, 3, -4)
        ours = servo.torque(data.qpos, data.ctrl, data.qvel, dt=model.opt.timestep)
        mujoco.mj_step(model, data)
        assert ours == pytest.approx(data.actuator_force, abs=1e-9)
        assert servo.setpoint == pytest.approx(data.act, abs=1e-9)
        sizes.append(np.linalg.norm(servo.setpoint))
    assert 3.1 < max(sizes) <= np.pi
    servo.reset()
    assert not servo.setpoint.any()


def converges(mujoco, law):
    """From 30 random orientations, up to 179 degrees from their random targets, in 4 s."""
    random = np.random.default_rng(4)
    body = f"""<body><joint type="ball"/>
        <inertial pos="0 0 0" mass="1" diaginertia="{words(MOMENTS)}"/></body>"""
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{body * 30}</worldbody></mujoco>")
    data, targets = mujoco.MjData(model), Rotation.from_quat(random.normal(size=(30, 4)))
    ways = random.normal(size=(30, 3))
    ways *= np.radians(np.linspace(20, 179, 30))[:, None] / np.linalg.norm(ways, axis=1)[:, None]
    quats, spins = data.qpos.reshape(30, 4), data.qvel.reshape(30, 3)
    quats[:] = np.roll((targets * Rotation.from_rotvec(ways)).as_quat(), 1, axis=1)
    for _ in range(2000):
        data.qfrc_applied = law(quats, targets, spins).ravel()
        mujoco.mj_step(model, data)
    off = (Rotation.from_quat(np.roll(quats, -1, axis=1)).inv() * targets).magnitude()
    return off.max() < 1e-4 and np.abs(spins).max() < 1e-3


def test_it_converges_from_any_orientation_and_the_parent_frame_error_does_not(mujoco):
    servo = OrientationServo(kp=3, kv=0.6)

    def parent_frame(quats, targets, spins):
        error = targets * Rotation.from_quat(np.roll(quats, -1, axis=1)).inv()
        return 3 * error.as_rotvec() - 0.6 * spins

    assert converges(mujoco, lambda q, targets, w: servo.torque(q, targets.as_rotvec(), w))
    assert not converges(mujoco, parent_frame)


def test_the_law_on_paper_with_the_error_in_the_childs_frame():
    quarter_about_z = (np.sqrt(0.5), 0, 0, np.sqrt(0.5))
    target = Rotation.from_euler("zx", [np.pi / 2, 0.1]).as_rotvec()  # 0.1 about the parent's X
    torque = OrientationServo(kp=20, kv=2).torque(quarter_about_z, target, (0, 0, 1))
    assert torque == pytest.approx((0, -2, -2))


@pytest.mark.parametrize("scale", [1, -1, 7.5, -1e-200, 1e200])
def test_a_quaternion_means_the_same_at_any_scale_or_sign(scale):
    target = np.array([np.cos(0.4), 0, np.sin(0.4), 0]) * scale
    assert OrientationServo(kp=10).torque(IDENTITY, target, STILL) == pytest.approx((0, 8, 0))


def test_the_limit_keeps_the_direction_and_batches_have_gains_of_their_own():
    servo = OrientationServo(kp=[10, 100], max_torque=[50, 5])
    torques = servo.torque(IDENTITY, np.tile((0.3, 0.4, 0), (7, 1, 1)), STILL)
    assert torques.shape == (7, 2, 3)
    assert torques == pytest.approx(np.tile((3, 4, 0), (7, 2, 1)))
    assert not servo.torque(IDENTITY, servo.neutral, STILL).any()


def test_each_input_has_a_name_and_a_range():
    assert OrientationServo().input_names == ("rx", "ry", "rz")
    assert OrientationServo(inputs="quat").input_names == ("qw", "qx", "qy", "qz")
    servo = OrientationServo(input_range=((-1, 0, 0), (0.1, 0.2, 0.3)))
    assert servo.torque(IDENTITY, (-2, 2, 0.25), STILL) == pytest.approx((-1, 0.2, 0.25))


@pytest.mark.parametrize(
    ("options", "call", "message"),
    [
        ({"kv": 1, "damping_ratio": 1}, {}, "not both"),
        ({"damping_ratio": 1}, {}, "give inertia="),
        ({"damping_ratio": 1, "inertia": 0}, {}, "above 0"),
        ({"inertia": 1}, {}, "damping_ratio"),
        ({"kp": -1}, {}, "kp must be"),
        ({"max_torque": np.nan}, {}, "max_torque must be"),
        ({"inputs": "euler"}, {}, '"rotvec", "quat"'),
        ({"inputs": "quat"}, {}, "must have 4 numbers"),
        ({"input_range": (1, -1)}, {}, "low <= high"),
        ({"input_range": ([0] * 4, 1)}, {}, "for 4 inputs"),
        ({"inputs": "quat", "integrating": True}, {}, "only a rotation vector"),
        ({"integrating": True}, {"target": IDENTITY, "dt": 0.1}, "must have 3 numbers"),
        ({"integrating": True}, {}, "give dt"),
        ({}, {"target": (1, 2)}, "3 or 4"),
        ({}, {"target": (0, np.nan, 0)}, "finite"),
        ({}, {"quat_wxyz": (0, 0, 0, 0)}, "no orientation"),
        ({}, {"target": np.zeros((2, 3)), "angular_velocity": np.zeros((5, 3))}, "batch shapes"),
    ],
)
def test_bad_arguments_are_named(options, call, message):
    good = {"quat_wxyz": IDENTITY, "target": STILL, "angular_velocity": STILL}
    with pytest.raises(InputError, match=message):
        OrientationServo(**options).torque(**good | call)

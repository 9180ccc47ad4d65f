"""One robot with two bodies: the stand-in, and the real ros2_control on mock hardware.

`pytest_plugins = ["ros_harness", "ros_robots"]` brings two fixtures, each a function that starts
a robot in the test's namespace from a `Setup`:

- `start_robot` runs the test twice, on the stand-in and on ros2_control;
- `start_real_robot` runs it on ros2_control alone.

A test on ros2_control skips unless a sourced ROS installation has it. PYTEST_DONT_REWRITE
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import yaml
from ros_harness import seconds, wait_for

from pose2robo_ros.formats.description.urdf import load_urdf


@dataclass
class Setup:
    """Controllers map names to joints; a gripper has one joint. `urdf` is in the test's folder."""

    urdf: str
    trajectory: dict = field(default_factory=dict)
    forward: dict = field(default_factory=dict)
    gripper: dict = field(default_factory=dict)
    parallel_gripper: dict = field(default_factory=dict)
    inactive: tuple = ()
    start: dict = field(default_factory=dict)
    rate: int = 100
    lag: float = 0.0
    zero_velocities: bool = False
    from_desired: bool = False
    path_tolerance: float = 0.0
    speed: float = 1.0
    integrates: bool = False  # allow_integration_in_goal_trajectories


# The hardware and settings that a brake must be gentle on, as arguments of Setup.
HARDWARE = {
    "zero_velocities": {"zero_velocities": True},
    "lag": {"lag": 0.04},
    "lag_from_desired": {"lag": 0.04, "from_desired": True},
}


# The settings with which a controller can be stopped smoothly under speed scaling.
SCALABLE = {"from_desired": True, "integrates": True}
SCALINGS = {
    f"{rate}_hz_at_{percent}": {"rate": rate, "speed": percent / 100, **SCALABLE}
    for rate in (100, 500)
    for percent in (100, 50, 20)
}


class RunningRobot:
    """`process` is the robot's. Each trajectory controller's state is recorded from the start."""

    def __init__(self, ros, setup, process):
        from control_msgs.msg import JointTrajectoryControllerState

        self.ros = ros
        self.setup = setup
        self.process = process
        # Raw, since unpacking every message as it comes would load the machine that is measured.
        self._recorded = {
            name: ros.listen(JointTrajectoryControllerState, f"{name}/controller_state", raw=True)
            for name in setup.trajectory
        }

    def wait_until_running(self):
        from sensor_msgs.msg import JointState

        heard = self.ros.overhear(JointState, "joint_states")
        self.process.wait_for(heard.__len__, "joint states")
        for name, messages in self._recorded.items():
            if name not in self.setup.inactive:
                self.process.wait_for(messages.__len__, f"the state of {name}")
                if self.setup.speed != 1:
                    self.scale(name, self.setup.speed)

    def states(self, name, since=0):
        """The controller's states from this index on; `count(name)` is the next index."""
        from control_msgs.msg import JointTrajectoryControllerState
        from rclpy.serialization import deserialize_message

        messages = self._recorded[name][since:]
        return [deserialize_message(each, JointTrajectoryControllerState) for each in messages]

    def count(self, name):
        return len(self._recorded[name])

    def latest(self, name):
        return self.states(name, -1)[0]

    def reference(self, name, since=0):
        """Stamps (n,) and the controller's reference (n, joints)."""
        states = self.states(name, since)
        stamps = np.array([seconds(state.header.stamp) for state in states])
        return stamps, np.array([state.reference.positions for state in states])

    def output(self, name, since=0):
        """The same of what it wrote to the hardware; its reference, if that was no position."""
        states = self.states(name, since)
        stamps = np.array([seconds(state.header.stamp) for state in states])
        is_written = not self.setup.lag
        points = [state.output if is_written else state.reference for state in states]
        return stamps, np.array([point.positions for point in points])

    def positions(self):
        """The next joint state, by name."""
        from sensor_msgs.msg import JointState

        state = self.ros.next_message(JointState, "joint_states")
        return dict(zip(state.name, state.position, strict=True))

    def scale(self, name, factor):
        from control_msgs.msg import SpeedScalingFactor

        topic = f"{name}/speed_scaling_input"
        publisher = self.ros.publisher(SpeedScalingFactor, topic, latched=True)

        def taken():
            publisher.publish(SpeedScalingFactor(factor=float(factor)))
            return self.latest(name).speed_scaling_factor == factor

        wait_for(taken, "the speed scaling")

    def switch(self, activate=(), deactivate=()):
        from controller_manager_msgs.srv import SwitchController

        request = SwitchController.Request(
            activate_controllers=list(activate),
            deactivate_controllers=list(deactivate),
            strictness=SwitchController.Request.STRICT,
        )
        request.timeout.sec = 10
        assert self.manage(SwitchController, "switch_controller", request).ok

    def manage(self, kind, service, request):
        return self.ros.request(kind, f"controller_manager/{service}", request)


def accelerations(stamps, positions):
    """Second differences (n - 2, joints), over the real steps, at no more than about 100 Hz."""
    every = max(round(0.01 / np.median(np.diff(stamps))), 1)
    kept = [0]
    for index in range(every, len(stamps), every):
        if stamps[index] - stamps[kept[-1]] > 0.005:  # a loop that is late hurries its next cycle
            kept.append(index)
    steps = np.diff(stamps[kept])[:, None]
    velocities = np.diff(positions[kept], axis=0) / steps
    return np.diff(velocities, axis=0) / ((steps[1:] + steps[:-1]) / 2)


def start_standin(ros, setup, *more):
    """`more` are further options of `pose2robo standin`."""
    pytest.importorskip("control_msgs")
    (ros.folder / "standin_start.yaml").write_text(yaml.safe_dump(setup.start))
    words = ["--urdf", setup.urdf, "--rate", setup.rate, *more]
    for flag, controllers in (
        ("--controller", setup.trajectory),
        ("--forward-controller", setup.forward),
        ("--gripper", {name: [joint] for name, joint in setup.gripper.items()}),
        ("--parallel-gripper", {name: [joint] for name, joint in setup.parallel_gripper.items()}),
    ):
        for name, joints in controllers.items():
            words += [flag, f"{name}={','.join(joints)}"]
    for name in setup.inactive:
        words += ["--inactive", name]
    for wanted, option in (
        (setup.start, ["--start", "standin_start.yaml"]),
        (setup.lag, ["--lag", setup.lag]),
        (setup.zero_velocities, ["--velocities", "zero"]),
        (setup.from_desired, ["--interpolate-from-desired-state"]),
        (setup.integrates, ["--allow-integration"]),
        (setup.path_tolerance, ["--path-tolerance", setup.path_tolerance]),
    ):
        if wanted:
            words += option
    robot = RunningRobot(ros, setup, ros.start("standin", *words))
    robot.wait_until_running()
    return robot


def installed_program(package, name):
    """A package's executable in the sourced ROS installation. Skips the test without it."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (path := Path(prefix, "lib", package, name)).is_file():
            return path
    return pytest.skip(f"no sourced ROS installation has {package}")


def start_ros2_control(ros, setup):
    program = installed_program("controller_manager", "ros2_control_node")
    from controller_manager_msgs.srv import ConfigureController, LoadController
    from std_msgs.msg import String

    controllers = _controllers(setup)
    file = ros.folder / "controllers.yaml"
    manager = {"update_rate": setup.rate}
    for name, (kind, _) in controllers.items():
        manager[name] = {"type": kind, "params_file": [str(file)]}
    parameters = {"controller_manager": manager}
    parameters |= {name: values for name, (_, values) in controllers.items()}
    nodes = {
        f"{ros.namespace}/{name}": {"ros__parameters": values}
        for name, values in parameters.items()
    }
    file.write_text(yaml.safe_dump(nodes))

    process = ros.run(program, "--ros-args", "--params-file", file, "-r", f"__ns:={ros.namespace}")
    robot = RunningRobot(ros, setup, process)
    process.wait_for(lambda: ros.node.count_subscribers(f"{ros.namespace}/robot_description"))
    description = ros.publisher(String, "robot_description", latched=True)
    description.publish(String(data=_description(ros.folder / setup.urdf, setup)))
    for name in controllers:
        for kind, service in (
            (LoadController, "load_controller"),
            (ConfigureController, "configure_controller"),
        ):
            assert robot.manage(kind, service, kind.Request(name=name)).ok, process.err
    robot.switch(activate=[name for name in controllers if name not in setup.inactive])
    robot.wait_until_running()
    return robot


def _controllers(setup):
    """Each controller's type and parameters."""
    found = {
        "joint_state_broadcaster": (
            "joint_state_broadcaster/JointStateBroadcaster",
            {"use_local_topics": False},
        )
    }
    for name, joints in setup.trajectory.items():
        values = {
            "joints": list(joints),
            "command_interfaces": ["position"],
            "state_interfaces": ["position", "velocity"],
            "interpolate_from_desired_state": setup.from_desired,
            "allow_integration_in_goal_trajectories": setup.integrates,
        }
        if setup.path_tolerance:
            values["constraints"] = {name: {"trajectory": setup.path_tolerance} for name in joints}
        if setup.lag:
            # Mock hardware has no lag. It does integrate a velocity, and a proportional loop
            # around that trails its reference by 1 / gain.
            values["command_interfaces"] = ["velocity"]
            values["gains"] = {
                name: {"p": 1 / setup.lag, "ff_velocity_scale": 0.0} for name in joints
            }
        found[name] = ("joint_trajectory_controller/JointTrajectoryController", values)
    for name, joints in setup.forward.items():
        values = {"joints": list(joints), "interface_name": "position"}
        found[name] = ("forward_command_controller/ForwardCommandController", values)
    for name, joint in setup.gripper.items():
        found[name] = ("position_controllers/GripperActionController", {"joint": joint})
    for name, joint in setup.parallel_gripper.items():
        kind = "parallel_gripper_action_controller/GripperActionController"
        found[name] = (kind, {"joint": joint})
    return found


def _description(urdf, setup):
    """The URDF, which must have no hardware of its own, with mock hardware for every joint."""
    robot = load_urdf(urdf)
    start = dict(zip(robot.joint_names, robot.neutral().tolist(), strict=True)) | setup.start
    joints = "".join(
        f'<joint name="{name}">'
        '<command_interface name="position"/><command_interface name="velocity"/>'
        f'<state_interface name="position"><param name="initial_value">{start[name]}</param>'
        '</state_interface><state_interface name="velocity"><param name="initial_value">0</param>'
        "</state_interface></joint>"
        for name in robot.joint_names
    )
    derives_velocities = str(not setup.zero_velocities).lower()
    hardware = (
        '<ros2_control name="mock" type="system"><hardware>'
        "<plugin>mock_components/GenericSystem</plugin>"
        f'<param name="calculate_dynamics">{derives_velocities}</param>'
        f"</hardware>{joints}</ros2_control>"
    )
    before, end, after = robot.xml.rpartition("</robot>")
    return before + hardware + end + after


@pytest.fixture(params=[start_standin, start_ros2_control], ids=["standin", "ros2_control"])
def start_robot(request, ros):
    return lambda setup: request.param(ros, setup)


@pytest.fixture
def start_real_robot(ros):
    return lambda setup: start_ros2_control(ros, setup)

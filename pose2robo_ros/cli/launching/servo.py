"""What the orientation servo's launch file starts when it is given no controller."""

from __future__ import annotations

from collections.abc import Mapping

from ...api.load import load_motion
from ...formats.description.limits import load_limits
from ...model.resources import demo_clip, demo_urdf
from ...model.robot.model import Robot
from ...model.servo.groups import choose_group
from .values import robot_of

_NATURAL_FREQUENCY = 12.0  # rad/s: slow enough for the delays of a loop between Python processes
# On a busy machine, the servo goes limp before the delay can make it swing.
_DEFAULTS = {"namespace": "standin", "gravity": "true", "rate": "125", "stale_after": "0.05"}
_SHARED = ("urdf", "xacro", "limits", "namespace", "use_sim_time")


def standin_commands(values: Mapping[str, str], private: str) -> dict[str, dict[str, str]]:
    """Return each command to start, with its options.

    `private` is a namespace that no real controller is in.
    """
    values = {**values, **{name: values[name] or value for name, value in _DEFAULTS.items()}}
    if not values["urdf"]:
        values["urdf"] = str(demo_urdf("humanoid"))
        values["motion"] = values["motion"] or str(demo_clip("humanoid"))
        values["group"] = values["group"] or "left_shoulder"
    robot = robot_of(values)
    group = choose_group(robot, values["group"].replace(",", " ").split()).joint_names
    efforts = f"{private}/efforts={','.join(group)}"

    shared = {name: values.get(name, "") for name in _SHARED}
    if len(robot.joint_names) > len(group):
        shared["controller"] = f"{private}/controller"
    standin = {"physics": "true", "effort_controller": efforts, "rate": values["rate"]}
    commands = {
        "standin": shared | standin,
        "orientation-servo": {**values, **_gains(robot, group, values), "controller": efforts},
    }
    if values["motion"]:
        play = shared | {"motion": values["motion"], "loop": "true"}
        if set(load_motion(values["motion"], robot).joint_names) <= set(group):
            # With nothing to send, the player previews, and must keep off the robot's topic.
            play |= {"controller": "", "namespace": f"{values['namespace']}/pose2robo"}
        else:
            play["ignore"] = " ".join(group)
        commands["play"] = play
    return commands


def _gains(robot: Robot, group: tuple[str, ...], values: Mapping[str, str]) -> dict[str, str]:
    """Return the servo's gains. By default they damp the group's lightest rotor critically."""
    from ...analysis.sim.servos import ServoedRobot

    rotors = ServoedRobot(robot, load_limits(robot, values["limits"] or None)).rotors
    inertia = min(float(rotors[robot.joint_names.index(name)]) for name in group)
    gains = {"kp": values["kp"] or f"{inertia * _NATURAL_FREQUENCY**2:.3g}"}
    if not values["kv"] and not values["damping_ratio"]:
        gains["kv"] = f"{2 * (float(gains['kp']) * inertia) ** 0.5:.3g}"
    return gains

"""The orders in which simulators list a robot's bodies and joints."""

from __future__ import annotations

from .model import Robot

ORDERS = ("urdf", "depth-first", "breadth-first")


def base_link(robot: Robot) -> str:
    """Find the link that the root pose places: the root, or the child of a floating base."""
    joint = robot.floating_base
    return joint.child if joint else robot.root


def body_order(robot: Robot, order: str) -> tuple[str, ...]:
    """List the base and each link below a movable joint. Links fixed to them are merged in.

    Siblings keep the URDF's order depth-first, as in MuJoCo. Breadth-first they go by their
    joints' names, as in Isaac Sim.
    """
    base = base_link(robot)
    if order != "breadth-first":
        children = [joint.child for joint in robot.joints.values()]
        links = children if order == "urdf" else robot.link_names[1:]
        return (base, *(link for link in links if link != base and _moves(robot, link)))
    bodies = [base]
    for body in bodies:
        below = [joint for link in robot.merged_links(body) for joint in robot.joints_below[link]]
        below.sort(key=lambda joint: joint.name)
        bodies += [joint.child for joint in below if joint.kind != "fixed"]
    return tuple(bodies)


def joint_order(robot: Robot, order: str, mimics: bool = True) -> tuple[str, ...]:
    """List `robot.axes` but a floating base's; without `mimics`, only the commanded ones."""
    joints = [robot.joint_above[link] for link in body_order(robot, order)[1:]]
    names = [axis.name for joint in joints for axis in robot.axes_of[joint.name]]
    return tuple(name for name in names if mimics or name in robot.joint_names)


def _moves(robot: Robot, link: str) -> bool:
    return robot.joint_above[link].kind != "fixed"

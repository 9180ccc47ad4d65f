"""Write the demo robots to urdf/, and their acceleration and jerk limits to config/."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from primitive_robot import ORIGIN, Drive, Point, PrimitiveRobot, Solid, ball, box, bulk, pill, rod

from pose2robo_ros.formats.base.atomic import replacing


def motor(radius: float, length: float, at: Point) -> list[Solid]:
    """A housing across a hinge, with a coloured cap and a hub on each side."""
    return [
        bulk(rod("y", radius, length, at, "graphite")),
        rod("y", radius * 0.78, length + radius * 0.16, at, "teal"),
        rod("y", radius * 0.3, length + radius * 0.26, at, "shell"),
    ]


def arm() -> PrimitiveRobot:
    """At zero the upper arm stands upright and the forearm points along +X."""
    # Its clip is brisker than what would be assumed for an unknown arm.
    robot = PrimitiveRobot("demo_arm", states_acceleration=True)
    base = [
        bulk(rod("z", 0.115, 0.018, (0, 0, 0.009), "graphite")),
        bulk(rod("z", 0.082, 0.072, (0, 0, 0.054), "shell")),
        rod("z", 0.084, 0.01, (0, 0, 0.086), "teal"),
        *(
            rod("z", 0.007, 0.008, (x, y, 0.02), "steel")
            for x in (-0.07, 0.07)
            for y in (-0.07, 0.07)
        ),
    ]
    shoulder = [
        rod("z", 0.076, 0.016, (0, 0, 0.008), "graphite"),
        bulk(rod("z", 0.064, 0.085, (0, 0, 0.0575), "shell")),
        *motor(0.066, 0.15, (0, 0, 0.11)),
    ]
    upper_arm = [
        bulk(rod("z", 0.043, 0.26, (0, 0, 0.17), "shell")),
        rod("z", 0.049, 0.05, (0, 0, 0.065), "shell"),
        rod("z", 0.0445, 0.012, (0, 0, 0.235), "teal"),
        *motor(0.054, 0.122, (0, 0, 0.32)),
    ]
    elbow = [
        *pill("x", 0.042, 0.14, (0.03, 0, 0), "shell")[::2],
        rod("x", 0.0435, 0.012, (0.095, 0, 0), "graphite"),
    ]
    forearm = [
        bulk(rod("x", 0.033, 0.17, (0.085, 0, 0), "shell")),
        rod("x", 0.0345, 0.01, (0.03, 0, 0), "teal"),
        *motor(0.039, 0.088, (0.2, 0, 0)),
    ]
    wrist = [bulk(rod("x", 0.029, 0.05, (0.045, 0, 0), "shell"))]
    hand = [
        rod("x", 0.032, 0.012, (0.006, 0, 0), "steel"),
        bulk(box((0.036, 0.08, 0.044), (0.03, 0, 0), "graphite")),
        *(rod("x", 0.022, 0.036, (0.03, y, 0), "graphite") for y in (-0.04, 0.04)),
        box((0.006, 0.104, 0.016), (0.049, 0, 0), "steel"),
        box((0.008, 0.04, 0.046), (0.03, 0, 0), "glow"),
    ]
    strong, medium, light = Drive(80, 2.5, 12, 3000), Drive(45, 3, 15, 4000), Drive(14, 4, 25, 6000)
    robot.link("base_link", 3.0, base)
    parent = "base_link"
    for joint, link, mass, solids, at, axis, span, drive in (
        ("shoulder_pan", "shoulder_link", 2.6, shoulder, (0, 0, 0.09), "z", (-3, 3), strong),
        ("shoulder_lift", "upper_arm_link", 2.0, upper_arm, (0, 0, 0.11), "y", (-1.6, 1.6), strong),
        ("elbow", "elbow_link", 0.8, elbow, (0, 0, 0.32), "y", (-2.6, 1.1), medium),
        ("forearm_roll", "forearm_link", 0.9, forearm, (0.1, 0, 0), "x", (-3, 3), light),
        ("wrist_pitch", "wrist_link", 0.25, wrist, (0.2, 0, 0), "y", (-1.9, 1.9), light),
        ("wrist_roll", "hand_link", 0.4, hand, (0.07, 0, 0), "x", (-3.1, 3.1), light),
    ):
        robot.link(link, mass, solids)
        robot.joint(joint, parent, link, at, axis, span, drive)
        parent = link
    grip = Drive(40, 0.2, 2, 400)
    for joint, side, way, axis in (
        ("gripper", "left", 1, "y"),
        ("gripper_mimic", "right", -1, "-y"),
    ):
        finger = [
            box((0.018, 0.018, 0.026), (0.009, way * 0.011, 0), "shell"),
            bulk(box((0.056, 0.009, 0.02), (0.04, way * 0.0085, 0), "teal")),
            box((0.03, 0.003, 0.017), (0.051, way * 0.0025, 0), "graphite"),
        ]
        link, leader = f"{side}_finger_link", "gripper" if way < 0 else ""
        robot.link(link, 0.04, finger)
        robot.joint(
            joint, parent, link, (0.052, 0, 0), axis, (0, 0.035), grip, slides=True, mimics=leader
        )
    robot.link("tool_link")
    robot.fix("tool_mount", parent, "tool_link", (0.105, 0, 0))
    return robot


def gimbal(
    robot: PrimitiveRobot,
    name: str,
    parent: str,
    child: str,
    at: Point,
    spans: dict[str, tuple[float, float]],
    drive: Drive,
) -> None:
    """Hinges through one point, in the order of `spans`."""
    for index, (turn, span) in enumerate(spans.items(), 1):
        link = child if index == len(spans) else f"{name}_{turn}_link"
        if link != child:
            robot.link(link, 0.06)
        axis = {"roll": "x", "pitch": "y", "yaw": "z"}[turn]
        robot.joint(f"{name}_{turn}", parent, link, at, axis, span, drive)
        parent, at = link, ORIGIN


def add_leg(robot: PrimitiveRobot, side: str, way: int) -> None:
    thigh = [ball(0.031, ORIGIN, "graphite"), *pill("z", 0.03, 0.048, (0, 0, -0.064), "shell")]
    shin = [*motor(0.024, 0.052, ORIGIN), *pill("z", 0.026, 0.054, (0, 0, -0.066), "shell")]
    shin.append(rod("z", 0.027, 0.008, (0, 0, -0.086), "teal"))
    foot = [
        ball(0.02, ORIGIN, "graphite"),
        bulk(box((0.07, 0.06, 0.008), (0.015, 0, -0.031), "graphite")),
        box((0.07, 0.056, 0.016), (0.015, 0, -0.019), "shell"),
        *(bulk(rod("z", 0.03, 0.008, (x, 0, -0.031), "graphite")) for x in (-0.02, 0.05)),
        rod("z", 0.028, 0.016, (-0.02, 0, -0.019), "shell"),
        rod("z", 0.0285, 0.017, (0.05, 0, -0.0185), "teal"),
    ]
    drive = Drive(14, 6, 60, 12000)
    hip = {"pitch": (-2, 0.8), "roll": (-0.5 * way, 1.0 * way), "yaw": (-0.9, 0.9)}
    robot.link(f"{side}_thigh", 0.42, thigh)
    gimbal(robot, f"{side}_hip", "pelvis", f"{side}_thigh", (0, way * 0.05, 0), hip, drive)
    robot.link(f"{side}_shin", 0.36, shin)
    robot.joint(
        f"{side}_knee", f"{side}_thigh", f"{side}_shin", (0, 0, -0.13), "y", (-0.05, 2.2), drive
    )
    ankle = {"pitch": (-1.1, 0.8), "roll": (-0.6, 0.6)}
    robot.link(f"{side}_foot", 0.16, foot)
    gimbal(robot, f"{side}_ankle", f"{side}_shin", f"{side}_foot", (0, 0, -0.13), ankle, drive)


def add_arm(robot: PrimitiveRobot, side: str, way: int) -> None:
    upper = [ball(0.029, ORIGIN, "teal"), *pill("z", 0.02, 0.04, (0, 0, -0.05), "shell")]
    forearm = [*motor(0.018, 0.038, ORIGIN), *pill("z", 0.019, 0.034, (0, 0, -0.047), "shell")]
    forearm.append(rod("z", 0.01, 0.02, (0, 0, -0.085), "steel"))
    hand = [
        bulk(rod("y", 0.019, 0.018, (0, 0, -0.016), "graphite")),
        *(rod("z", 0.005, 0.024, (x, 0, -0.037), "graphite") for x in (-0.011, 0, 0.011)),
        rod("x", 0.005, 0.018, (0.022, 0, -0.014), "graphite"),
    ]
    drive = Drive(4, 7, 70, 8000)
    shoulder = {"pitch": (-3.1, 1.2), "roll": (-0.3 * way, 2.6 * way), "yaw": (-1.8, 1.8)}
    upper_arm, at = f"{side}_upper_arm", (0, way * 0.108, 0.118)
    robot.link(upper_arm, 0.16, upper)
    gimbal(robot, f"{side}_shoulder", "torso", upper_arm, at, shoulder, drive)
    robot.link(f"{side}_forearm", 0.12, forearm)
    robot.joint(
        f"{side}_elbow", upper_arm, f"{side}_forearm", (0, 0, -0.1), "y", (-2.2, 0.05), drive
    )
    robot.link(f"{side}_hand", 0.04, hand)
    robot.fix(f"{side}_wrist", f"{side}_forearm", f"{side}_hand", (0, 0, -0.09))


def humanoid() -> PrimitiveRobot:
    """At zero it stands straight and faces +X, with its soles 0.295 m below the pelvis."""
    robot = PrimitiveRobot("demo_humanoid")
    pelvis = [
        *pill("y", 0.036, 0.056, (0, 0, 0.018), "shell"),
        rod("z", 0.03, 0.03, (0, 0, 0.052), "graphite"),
    ]
    torso = [
        bulk(rod("z", 0.04, 0.05, (0, 0, 0.035), "graphite")),
        rod("z", 0.042, 0.006, (0, 0, 0.022), "teal"),
        bulk(ball(0.06, (0, 0, 0.088), "shell")),
        *pill("y", 0.046, 0.07, (0, 0, 0.112), "shell"),
        rod("y", 0.018, 0.19, (0, 0, 0.118), "graphite"),
        rod("x", 0.021, 0.02, (0.051, 0, 0.096), "graphite"),
        rod("x", 0.014, 0.02, (0.053, 0, 0.096), "glow"),
        box((0.03, 0.07, 0.075), (-0.054, 0, 0.1), "graphite"),
        rod("z", 0.015, 0.03, (0, 0, 0.163), "steel"),
    ]
    head = [
        ball(0.019, ORIGIN, "graphite"),
        *pill("y", 0.052, 0.036, (0, 0, 0.06), "shell"),
        *pill("y", 0.036, 0.04, (0.023, 0, 0.06), "graphite"),
        *(ball(0.011, (0.0515, y, 0.064), "glow") for y in (-0.021, 0.021)),
        rod("y", 0.021, 0.146, (0, 0, 0.06), "teal"),
        rod("z", 0.002, 0.034, (0, 0, 0.125), "steel"),
        ball(0.007, (0, 0, 0.144), "teal"),
    ]
    robot.link("pelvis", 0.6, pelvis)
    for side, way in (("left", 1), ("right", -1)):
        add_leg(robot, side, way)
    robot.link("torso", 1.5, torso)
    robot.joint("waist", "pelvis", "torso", (0, 0, 0.05), "z", (-1.2, 1.2), Drive(8, 5, 50, 5000))
    for side, way in (("left", 1), ("right", -1)):
        add_arm(robot, side, way)
    neck = {"yaw": (-1.3, 1.3), "pitch": (-0.6, 0.6), "roll": (-0.5, 0.5)}
    robot.link("head", 0.4, head)
    gimbal(robot, "neck", "torso", "head", (0, 0, 0.182), neck, Drive(2, 6, 60, 8000))
    return robot


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    project = Path(__file__).resolve().parent.parent
    parser.add_argument("--into", type=Path, default=project, help="holds urdf/ and config/")
    folder = parser.parse_args().into
    for robot in (arm(), humanoid()):
        files = {
            folder / "urdf" / f"{robot.name}.urdf": robot.urdf(),
            folder / "config" / f"{robot.name}_limits.yaml": robot.limits(),
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()

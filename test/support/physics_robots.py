"""Small robots whose physics can be worked out on paper, and clips for them."""

import numpy as np

from pose2robo_ros import Motion
from pose2robo_ros.formats.description.urdf import parse_urdf

G = 9.81


def link(name, mass=0, centre="0 0 0", shape="", at="0 0 0", inertia=1e-6):
    inertial = f"""<inertial><origin xyz="{centre}"/><mass value="{mass}"/>
        <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}"/></inertial>"""
    collision = f'<collision><origin xyz="{at}"/><geometry>{shape}</geometry></collision>'
    return f'<link name="{name}">{inertial if mass else ""}{collision if shape else ""}</link>'


def joint(name, parent, child, axis="0 1 0", at="0 0 0", kind="revolute", effort=100, more=""):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{at}"/><axis xyz="{axis}"/>{more}
        <limit lower="-3" upper="3" effort="{effort}" velocity="20"/></joint>"""


def urdf_of(*parts):
    return f'<robot name="paper">{"".join(parts)}</robot>'


def robot_of(*parts):
    return parse_urdf(urdf_of(*parts))


def two_link_arm(shoulder=100, elbow=100):
    """Hangs straight down at zero. Both links are 0.4 m; 2 kg mid-way, then 1 kg at the tip."""
    return urdf_of(
        link("base"),
        link("upper", 2, "0 0 -0.2"),
        link("fore", 1, "0 0 -0.4"),
        joint("shoulder", "base", "upper", effort=shoulder),
        joint("elbow", "upper", "fore", at="0 0 -0.4", effort=elbow),
    )


def biped(knee=400):
    """20 kg at the hips, on weightless legs of two 0.4 m links, 0.2 m apart.

    Each sole is 0.2 m long and 0.1 m wide, and 0.03 m under its ankle.
    """
    parts = [link("pelvis", 20, inertia=0.2)]
    sole = '<box size="0.2 0.1 0.02"/>'
    for side, y in (("left", 0.1), ("right", -0.1)):
        hip, thigh, shin, ankle, foot = (
            f"{side}_{part}" for part in ("hip_link", "thigh", "shin", "ankle_link", "foot")
        )
        parts += [link(name, 1e-6, inertia=1e-9) for name in (hip, thigh, shin, ankle)]
        parts += [
            link(foot, 1e-6, "0 0 0", sole, "0 0 -0.02", 1e-9),
            joint(f"{side}_hip_roll", "pelvis", hip, "1 0 0", f"0 {y} 0", effort=400),
            joint(f"{side}_hip", hip, thigh, effort=400),
            joint(f"{side}_knee", thigh, shin, at="0 0 -0.4", effort=knee),
            joint(f"{side}_ankle", shin, ankle, at="0 0 -0.4", effort=400),
            joint(f"{side}_ankle_roll", ankle, foot, "1 0 0", effort=400),
        ]
    return urdf_of(*parts)


def clip(root=None, fps=30, **joints):
    """Frames count from 1. Values broadcast; `root` is (x, y, z) of an upright root."""
    columns = np.broadcast_arrays(*map(np.atleast_1d, [*joints.values(), *(root or ())]))
    table = np.stack(columns, axis=1).astype(float)
    frames = np.arange(1.0, len(table) + 1)
    upright = np.tile((0, 0, 0, 1), (len(table), 1))
    poses = np.hstack([table[:, len(joints) :], upright]) if root else None
    return Motion(tuple(joints), (frames - 1) / fps, table[:, : len(joints)], poses, frames)


def squat(bend, lift=0.0):
    """The biped with its feet under its hips, and `lift` above the floor."""
    height = 0.03 + 0.8 * np.cos(bend) + lift
    return clip((0, 0, height), **both_legs(hip=-bend, knee=2 * bend, ankle=-bend))


def both_legs(**angles):
    return {f"{side}_{name}": angles[name] for side in ("left", "right") for name in angles}


def swell(frames=181):
    """From 0 to 1 and back, at rest at both ends."""
    return np.sin(np.linspace(0, np.pi, frames)) ** 2


def span(flags):
    """The first and last frame numbers where this is true."""
    return tuple(np.flatnonzero(flags)[[0, -1]] + 1)


def spans(report, kind):
    faults = [fault for fault in report.violations if fault.kind == kind]
    return {fault.joint or fault.links: (fault.first_frame, fault.last_frame) for fault in faults}

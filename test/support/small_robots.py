"""A small robot with every common kind of joint, and a motion of it with known derivatives."""

import numpy as np
from scipy.spatial.transform import Rotation

from pose2robo_ros.model.motion import Motion

_MASS = """<inertial><origin xyz="0.05 0.02 0.1"/><mass value="{}"/>
    <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>"""
_LINKS = ("base", "upper", "fore", "hand", "finger_a", "finger_b", "rim")
URDF = f"""<?xml version="1.0"?>
<robot name="small">
  {"".join(f'<link name="{n}">{_MASS.format(1 + i)}</link>' for i, n in enumerate(_LINKS))}
  <joint name="shoulder" type="revolute"><parent link="base"/><child link="upper"/>
    <origin xyz="0 0.1 0.3" rpy="0.2 0 0.4"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" velocity="5" effort="9"/></joint>
  <joint name="elbow" type="revolute"><parent link="upper"/><child link="fore"/>
    <origin xyz="0.3 0 0" rpy="0 0.5 0"/><axis xyz="0 0.6 0.8"/>
    <limit lower="-2.5" upper="-0.1" velocity="5" effort="9"/></joint>
  <joint name="wheel" type="continuous"><parent link="base"/><child link="rim"/>
    <origin xyz="0 -0.2 0"/><axis xyz="0 1 0"/><limit velocity="8" effort="9"/></joint>
  <joint name="wrist" type="fixed"><parent link="fore"/><child link="hand"/>
    <origin xyz="0.25 0 0.02" rpy="1 0 0"/></joint>
  <joint name="grip" type="prismatic"><parent link="hand"/><child link="finger_a"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="0.04" velocity="0.2" effort="9"/></joint>
  <joint name="grip_mirror" type="prismatic"><parent link="hand"/><child link="finger_b"/>
    <axis xyz="0 1 0"/><limit lower="-0.04" upper="0.01" velocity="0.2" effort="9"/>
    <mimic joint="grip" multiplier="-1" offset="0.005"/></joint>
</robot>
"""
JOINTS = ("shoulder", "elbow", "wheel", "grip")
_MIDDLES, _SIZES = np.array([0.2, -1.3, 0.0, 0.02]), np.array([1.0, 0.8, 4.0, 0.015])
_PACES = np.array([2.1, 1.3, 0.9, 3.0])


def positions_at(times):
    return _MIDDLES + _SIZES * np.cos(np.outer(times, _PACES))


def velocities_at(times):
    return -_SIZES * _PACES * np.sin(np.outer(times, _PACES))


def root_at(times):
    """It turns more than once round."""
    turn = Rotation.from_euler("xz", np.column_stack([0.3 * np.sin(times), 2.5 * times]))
    return np.column_stack([0.5 * times, np.sin(times), 0.8 + 0 * times, turn.as_quat()])


def small_motion(seconds=3.0, fps=30.0, root=False):
    times = np.arange(round(seconds * fps) + 1) / fps
    return Motion(JOINTS, times, positions_at(times), root_at(times) if root else None)

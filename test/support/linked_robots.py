"""Robots with closed linkages, and their kinematics in closed form."""

import numpy as np
from reference import PROJECT, read_table
from rigs import euler, matrix, random_rotation
from scipy.spatial.transform import Rotation

from pose2robo_ros.model.rig import BoneFrames, Rig

FOUR_BAR = PROJECT / "test" / "cases" / "four_bar"
JAW_URDF = FOUR_BAR / "fourbar.urdf"
JAW_MJCF = FOUR_BAR / "fourbar.xml"


def jaw_truth():
    header, table = read_table(FOUR_BAR / "fourbar_truth.csv")
    return dict(zip(header, table.T, strict=True))


def chain_rig(bones):
    """A chain of bones that point anywhere, from each name's head and motion (frames, 4, 4)."""
    random = np.random.default_rng(0)
    rests = np.array([matrix(random_rotation(random), head) for head, _ in bones.values()])
    poses = np.stack([motion for _, motion in bones.values()], axis=1) @ rests
    rig = Rig(tuple(bones), tuple(range(-1, len(bones) - 1)), rests[:, :3])
    world = np.tile(np.eye(3, 4), (len(poses), 1, 1))
    single = poses[..., :3, :].astype(np.float32).astype(float)  # as Blender's numbers are
    return rig, BoneFrames(np.arange(1.0, len(poses) + 1), world, single)


def about(point, axis, angles):
    turned = matrix(Rotation.from_rotvec(np.outer(angles, axis)).as_matrix(), point)
    return turned @ matrix(None, -np.array(point))


def jaw_rig(jaw, neck=None):
    """The four-bar as an animator rigs it, with no bone for the motor or the rod."""
    skull = about((0, 0, 0.1), (0, 0, 1), 0 * np.array(jaw) if neck is None else neck)
    hinge = (0.06, 0, 0.13)
    return chain_rig(
        {
            "base": ((0, 0, 0), np.tile(np.eye(4), (len(jaw), 1, 1))),
            "skull": ((0, 0, 0.1), skull),
            "jaw": (hinge, skull @ about(hinge, (0, 1, 0), jaw)),
        }
    )


class Stewart:
    """A head on six cranks and rods. As CAD exporters do, it hangs the head from the last rod."""

    MOTORS = tuple(f"motor_{leg}" for leg in range(6))
    HOME = np.array([0.0, 0.0, 0.1])
    CRANK = 0.04

    def __init__(self):
        legs = [(euler(0, 0, 120 * pair), side) for pair in range(3) for side in (-1, 1)]
        self.pivots = np.array([turn @ [0.06, 0.01 * side, 0] for turn, side in legs])
        self.cranks = np.array([turn @ [0, side, 0] for turn, side in legs])
        self.anchors = np.array([turn @ [0.04, 0.015 * side, 0] for turn, side in legs])
        self.rods = self.HOME + self.anchors - self.pivots - self.CRANK * self.cranks

    def mjcf(self):
        def text(vector):
            return " ".join(map(repr, vector.tolist()))

        ball = '<geom size="0.003" contype="0" conaffinity="0"/>'
        sites = "".join(
            f'<site name="anchor_{leg}" pos="{text(self.anchors[leg] - self.anchors[5])}"/>'
            for leg in range(5)
        )
        top = f'<body name="plate" pos="{text(self.rods[5])}"><joint name="top" type="ball"/>'
        top += f'{sites}<site name="head" pos="{text(-self.anchors[5])}"/>'
        top += '<geom size="0.02" pos="0 0.01 0.03" mass="0.3" contype="0" conaffinity="0"/></body>'
        legs = ""
        for leg, (pivot, crank) in enumerate(zip(self.pivots, self.cranks, strict=True)):
            end = top if leg == 5 else f'<site name="end_{leg}" pos="{text(self.rods[leg])}"/>'
            legs += f"""<body name="crank_{leg}" pos="{text(pivot)}">{ball}
              <joint name="motor_{leg}" axis="{text(np.cross(crank, [0, 0, 1]))}" range="-80 80"/>
              <body name="rod_{leg}" pos="{text(self.CRANK * crank)}">{ball}
                <joint name="ball_{leg}" type="ball"/>{end}</body></body>"""
        loops = "".join(f'<connect site1="end_{leg}" site2="anchor_{leg}"/>' for leg in range(5))
        motors = "".join(f'<position joint="{name}" forcerange="-2 2"/>' for name in self.MOTORS)
        return f"""<mujoco><worldbody><body name="base">{legs}</body></worldbody>
          <equality>{loops}</equality><actuator>{motors}</actuator></mujoco>"""

    def head_path(self, frames=30, size=1.0):
        """Poses (frames, 4, 4) that move in all six axes."""
        waves = size * np.sin(np.outer(np.arange(frames), [0.11, 0.13, 0.17, 0.19, 0.07, 0.15]))
        rotations = Rotation.from_rotvec(0.2 * waves[:, 3:]).as_matrix()
        return matrix(rotations, self.HOME + 0.01 * waves[:, :3])

    def motors(self, head):
        """The cranks' angles (frames, 6), by the law of cosines."""
        anchors = self.anchors @ head[:, :3, :3].swapaxes(1, 2) + head[:, None, :3, 3]
        reach = anchors - self.pivots
        along = (reach * self.cranks).sum(axis=2)
        squares = (reach**2).sum(axis=2) + self.CRANK**2 - (self.rods**2).sum(axis=1)
        cosine = squares / (2 * self.CRANK * np.hypot(along, reach[..., 2]))
        return np.arctan2(reach[..., 2], along) - np.arccos(cosine)

    def rig(self, head):
        still = np.tile(np.eye(4), (len(head), 1, 1))
        moved = head @ matrix(None, -self.HOME)
        return chain_rig({"base": ((0, 0, 0), still), "head": (self.HOME, moved)})

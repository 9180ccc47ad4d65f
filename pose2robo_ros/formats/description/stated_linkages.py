"""Add the linkages that a mapping states to a URDF's text.

The result is again a URDF, so that `pose2robo urdf` can save it for RViz and for Blender.
"""

from __future__ import annotations

import numpy as np

from ...model.errors import InputError, suggest
from ...model.geometry.rotations import unit
from ...model.geometry.transforms import invert
from ...model.mapping import Differential, StatedLinkages, StatedLoop
from ...model.robot.mechanics import WELD_LEVER, Coupling, Loop
from ...model.robot.tree import Tree
from .urdf_mechanics import TAG
from .xml_text import coupling_element, element, loop_element


def text_with_linkages(tree: Tree, stated: StatedLinkages) -> str:
    """Return `tree.xml` with the stated loops, motors and differentials. Raises InputError.

    Stating the same again changes nothing.
    """
    added: list[str] = []
    inside: list[str] = []
    new_motors = set()
    for loop in stated.loops:
        inside += map(loop_element, _point_pairs(tree, loop))
    for differential in stated.differentials:
        tree.check_joint_names(differential.joints, differential.place)
        for motor, ratios in zip(differential.motors, differential.ratios, strict=True):
            if motor not in tree.joints:
                added += _motor(tree, differential, motor, ratios)
                new_motors.add(motor)
            pairs = zip(differential.joints, ratios, strict=True)
            terms = tuple((joint, (0.0, ratio)) for joint, ratio in pairs)
            inside.append(coupling_element(Coupling(motor, terms)))
        inside += [element("passive", joint=joint) for joint in differential.joints]
    tree.check_joint_names([name for name in stated.driven if name not in new_motors], stated.place)
    inside += [element("driven", joint=name) for name in stated.driven]
    block = element(TAG, inside)
    if block in tree.xml:
        return tree.xml
    before, end, after = tree.xml.rpartition("</robot")
    return "\n".join([before.rstrip(), *added, block, end + after])


def _point_pairs(tree: Tree, loop: StatedLoop) -> list[Loop]:
    """Express a ball joint as one pair of points, a hinge as two and a weld as three."""
    root_from_link = []
    for link in (loop.link1, loop.link2):
        if link not in tree.links:
            hint = suggest(link, tree.links)
            raise InputError(f'{loop.place}: {tree.source} has no link "{link}"; {hint}')
        joint = tree.joint_above.get(link)
        root_from_link.append(tree.root_from_joint(joint) if joint else np.eye(4))
    second_from_first = invert(root_from_link[1]) @ root_from_link[0]
    first = np.array(loop.xyz1)
    second = (second_from_first @ [*first, 1.0])[:3] if loop.xyz2 is None else np.array(loop.xyz2)
    levers = [np.zeros(3)]
    if loop.weld:
        levers += list(WELD_LEVER * np.eye(3)[:2])
    elif loop.axis is not None:
        levers.append(WELD_LEVER * unit(loop.axis))
    return [
        Loop(
            loop.name or f"{loop.link1} to {loop.link2}",
            loop.link1,
            tuple(first + lever),
            loop.link2,
            tuple(second + second_from_first[:3, :3] @ lever),
        )
        for lever in levers
    ]


def _motor(
    tree: Tree, differential: Differential, name: str, ratios: tuple[float, ...]
) -> list[str]:
    """Write a link and a joint for a motor that the URDF lacks.

    Its velocity and effort limits are the largest that keep the differential's joints in theirs.
    """
    joints = [tree.axes[joint] for joint in differential.joints]
    matrix = np.abs(differential.ratios)
    inverse = np.abs(np.linalg.inv(differential.ratios))
    velocity = min([joint.limits.velocity for joint in joints] / inverse.sum(axis=1))
    effort = min([joint.limits.effort for joint in joints] / matrix.sum(axis=0))
    ends = [
        sorted([ratio * joint.limits.lower, ratio * joint.limits.upper])
        for joint, ratio in zip(joints, ratios, strict=True)
        if ratio
    ]
    lower, upper = np.sum(ends, axis=0)
    is_bounded = np.isfinite(upper - lower)
    limit = element(
        "limit",
        lower=lower if is_bounded else None,
        upper=upper if is_bounded else None,
        velocity=np.nan_to_num(velocity, posinf=0.0),  # a URDF writes 0 for an unknown limit
        effort=np.nan_to_num(effort, posinf=0.0),
    )
    link = f"{name}_rotor"
    parts = [element("parent", link=joints[0].joint.parent), element("child", link=link), limit]
    kind = "revolute" if is_bounded else "continuous"
    return [element("link", name=link), element("joint", parts, name=name, type=kind)]

"""The actuators, equalities and contact exclusions of a compiled MuJoCo model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.transforms import invert, transform
from ...model.robot.mechanics import WELD_LEVER, Coupling, Loop
from .mjcf_links import BALL, WORLD, JointExtras, Links, placement
from .urdf_mechanics import TAG
from .xml_text import coupling_element, element, loop_element

# The values of MuJoCo's mjtEq, mjtObj, mjtTrn and mjtWrap.
_CONNECT, _WELD, _JOINT_EQUALITY, _TENDON_EQUALITY = range(4)
_SITE = 6
_ON_JOINT = (0, 1)
_ON_TENDON = 3
_WRAP_JOINT = 1
_MAX_BACKLASH = 0.1  # rad: a fixed tendon that is limited to less stands for a gear train
_AT_REST = 1e-9  # rad or m


class Mechanism:
    """Works out which joints have motors, how strong those are, and what ties joints together."""

    def __init__(self, model: Any, data: Any, links: Links) -> None:
        self._model = model
        self._data = data
        self._links = links
        self._efforts: dict[int, float] = {}
        for actuator in range(len(model.actuator_trntype)):
            for joint, gear in self._driven_by(actuator):
                effort = abs(gear) * self._max_force(actuator)
                self._efforts[joint] = self._efforts.get(joint, 0.0) + effort
        self._loops: list[Loop] = []
        self._couplings: list[Coupling] = []
        self._mimics: dict[int, tuple[int, float, float]] = {}
        for equality in np.flatnonzero(model.eq_active0).tolist():
            if model.eq_type[equality] in (_CONNECT, _WELD):
                self._add_loop(equality)
            elif model.eq_type[equality] == _JOINT_EQUALITY:
                self._add_joint_equality(equality)
            elif model.eq_type[equality] == _TENDON_EQUALITY:
                self._add_tendon_equality(equality)
        for tendon in np.flatnonzero(model.tendon_limited).tolist():
            self._add_tight_tendon(tendon)

    def _driven_by(self, actuator: int) -> list[tuple[int, float]]:
        """List the joints that an actuator pushes, each with its gear ratio."""
        model = self._model
        target = int(model.actuator_trnid[actuator, 0])
        gear = float(model.actuator_gear[actuator, 0])
        if model.actuator_trntype[actuator] in _ON_JOINT:
            return [(target, gear)]
        if model.actuator_trntype[actuator] == _ON_TENDON:
            return [(joint, gear * share) for joint, share in self._tendon_joints(target)]
        return []

    def _tendon_joints(self, tendon: int) -> list[tuple[int, float]]:
        """List a fixed tendon's joints and coefficients. A spatial tendon has none."""
        model = self._model
        first = model.tendon_adr[tendon]
        return [
            (int(model.wrap_objid[wrap]), float(model.wrap_prm[wrap]))
            for wrap in range(first, first + model.tendon_num[tendon])
            if model.wrap_type[wrap] == _WRAP_JOINT
        ]

    def _max_force(self, actuator: int) -> float:
        model = self._model
        force = np.inf
        if model.actuator_forcelimited[actuator]:
            force = _size(model.actuator_forcerange[actuator])
        # A <motor> has a fixed gain and no bias, so that its control range bounds its force.
        kinds = (model.actuator_gaintype, model.actuator_biastype, model.actuator_dyntype)
        if model.actuator_ctrllimited[actuator] and not any(kind[actuator] for kind in kinds):
            gain = abs(model.actuator_gainprm[actuator, 0])
            force = min(force, gain * _size(model.actuator_ctrlrange[actuator]))
        return force

    def joint_extras(self, joint: int) -> JointExtras:
        """Give a joint's effort limit and its <mimic>, if it has them."""
        effort = self._own_effort(joint)
        # One motor often pulls a joint and its mimic, whose load counts on the leader.
        for follower, (leader, multiplier, _) in self._mimics.items():
            if leader == joint and follower in self._efforts:
                effort += abs(multiplier) * self._own_effort(follower)
        mimic = []
        if joint in self._mimics:
            leader, multiplier, offset = self._mimics[joint]
            name = self._name(leader)
            mimic = [element("mimic", joint=name, multiplier=multiplier, offset=offset)]
        return JointExtras(effort if np.isfinite(effort) else 0.0, mimic)

    def _own_effort(self, joint: int) -> float:
        effort = self._efforts.get(joint, np.inf)
        if self._model.jnt_actfrclimited[joint]:
            return min(effort, _size(self._model.jnt_actfrcrange[joint]))
        return effort

    def _name(self, joint: int) -> str:
        return self._links.axes_of[joint][0]

    def _reference(self, joint: int) -> float:
        return float(self._model.qpos0[self._model.jnt_qposadr[joint]])

    def _add_loop(self, equality: int) -> None:
        model = self._model
        ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
        values = model.eq_data[equality]
        if model.eq_objtype[equality] == _SITE:
            frames = [placement(model.site_pos[site], model.site_quat[site]) for site in ends]
            name = model.site(ends[0]).name.removesuffix("_1")
            ends = model.site_bodyid[ends].tolist()
        else:
            name = " to ".join(model.body(body).name for body in ends)
            if model.eq_type[equality] == _CONNECT:
                frames = [transform(np.eye(3), values[:3]), transform(np.eye(3), values[3:6])]
            else:  # a weld's anchor is in the second body, and its relative pose in the first
                frames = [placement(values[3:6], values[6:10]), transform(np.eye(3), values[:3])]
        located = [self._on_robot(body, frame) for body, frame in zip(ends, frames, strict=True)]
        if located[0] is None or located[1] is None:
            return  # it ties the robot to the scene, such as to a mocap target or a harness
        (link1, frame1), (link2, frame2) = located[0], located[1]
        points = [(0.0, 0.0, 0.0, 1.0)]
        if model.eq_type[equality] == _WELD:
            points += [(WELD_LEVER, 0.0, 0.0, 1.0), (0.0, WELD_LEVER, 0.0, 1.0)]
        name = model.equality(equality).name or name
        for point in points:
            self._loops.append(
                Loop(name, link1, tuple(frame1[:3] @ point), link2, tuple(frame2[:3] @ point))
            )

    def _on_robot(self, body: int, body_from_frame: Array) -> tuple[str, Array] | None:
        """Express a frame in one of the robot's links. A fixed root stands for the world."""
        links = self._links
        if body in links.link_of:
            return links.link_of[body], body_from_frame
        is_static = self._model.body_weldid[body] == WORLD
        is_mocap = self._model.body_mocapid[self._model.body_rootid[body]] >= 0
        if not is_static or is_mocap or self._model.body_jntnum[links.root]:
            return None
        world_from_root, world_from_body = (
            placement(self._data.xpos[each], self._data.xquat[each]) for each in (links.root, body)
        )
        root_from_frame = invert(world_from_root) @ world_from_body @ body_from_frame
        return links.link_of[links.root], root_from_frame

    def _add_joint_equality(self, equality: int) -> None:
        """Add `first - ref = polynomial(second - ref)`, as a mimic joint where it is linear."""
        model = self._model
        first = int(model.eq_obj1id[equality])
        second = int(model.eq_obj2id[equality])
        if first not in self._links.axes_of or second not in (-1, *self._links.axes_of):
            return
        coefficients = model.eq_data[equality, :5]
        if second < 0:  # a locked joint, which mimics any other with the multiplier 0
            offset = self._reference(first) + coefficients[0]
            locked = model.eq_obj1id[model.eq_type == _JOINT_EQUALITY]
            others = [joint for joint in self._links.axes_of if joint not in locked]
            if others:
                self._mimics[first] = (others[0], 0.0, offset)
            return
        shifted = Polynomial(coefficients)(Polynomial([-self._reference(second), 1.0]))
        self._tie(first, second, (shifted + self._reference(first)).trim().coef)

    def _tie(self, first: int, second: int, coefficients: Array) -> None:
        """Make `first` a polynomial of `second`. A joint with a motor leads one without."""
        if len(coefficients) <= 2:
            offset, multiplier = np.append(coefficients, 0.0)[:2]
            first_leads = first in self._efforts and second not in self._efforts
            if multiplier and (first_leads or first in self._mimics):
                first, second = second, first
                offset, multiplier = -offset / multiplier, 1 / multiplier
            if first not in self._mimics and self._final_leader(second) != first:
                self._mimics[first] = (second, multiplier, offset)
                return
            coefficients = np.array([offset, multiplier])
        terms = ((self._name(second), tuple(coefficients)),)
        self._couplings.append(Coupling(self._name(first), terms))

    def _final_leader(self, joint: int) -> int:
        while joint in self._mimics:
            joint = self._mimics[joint][0]
        return joint

    def _add_tendon_equality(self, equality: int) -> None:
        """Add a linear equality of fixed tendons, which is how MJCF writes a differential."""
        model = self._model
        constant, slope, *higher = model.eq_data[equality, :5]
        tendons = [(model.eq_obj1id[equality], 1.0), (model.eq_obj2id[equality], -slope)]
        weights: dict[int, float] = {}  # the sum of weight * (position - ref) is `constant`
        for tendon, factor in tendons:
            if tendon < 0:
                continue
            if any(higher) or not self._tendon_joints(tendon):
                raise InputError(
                    f'{self._links.source}: the equality of tendon "{model.tendon(tendon).name}" '
                    "is not linear in joints, so the joints that it ties cannot be computed; "
                    "model it with bodies and <connect>, or with a <joint> equality"
                )
            for joint, share in self._tendon_joints(tendon):
                weights[joint] = weights.get(joint, 0.0) + factor * share
        constant += sum(weight * self._reference(joint) for joint, weight in weights.items())
        self._add_sum(weights, constant)

    def _add_tight_tendon(self, tendon: int) -> None:
        """Add a fixed tendon that ties motors to a passive joint by a range of next to nothing.

        That is how MJCF writes a differential with backlash, such as ToddlerBot's waist.
        """
        weights = dict(self._tendon_joints(tendon))
        lower, upper = self._model.tendon_range[tendon]
        has_motor = {joint in self._efforts for joint in weights}
        if upper - lower <= _MAX_BACKLASH and has_motor == {True, False}:
            self._add_sum(weights, float(lower + upper) / 2)

    def _add_sum(self, weights: dict[int, float], constant: float) -> None:
        """Add the coupling that the weighted sum of these joints' positions is a constant."""
        weights = {joint: weight for joint, weight in weights.items() if weight}
        if not weights or not weights.keys() <= self._links.axes_of.keys():
            return
        first = next(iter(weights))
        own = weights.pop(first)
        terms = [(self._name(joint), (0.0, -weight / own)) for joint, weight in weights.items()]
        offset = (self._name(first), (constant / own,))
        self._couplings.append(Coupling(self._name(first), (*terms, offset)))

    def element(self) -> str:
        """Write the <pose2robo> element."""
        parts = [*map(loop_element, self._loops), *map(coupling_element, self._couplings)]
        if parts:
            for joint, names in self._links.axes_of.items():
                if joint in self._efforts:
                    parts += [element("driven", joint=name) for name in names]
                elif self._rests_on_a_spring_or_stop(joint):
                    parts.append(element("sprung", joint=names[0]))
                if len(names) == 1 and self._reference(joint):
                    parts.append(element("drawn", joint=names[0], position=self._reference(joint)))
        parts += [element("disable_collisions", link1=a, link2=b) for a, b in self._exclusions()]
        return element(TAG, parts)

    def _rests_on_a_spring_or_stop(self, joint: int) -> bool:
        """Tell whether a joint is compliant: a leaf spring, or a finger's coupler on its stop."""
        model = self._model
        if model.jnt_type[joint] == BALL:
            return False
        rests = list(model.jnt_range[joint]) if model.jnt_limited[joint] else []
        if model.jnt_stiffness[joint] > 0:
            rests.append(model.qpos_spring[model.jnt_qposadr[joint]])
        return any(abs(rest - self._reference(joint)) < _AT_REST for rest in rests)

    def _exclusions(self) -> Iterator[tuple[str, str]]:
        """List the <exclude> pairs, and each body with its parent, as MuJoCo skips those too."""
        link_of = self._links.link_of
        pairs = [divmod(int(pair), 1 << 16) for pair in self._model.exclude_signature]
        pairs += [(int(self._model.body_parentid[body]), body) for body in link_of if body]
        for first, second in dict.fromkeys(pairs):
            if first in link_of and second in link_of:
                yield link_of[first], link_of[second]


def _size(bounds: Array) -> float:
    """Reduce a range of force to one limit: the weaker direction's, unless that has no force."""
    weaker, stronger = sorted(np.abs(bounds).tolist())
    return float(weaker or stronger)

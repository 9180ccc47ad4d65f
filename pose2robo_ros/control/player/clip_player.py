"""Play one clip on a robot: lead in, pause, resume and loop. The drive does the sending."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...trajectory.safety.moves import straight_move
from ..drive.controls import Controls, RequestedState
from ..drive.drive import Drive, Phase
from ..drive.plan import Plan, Route, make_plan
from .clip import Clip, Pose
from .glide import glide_root
from .states import PlayerState


class Player:
    """Call `step` about 100 times a second, until `state` is final.

    `clip_time` is the robot's place on the clip's curve, and `passes` how often it reached the end.
    """

    def __init__(
        self,
        clip: Clip,
        drive: Drive,
        controls: Controls,
        route: Route = straight_move,
        loop: bool = False,
    ) -> None:
        self._clip = clip
        self.drive = drive
        self._controls = controls
        self._loop = loop
        self._route = route
        self.state = PlayerState.WAITING
        self.clip_time = 0.0
        self.passes = 0
        self._plan: Plan | None = None  # while the drive has it
        self._last_plan: Plan | None = None
        self._root: Array | None = None
        self._root_before_lead_in: Array | None = None
        in_clip = clip.poses.motion.joint_names
        driven = drive.limits.joint_names
        self._names = (*in_clip, *(name for name in driven if name not in in_clip))
        self._columns = [self._names.index(name) for name in driven]

    @property
    def fault(self) -> str:
        fault = self.drive.fault
        if fault is None:
            return ""
        plan = self._last_plan
        if fault.time is None or plan is None:
            return fault.message()
        if fault.time < plan.lead_in:
            return fault.message("in the lead-in")
        return fault.message(f"at frame {self._clip.pose(plan.clip_time(fault.time)).frame:.10g}")

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.clip_time / max(float(self._clip.curve.times[-1]), 1e-9)

    def time_in_clip(self, now: float) -> float | None:
        """The time of the clip's curve that the robot is told to be at; None in a lead-in."""
        plan = self._last_plan
        place = self.drive.path_time_at(now)
        if plan is None or place < plan.lead_in:
            return None
        return plan.clip_time(place)

    def step(self) -> None:
        if self._controls.wish is not RequestedState.PLAY:
            self.drive.brake()
        self.drive.step()
        if self._plan is not None:
            self._follow(self._plan)
        if self._plan is None and not self.state.is_final:
            self._start_when_ready()

    def pose(self, now: float) -> Pose:
        """What the robot is told to show. Joints that nothing drives show the clip."""
        pose = self._clip.pose(self.clip_time)
        positions = np.zeros(len(self._names))
        positions[: len(pose.positions)] = pose.positions
        positions[self._columns] = self.drive.commanded(now)
        self._move_root(pose.root)
        return replace(pose, joint_names=self._names, positions=positions, root=self._root)

    def _follow(self, plan: Plan) -> None:
        drive = self.drive
        self.clip_time = plan.clip_time(drive.path_time)
        if drive.phase is Phase.DRIVING:
            self.state = (
                PlayerState.LEAD_IN if drive.path_time < plan.lead_in else PlayerState.PLAYING
            )
        elif drive.phase is not Phase.IDLE:
            self.state = PlayerState.BRAKING
        else:
            self._plan = None
            if drive.arrived:
                self._arrive()

    def _arrive(self) -> None:
        self.passes += 1
        if not self._loop:
            self.state = PlayerState.DONE
            return
        self._root = self._clip.pose(self.clip_time).root
        self.clip_time = 0.0

    def _start_when_ready(self) -> None:
        wish = self._controls.wish
        if self.drive.fault or wish is not RequestedState.PLAY:
            self.state = PlayerState.FAILED if self.drive.fault else PlayerState(wish.value)
            return
        self.state = PlayerState.WAITING
        position = self.drive.await_start_pose()
        if position is not None:
            self._start(position)

    def _start(self, position: Array) -> None:
        limits = self.drive.limits
        try:
            plan = make_plan(self._clip.curve, self.clip_time, limits, position, self._route)
        except SafetyError as error:
            self.drive.fail(str(error))
            return
        # Planning takes a while, in which the user may have changed their mind.
        if self._controls.wish is RequestedState.PLAY and self.drive.start(plan.trajectory):
            self._plan = self._last_plan = plan
            self._root_before_lead_in = self._root
            self.state = PlayerState.LEAD_IN

    def _move_root(self, in_clip: Array | None) -> None:
        """The root is only shown. During a lead-in it glides to where the clip has it."""
        before = self._root_before_lead_in
        if self.state is PlayerState.LEAD_IN and before is not None and in_clip is not None:
            assert self._plan is not None
            part = max(self.drive.path_time, 0.0) / self._plan.lead_in
            self._root = glide_root(before, in_clip, part)
        elif self._root is None or self.clip_time > 0 or self.state is PlayerState.PLAYING:
            self._root = in_clip

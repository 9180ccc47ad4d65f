"""The player node: it runs `playback` at its ticks, and publishes what that decides."""

from __future__ import annotations

import math
from functools import partial

from rclpy.qos import DurabilityPolicy, QoSProfile
from trajectory_msgs.msg import JointTrajectory

from ..control.drive.drive import Drive
from ..control.drive.own_moves import TransitionPlanner
from ..control.player.clip import Clip
from ..control.player.clip_player import Player
from ..control.player.events import Announcer, Script
from ..control.player.preview import Preview
from ..control.player.states import PlayerState
from ..model.errors import warn
from ..model.motion import Motion
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from ..trajectory.curve.through_frames import trajectory_of
from .messages import trajectory_message
from .performance import Outcome, connect, prepare, run_on_robot
from .robot_link import RobotLink
from .stage import NodeContext


def preview(stage: NodeContext, announcer: Announcer, script: Script, whole: Motion) -> Outcome:
    """Publish the script's poses at the stage's rate, and the `whole` clip once."""
    session = stage.session
    prepare(stage)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = session.node.create_publisher(JointTrajectory, "~/joint_trajectory", latched)
    times = whole.times - whole.times[0]
    velocities = trajectory_of(whole).sample(times, 1) if whole.joint_names else None
    publisher.publish(trajectory_message(whole.joint_names, times, whole.positions, velocities))
    session.wait_for_clock(stage.settings.timeout)
    stage.outputs.wait_for_subscribers()
    player = Preview(script.poses, stage.controls, stage.settings.loop)
    last = None
    for now in session.ticks(stage.settings.rate, catch_up=True):
        stage.is_stopping()
        passes = player.passes
        pose = player.step(now)
        _announce(announcer, script, player.state, player.time, player.passes > passes)
        if now != last and player.state is not PlayerState.STOPPED:
            clip_time = script.file_time(player.time)
            stage.outputs.show(
                now, pose.joint_names, pose.positions, pose.root, clip_time=clip_time
            )
        stage.status.report(player.state.value, frame=pose.frame, progress=player.progress)
        last = now
        if player.state.is_final:
            break
    session.flush(publisher)
    return Outcome(player.state, session.interrupted)


def perform(
    stage: NodeContext,
    announcer: Announcer,
    script: Script,
    clip: Clip,
    robot: Robot,
    limits: Limits,
    own_moves: TransitionPlanner,
) -> Outcome:
    """Play on the robot. Raises SafetyError, after braking, if it does not follow."""
    session = stage.session
    link = RobotLink(session, robot, limits, stage.settings)
    prepare(stage)
    if not connect(stage, link, clip.curve.joint_names, clip.moving):
        return Outcome(PlayerState.STOPPED, session.interrupted)

    def run(drive: Drive) -> Player:
        route = partial(own_moves.between, others=link.standing())
        player = Player(clip, drive, stage.controls, route, stage.settings.loop)
        _run(stage, player, link, announcer, script, clip)
        return player

    return run_on_robot(stage, link, run)


def _announce(
    announcer: Announcer,
    script: Script,
    state: PlayerState,
    time: float,
    has_passed: bool,
    speed: float = 1.0,
) -> None:
    """`has_passed`: the clip has reached its end in this tick."""
    if has_passed:
        announcer.reach(script, script.poses.motion.duration, speed)
        announcer.end()
    elif state is PlayerState.PLAYING:
        announcer.reach(script, time, speed)
    elif state in (PlayerState.BRAKING, PlayerState.PAUSED):
        announcer.silence()
        if time > 0:  # a brake may still pass markers
            announcer.reach(script, time, speed, silent=True)


def _run(
    stage: NodeContext,
    player: Player,
    link: RobotLink,
    announcer: Announcer,
    script: Script,
    clip: Clip,
) -> None:
    drive = player.drive
    for now, is_shown in stage.drive_ticks(drive):
        stalls = drive.stalls
        passes = player.passes
        player.step()
        time = clip.authored_time(player.clip_time)
        _announce(announcer, script, player.state, time, player.passes > passes, drive.speed)
        if drive.stalls > stalls:
            warn("this machine was too busy to send in time, so the robot stops and resumes")
        pose = player.pose(now)
        if is_shown or player.state.is_final:
            clip_time = math.nan
            if (curve_time := player.time_in_clip(now)) is not None:
                clip_time = script.file_time(clip.authored_time(curve_time))
            stage.outputs.show(
                now, pose.joint_names, pose.positions, pose.root, link.measured, clip_time=clip_time
            )
            stage.outputs.show_tracking(link.measured, drive.monitor)
        if player.state is not PlayerState.FAILED:  # the stage reports that, with the whole message
            stage.status.report(
                player.state.value,
                fault=player.fault,
                frame=pose.frame,
                progress=player.progress,
                speed_scaling=drive.speed,
                tracking_error=drive.monitor.worst,
            )
        if player.state.is_final:
            return

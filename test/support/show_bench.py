"""A show and a made-up robot in lock step, and small clips for it."""

from pathlib import Path

import numpy as np
from made_up_robot import MadeUpRobot
from play_bench import FULL_LIMITS, ROBOT
from ros_rig import JOINTS

from pose2robo_ros import Marker, Motion, write_csv
from pose2robo_ros.control.drive.controls import Controls
from pose2robo_ros.control.drive.drive import Drive
from pose2robo_ros.control.drive.sender import Timing
from pose2robo_ros.control.drive.settings import NodeSettings
from pose2robo_ros.control.player.builder import ClipBuilder, ClipOptions
from pose2robo_ros.control.player.events import Announcer
from pose2robo_ros.control.player.planner import Planner
from pose2robo_ros.control.player.player import Player
from pose2robo_ros.control.player.show_control import ShowControl
from pose2robo_ros.control.player.show_file import Entry, ShowFile, WhenBusy
from pose2robo_ros.formats.base.fields import Field
from pose2robo_ros.trajectory.preparation.preparation import Preparation

PERIOD = 2.0


def sampled(seconds, markers=(), fps=30, **joints):
    times = np.arange(round(seconds * fps) + 1) / fps
    positions = np.column_stack([curve(times) for curve in joints.values()]).round(6)
    return Motion(tuple(joints), times, positions, markers=[Marker(*each) for each in markers])


def breathing():
    """A cycle that is at full speed at its seam, and never stands still."""
    return sampled(
        PERIOD,
        shoulder=lambda t: 0.2 * np.sin(2 * np.pi * t / PERIOD),
        elbow=lambda t: 0.1 * np.cos(2 * np.pi * t / PERIOD),
    )


def some_clips():
    """One from rest to rest, one that begins and ends in motion, and one that is too fast."""
    return {
        "bow": sampled(
            2, [("low", 1.0)], shoulder=lambda t: 0.3 + 0.4 * np.sin(np.pi * t / 2) ** 4
        ),
        "sweep": sampled(1.5, elbow=lambda t: 0.4 * t - 0.3, wrist=lambda t: 0.5 * t),
        "shake": sampled(1, [("top", 0.25)], shoulder=lambda t: 0.5 * np.sin(2 * np.pi * t)),
    }


def write_show(folder, policies=None):
    """`breathing` and `some_clips` as files. Returns the show's."""
    write_csv(breathing(), folder / "idle.csv")
    lines = ["idle: idle.csv", "clips:"]
    for name, motion in some_clips().items():
        write_csv(motion, folder / f"{name}.csv")
        policy = (policies or {}).get(name, "interrupt")
        lines.append(f"  {name}: {{motion: {name}.csv, when_busy: {policy}}}")
    (folder / "show.yaml").write_text("\n".join(lines))
    return folder / "show.yaml"


def seam_times(times, shoulder):
    """When the idle's shoulder rises through zero."""
    rows = np.flatnonzero((shoulder[:-1] < 0) & (shoulder[1:] >= 0))
    return times[rows] - shoulder[rows] * np.diff(times)[rows] / np.diff(shoulder)[rows]


def _word(event):
    return "cut" if event.get("interrupted") else event.get("name", event["event"])


class HeardSounds(list):
    def play(self, sound, offset):
        self.append((sound.name, offset))

    def stop(self):
        if self and self[-1] != "stop":
            self.append("stop")


class ShowBench:
    """`robot` is what `MadeUpRobot` takes. Each event gets the time `at` which it was published."""

    def __init__(self, idle, clips, policies=None, sounds=(), robot=None, checks=()):
        place = Field(None, "show.yaml")
        entries = [
            Entry(
                name,
                Path(name),
                place,
                sound=Path(name) if name in sounds else None,
                when_busy=WhenBusy((policies or {}).get(name, "interrupt")),
            )
            for name in clips
        ]
        show = ShowFile(place, idle and Entry("idle", Path("idle"), place), tuple(entries), None)
        self.said, self.events, self.sounds = [], [], HeardSounds()
        motions = [idle, *clips.values()] if idle else list(clips.values())
        preparation = Preparation(ROBOT, limits=FULL_LIMITS)
        builder = ClipBuilder(preparation, ClipOptions(fit=True), self.said.append)
        library = builder.show(show, motions)
        preparation.checks = tuple(checks)  # for the moves that are planned as it runs
        limits, settings = FULL_LIMITS.select(JOINTS), NodeSettings()
        self.robot = MadeUpRobot(limits, (0.3, -0.2, 0, 0), settings, **(robot or {}))
        self.controls = Controls()
        self.control = ShowControl(library, self.controls, self.said.append)
        self.cues = self.control.cues
        self.drive = Drive(self.robot, settings, Timing(horizon=settings.horizon))
        planner = Planner(library, builder.moves, limits)
        announcer = Announcer(lambda each: self.events.append(each | {"at": self.now}), self.sounds)
        self.player = Player(planner, self.cues, self.drive, self.controls, announcer, None)

    @property
    def now(self):
        return self.robot.now()

    @property
    def state(self):
        return self.player.state.value

    def step(self):
        self.robot.advance()
        self.player.step()
        self.player.pose(self.now)
        self.control.observe(self.player)

    def run(self, until, most=60.0):
        end = self.now + most
        while not until():
            assert self.now < end, (self.state, self.player.fault, self.story())
            self.step()
        return self

    def wait(self, seconds):
        end = self.now + seconds
        return self.run(lambda: self.now >= end, seconds + 1)

    def until(self, told):
        return self.run(lambda: told in self.story(idle=True))

    def story(self, idle=False):
        """The events in a few words each, such as "bow start", "bow low" and "bow cut"."""
        return [
            f"{each['clip']} {_word(each)}"
            for each in self.events
            if idle or each["clip"] != "idle"
        ]

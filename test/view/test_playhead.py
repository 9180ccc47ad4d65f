import numpy as np
import pytest

from pose2robo_ros.model.motion import Motion
from pose2robo_ros.trajectory.safety.finding import Finding
from pose2robo_ros.view.playhead import Playhead

FRAMES = np.arange(-10.0, 21)
MOTION = Motion(("elbow",), (FRAMES + 10) / 10, FRAMES[:, None] / 100, frames=FRAMES)


def finding(joint, frame):
    return Finding(joint, "velocity", frame, (frame + 10) / 10, 2, 1, frame - 1, frame + 2)


def test_it_plays_at_its_speed_and_loops_or_stops_at_the_end():
    playhead = Playhead(MOTION)
    playhead.speed = 0.5
    playhead.advance(1.0)
    assert playhead.frame == pytest.approx(-5)
    playhead.advance(6.0)
    assert playhead.frame == pytest.approx(-5)
    playhead.looping = False
    playhead.advance(60.0)
    assert (playhead.frame, playhead.playing) == (20, False)
    playhead.toggle()
    assert (playhead.frame, playhead.playing) == (-10, True)


def test_a_pause_lands_on_a_frame_and_steps_stay_inside_the_clip():
    playhead = Playhead(MOTION)
    playhead.advance(0.13)
    playhead.toggle()
    playhead.advance(1.0)
    assert playhead.frame == -9
    playhead.step(-5)
    assert playhead.frame == -10
    playhead.seek(999)
    playhead.step(1)
    assert playhead.frame == 20


def test_next_and_previous_reach_every_finding_even_at_one_frame():
    findings = (finding("c", 15), finding("a", 0), finding("b", 0))
    playhead, met = Playhead(MOTION, findings), ""
    for way in (1, 1, 1, 1, -1, -1, -1):
        playhead.jump_along(way)
        met += playhead.active()[0].joint
        assert playhead.frame == playhead.chosen.frame
    assert met == "abcacba"
    playhead.seek(2)
    assert [found.joint for found in playhead.active()] == ["a", "b"]
    playhead.seek(3)
    assert playhead.active() == []

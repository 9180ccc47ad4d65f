"""Real miniaudio, on its null device, which takes samples as a sound card does."""

import wave
from functools import partial

import numpy as np
import pytest
from live_sender import until

from pose2robo_ros import Pose2RoboWarning
from pose2robo_ros.control.player.sound import SoundPlayer

miniaudio = pytest.importorskip("miniaudio")
RAMP = np.arange(1, 22051, dtype="<i2")


@pytest.fixture
def sound(tmp_path):
    with wave.open(str(tmp_path / "ramp.wav"), "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(RAMP.tobytes())
    return tmp_path / "ramp.wav"


def test_a_sound_starts_at_its_offset_and_stops_at_once(sound):
    jukebox = SoundPlayer([sound])
    blocks = jukebox.blocks()
    next(blocks)
    assert not any(blocks.send(4))
    jukebox.play(sound, 0.25)
    assert list(blocks.send(2)) == [11026, 11026, 11027, 11027]
    jukebox.stop()
    assert list(blocks.send(2)) == [0] * 4


def test_the_device_takes_the_whole_sound(sound, monkeypatch):
    null = partial(miniaudio.PlaybackDevice, backends=[miniaudio.Backend.NULL])
    monkeypatch.setattr(miniaudio, "PlaybackDevice", null)
    heard = []

    class Overheard(SoundPlayer):
        def blocks(self):
            blocks = super().blocks()
            frames = yield next(blocks)
            while True:
                block = blocks.send(frames)
                heard.extend(filter(None, block[::2]))
                frames = yield block

    jukebox = Overheard([sound])
    with jukebox.on_device():
        jukebox.play(sound, 0.0)
        until(lambda: len(heard) >= len(RAMP))
    assert heard == RAMP.tolist()


def test_a_machine_with_no_output_plays_on_and_says_so(sound, monkeypatch):
    absent = partial(miniaudio.PlaybackDevice, backends=[miniaudio.Backend.WASAPI])
    monkeypatch.setattr(miniaudio, "PlaybackDevice", absent)
    with pytest.warns(Pose2RoboWarning, match="no sound output"), SoundPlayer([sound]).on_device():
        pass

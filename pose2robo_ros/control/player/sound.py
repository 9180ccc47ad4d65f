"""Play clips' sounds on this machine's default output."""

from __future__ import annotations

from array import array
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...formats.base.text import read_bytes
from ...model.errors import InputError, needs, warn

MAX_BYTES = 256 << 20  # of a file
MAX_SECONDS = 1800  # of a sound, which is kept decoded: 10 MiB a minute
_RATE = 44100
_CHANNELS = 2
_BUFFER_MS = 15


def read_sound(path: Path) -> array[int]:
    """Decode WAV, FLAC, MP3 or Ogg Vorbis to interleaved 16-bit samples. Raises InputError."""
    with needs("sound", f"{path}: sound"):
        import miniaudio

    data = read_bytes(path, MAX_BYTES)
    samples = array("h")
    try:
        for block in miniaudio.stream_memory(data, nchannels=_CHANNELS, sample_rate=_RATE):
            samples.extend(block)
            if len(samples) > MAX_SECONDS * _RATE * _CHANNELS:
                raise InputError(f"{path}: lasts over {MAX_SECONDS // 60} minutes; shorten it")
    except miniaudio.MiniaudioError:
        raise InputError(f"{path}: not a WAV, FLAC, MP3 or Ogg Vorbis sound; convert it") from None
    return samples


class SoundPlayer:
    """A `Speaker` that decodes all sounds beforehand, so that one starts within a buffer's time.

    The device takes its samples on a thread of its own; `_playing` is only ever replaced whole.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._sounds = {path: read_sound(path) for path in set(paths)}
        self._playing: _Playing | None = None

    def play(self, sound: Path, offset: float) -> None:
        self._playing = _Playing(self._sounds[sound], round(offset * _RATE) * _CHANNELS)

    def stop(self) -> None:
        self._playing = None

    def blocks(self) -> Generator[array[int], int, None]:
        """Generate what the device plays. The device sends the number of frames that it wants."""
        frames = yield array("h")
        while True:
            playing = self._playing
            block = array("h") if playing is None else playing.take(frames * _CHANNELS)
            block.extend([0] * (frames * _CHANNELS - len(block)))
            frames = yield block

    @contextmanager
    def on_device(self) -> Iterator[None]:
        """Keep the device open during the block, since opening it takes longer than a frame."""
        if not self._sounds:
            yield
            return
        import miniaudio

        try:
            device = miniaudio.PlaybackDevice(
                nchannels=_CHANNELS, sample_rate=_RATE, buffersize_msec=_BUFFER_MS
            )
        except miniaudio.MiniaudioError:
            device = None
        if device is None:
            warn("this machine has no sound output, so clips play without their sound")
            yield
            return
        with device:
            blocks = self.blocks()
            next(blocks)
            device.start(blocks)
            yield


class _Playing:
    def __init__(self, samples: array[int], position: int) -> None:
        self._samples = samples
        self._position = position

    def take(self, count: int) -> array[int]:
        block = self._samples[self._position : self._position + count]
        self._position += count
        return block

"""Parse one connection's bytes, however they are split, into a header and then frames."""

from __future__ import annotations

import codecs
import hmac
from collections.abc import Iterator
from dataclasses import dataclass

from ...formats.bones.frame_parser import FrameParser
from ...formats.bones.wire import MAX_LINE_BYTES, parse_object, rig_from_header
from ...model.errors import InputError
from ...model.rig import BoneFrames, Rig


@dataclass(frozen=True)
class Header:
    rig: Rig
    wants_replies: bool


class LineReader:
    """Parses the lines of one connection.

    `source` is its name in messages. With a `token`, the header must carry it.
    """

    def __init__(self, source: str, token: str = "") -> None:
        self._source = source
        self._token = token
        self._unfinished = bytearray()
        self._count = 0
        self._parser: FrameParser | None = None

    def feed(self, data: bytes) -> Iterator[Header | BoneFrames]:
        """Yield the header and the batch of frames that these bytes complete. b"" is the end.

        Raises InputError at a bad line, after yielding all that came before it.
        """
        frames: list[BoneFrames] = []
        problem = None
        try:
            for line in self._lines(data):
                place = f"{self._source} line {self._count}"
                if self._parser is None:
                    header = self._header(line, place)
                    self._parser = FrameParser(header.rig)
                    yield header
                else:
                    frames.append(self._frame(self._parser, line, place))
        except InputError as error:
            problem = error
        if frames:
            yield frames[0] if len(frames) == 1 else BoneFrames.join(frames)
        if problem:
            raise problem

    def _lines(self, data: bytes) -> Iterator[bytes]:
        *whole, rest = (data or b"\n").split(b"\n")
        for line in whole:
            if self._unfinished:
                line = bytes(self._unfinished + line)
                self._unfinished.clear()
            self._count += 1
            if line and not line.isspace():
                yield line
        self._unfinished += rest
        # Neither of these can become a good line, so its end is not worth waiting for.
        is_too_long = len(self._unfinished) > MAX_LINE_BYTES
        is_no_header = self._parser is None and not _may_be_header(bytes(self._unfinished[:64]))
        if is_too_long or is_no_header:
            self._count += 1
            yield bytes(self._unfinished)

    def _header(self, line: bytes, place: str) -> Header:
        if not _may_be_header(line):
            raise InputError(
                f"{place}: not a dump header; send a dump as plain UTF-8 text, "
                "unpacked first (zcat) if it is gzipped"
            )
        data = parse_object(line, place)
        if self._token and not _same_secret(data.get("token"), self._token):
            raise InputError(
                f'{place}: the header\'s "token" is missing or wrong; give the sender the '
                "token that this node was started with"
            )
        return Header(rig_from_header(data, self._source, place), data.get("replies") is True)

    def _frame(self, parser: FrameParser, line: bytes, place: str) -> BoneFrames:
        try:
            if len(line) > MAX_LINE_BYTES:
                parse_object(line, place)  # raises, with the limit in its message
            return parser.parse([(self._count, line)])
        except InputError as error:
            if "format" in parse_object(line, place):
                raise InputError(f"{place}: a second header; connect again to send one") from None
            # After an address and its port, a file's ":7" would not read as a line.
            raise InputError(str(error).replace(f"{self._source}:{self._count}", place)) from None


def _may_be_header(start: bytes) -> bool:
    first = start.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    return first in (b"", b"{") or codecs.BOM_UTF8.startswith(start)


def _same_secret(offered: object, token: str) -> bool:
    text = offered if isinstance(offered, str) else ""
    return hmac.compare_digest(
        text.encode("utf-8", "surrogatepass"), token.encode("utf-8", "surrogatepass")
    )

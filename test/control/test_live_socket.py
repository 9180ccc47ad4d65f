import gzip
import itertools
import json
import socket
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from live_sender import Sender, frame, header, until

from pose2robo_ros.control.live import server as socket_server
from pose2robo_ros.control.live.lines import Header, LineReader
from pose2robo_ros.control.live.server import MAX_WAITING, SocketServer, listen
from pose2robo_ros.formats.bones.wire import MAX_BONES, MAX_LINE_BYTES
from pose2robo_ros.model.errors import InputError

NUMBERS = [1, 2, 2, -7.5, 90]
TAKE = header("肘") + b"".join(frame(number, number / 100) for number in NUMBERS)


def read(pieces, token=""):
    """The frame numbers that came out, and the error that ended them."""
    reader, numbers = LineReader("sender", token), []
    try:
        for piece in [*filter(None, pieces), b""]:
            for item in reader.feed(piece):
                numbers += [] if isinstance(item, Header) else item.numbers.tolist()
    except InputError as error:
        return numbers, str(error)
    return numbers, None


def cut(data, places):
    ends = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in itertools.pairwise(ends)]


@pytest.mark.parametrize(
    "data",
    [
        TAKE,
        TAKE[:-1],
        b"\xef\xbb\xbf" + TAKE.replace(b"\n", b"\r\n"),
        TAKE.replace(b"\n", b"\n \n"),
    ],
)
def test_lines_may_be_joined_or_split_at_every_byte(data):
    assert read([data]) == read(cut(data, range(len(data)))) == (NUMBERS, None)


JUNK = st.binary(max_size=6) | st.sampled_from(
    [b"NaN", b"1e999", b"null", b"true", b"[", b"{}", b'"', b"\n", b"\\ud800", b"9" * 5000]
)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, len(TAKE)), st.integers(0, 8), JUNK), max_size=3),
    st.lists(st.integers(0, 10_000), max_size=6),
)
def test_damage_gives_an_input_error_at_worst_and_the_same_frames_however_split(edits, places):
    data = TAKE
    for at, length, junk in edits:
        data = data[:at] + junk + data[at + length :]
    (numbers, error), (split_numbers, split_error) = read([data]), read(cut(data, places))
    assert numbers == split_numbers
    assert (error is None) == (split_error is None)
    assert error is None or error.startswith("sender line ")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"junk\n", "not JSON"),
        (frame(2)[:40], "cut off"),
        (frame(2).replace(b"1.0", b"NaN"), 'bone "fore"'),
        (b'{"frame": 2, "pose": []}\n', "0 bones"),
        (header(), "connect again"),
    ],
)
def test_a_bad_line_is_named_after_the_good_ones_are_delivered(line, words):
    numbers, error = read([header() + frame(1) + line])
    assert numbers == [1]
    assert error.startswith("sender line 3: ")
    assert words in error


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"POST / HT", "not a dump header"),
        (gzip.compress(TAKE, mtime=0), "zcat"),
        (frame(1), "not a dump header"),
        (header(version=2), "upgrade"),
        (header() + b"[" * (MAX_LINE_BYTES + 1), "over 4 MiB"),
        (header(bones=[{"name": "a", "rest": []}] * (MAX_BONES + 1)), "1 to 4096"),
    ],
    ids=["http", "gzip", "frame", "version", "long", "bones"],
)
def test_refused_without_waiting_for_more(data, words):
    with pytest.raises(InputError, match=words):
        list(LineReader("sender").feed(data))


@pytest.mark.parametrize("offered", [None, "", "sécre", "sécret ", 7, ["sécret"]])
def test_a_wrong_token_is_refused_and_not_repeated(offered):
    numbers, error = read([header(token=offered) + frame(1)], "sécret")
    assert numbers == []
    assert "token" in error
    assert "sécre" not in error


class Heard:
    def __init__(self):
        self.numbers, self.ends, self.refusals = [], [], []
        self.end, self.refused = self.ends.append, self.refusals.append

    def begin(self, rig):
        if rig.armature == "unfit":
            raise InputError("this rig does not fit")
        self.server.reply("info", "preview", "hello")

    def receive(self, frames, arrived):
        if frames.numbers[0] < 0:
            raise ZeroDivisionError
        self.numbers += frames.numbers.tolist()
        self.server.reply("warning", "preview", "x" * 1000)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(**options):
            listener, heard = listen("127.0.0.1", 0), Heard()
            heard.server = SocketServer(listener, heard, **{"silence": 60} | options)
            heard.connect = lambda *lines: stack.enter_context(
                Sender(listener.getsockname()[1], *lines)
            )
            stack.callback(heard.server.close)
            heard.server.start()
            return heard

        yield start


def test_a_piped_dump_loses_no_frame_though_it_closes_without_reading(serve):
    heard = serve()
    heard.connect(header(), *map(frame, range(5000))).close()
    until(lambda: heard.ends)
    assert heard.numbers == list(range(5000))
    assert "disconnected" in heard.ends[0]


def test_unread_replies_do_not_block_the_server(serve):
    heard = serve()
    sender = heard.connect(header(replies=True))
    sender.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    for number in range(40):
        for _ in range(200):
            heard.server.reply("info", "preview", "x" * 2000)
        sender.send(frame(number))
        until(lambda: len(heard.numbers) > number)  # noqa: B023
    assert heard.numbers == list(range(40))


def test_one_sender_at_a_time_and_then_the_next(serve):
    heard = serve()
    first = heard.connect(header(replies=True), frame(1))
    assert first.reply() == {"level": "info", "state": "preview", "message": "hello"}
    second = heard.connect(header(), frame(2))
    assert second.reply()["state"] == "busy"
    assert second.reply() is None
    assert not heard.ends
    first.send(b"junk\n")
    assert "line 3" in first.reply(level="error", state="refused")["message"]
    heard.connect(header(), frame(3))
    until(lambda: len(heard.numbers) == 2)
    assert heard.numbers == [1, 3]


def test_idle_connections_cannot_keep_a_sender_out(serve):
    heard = serve(silence=0.0)
    silent = heard.connect(header(replies=True))
    assert silent.reply()["message"] == "hello"
    idle = [heard.connect(b"{") for _ in range(MAX_WAITING + 4)]
    heard.connect(header(), frame(5))
    until(lambda: heard.numbers == [5])
    assert "gave way" in silent.reply(level="error")["message"]
    assert idle[0].reply() is None


def test_a_connection_without_a_header_is_closed(serve, monkeypatch):
    monkeypatch.setattr(socket_server, "HEADER_SECONDS", 0.05)
    assert "no header" in serve().connect().reply(level="error")["message"]


def test_strangers_do_not_disturb_the_sender(serve):
    heard = serve(token="sécret", silence=0.0)
    sender = heard.connect(header(token="sécret"), frame(1))
    until(lambda: heard.numbers)
    for lines in (header(token="guess") + frame(8), b"GET / HTTP/1.1\r\n\r\n" + TAKE):
        assert heard.connect(lines).reply()["state"] == "refused"
    sender.send(frame(2))
    until(lambda: len(heard.numbers) == 2)
    assert (heard.numbers, heard.ends, len(heard.refusals)) == ([1, 2], [], 2)
    assert "guess" not in json.dumps(heard.refusals)


def test_the_server_outlives_its_receivers_errors(serve):
    heard = serve()
    assert heard.connect(header(armature="unfit")).reply()["message"] == "this rig does not fit"
    assert not heard.ends
    assert "ZeroDivisionError" in heard.connect(header(), frame(-1)).reply()["message"]
    assert len(heard.ends) == 1
    heard.connect(header(), frame(4))
    until(lambda: heard.numbers == [4])


@pytest.mark.parametrize("host", ["0.0.0.0", ""])
def test_beyond_loopback_needs_a_token(host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda address, **_: address)
    with pytest.raises(InputError, match="needs a shared token"):
        listen(host, 0)
    assert listen(host, 0, "secret") == ("0.0.0.0", 0)


def test_a_taken_port_is_named():
    with listen("127.0.0.1", 0) as taken, pytest.raises(InputError, match="another --port"):
        listen("127.0.0.1", taken.getsockname()[1])

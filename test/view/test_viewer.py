"""The viewer's process: who may reach it, and that it never holds up its caller."""

import os
import signal
import socket
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from browser import eventually
from viewer_page import metronome, view_command

from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.errors import Pose2RoboError, Pose2RoboWarning
from pose2robo_ros.model.resources import demo_clip, demo_urdf
from pose2robo_ros.view.viewer import Viewer

pytest.importorskip("viser")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def listeners(url):
    """The addresses that listen on the page's port, as the kernel writes them."""
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [row.split() for path in tables if path.exists() for row in path.read_text().split("\n")]
    port = f":{int(url.rpartition(':')[2]):04X}"
    return [row[1][:-5] for row in rows if row and row[1].endswith(port) and row[3] == "0A"]


def handshake_status(port, host, origin):
    """How the viewer on this port answers a browser's request for a WebSocket."""
    headers = [
        "GET / HTTP/1.1",
        f"Host: {host}",
        f"Origin: {origin}",
        "Upgrade: websocket",
        "Connection: Upgrade",
        f"Sec-WebSocket-Key: {22 * 'A'}==",
        "Sec-WebSocket-Version: 13",
    ]
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall("\r\n".join([*headers, "", ""]).encode())
        return int(connection.recv(64).split()[1])


def test_only_its_own_page_may_connect_also_through_a_forwarded_port():
    with Viewer(parse_urdf(metronome()), port=0) as viewer:
        port = int(viewer.url.rpartition(":")[2])
        own = f"127.0.0.1:{port}"
        assert handshake_status(port, own, viewer.url) == 101
        assert handshake_status(port, "localhost:9000", "http://localhost:9000") == 101
        for other in ("https://other.example", f"http://127.0.0.1:{port + 1}", "null"):
            assert handshake_status(port, own, other) == 403
        renamed = f"other.example:{port}"
        assert handshake_status(port, renamed, f"http://{renamed}") == 403


def test_nothing_is_served_if_viser_gets_round_the_check_of_origins(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import types, websockets, websockets.asyncio.server, viser.infra._infra as infra\n"
        "copy = lambda module, **own: types.SimpleNamespace(**{**vars(module), **own})\n"
        "asyncio = copy(websockets.asyncio, server=copy(websockets.asyncio.server))\n"
        "infra.websockets = copy(websockets, asyncio=asyncio)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(Pose2RoboError, match="would let other web sites connect"):
        Viewer(parse_urdf(metronome()), port=0)


def test_the_operators_address_is_on_no_command_line(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("pose2robo_ros.view.viewer.has_desktop", lambda: True)
    monkeypatch.setattr("pose2robo_ros.view.viewer.open_address", opened.append)
    with Viewer(parse_urdf(metronome()), port=0, control=SimpleNamespace(keys={})) as viewer:
        viewer.open_browser()
        (redirect,) = tmp_path.glob("*.html")
        assert opened == [redirect.as_uri()]
        assert viewer.operator_url in redirect.read_text()
        assert redirect.stat().st_mode & 0o077 == 0
        assert viewer.operator_url.rpartition("/")[2] not in " ".join(viewer._process.args)
    assert not redirect.exists()


@linux_only
def test_it_listens_on_loopback_only_and_ends_with_a_killed_parent():
    with view_command(demo_clip("arm"), "--urdf", demo_urdf("arm")) as (process, verdict, url):
        assert "no violations" in verdict
        assert listeners(url) == ["0100007F"]
        process.kill()
        eventually(lambda: listeners(url), lambda found: not found)


@linux_only
def test_a_taken_port_gives_way_and_a_stuck_or_dead_page_never_holds_the_caller():
    robot = parse_urdf(metronome(base='<mesh filename="gone.stl"/>'))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.warns(Pose2RoboWarning, match="gone.stl"):
            viewer = Viewer(robot, port=port)
    with viewer:
        assert not viewer.url.endswith(f":{port}")
        assert build_opener(ProxyHandler({})).open(viewer.url).status == 200
        os.kill(viewer._process.pid, signal.SIGSTOP)
        for batch in range(2000):  # many times what the pipe holds
            viewer.show([f"joint{batch}"] * 500, np.zeros(500))
        with pytest.warns(Pose2RoboWarning, match="has died") as warned:
            os.kill(viewer._process.pid, signal.SIGKILL)
            eventually(lambda: len(warned))
        with pytest.raises(Pose2RoboError, match="ended by itself"):
            viewer.wait()
        viewer.show(["swing"], [0.1])


def test_effort_limits_and_a_payload_count_as_they_do_for_check():
    words = (demo_clip("arm"), "--urdf", demo_urdf("arm"), "--torque", "--payload", 50)
    with view_command(*words) as (_, verdict, _):
        assert " torque)" in verdict


def test_without_viser_it_says_what_to_install(cli, tmp_path, monkeypatch):
    (tmp_path / "viser.py").write_text("raise ModuleNotFoundError('absent', name='viser')")
    monkeypatch.syspath_prepend(tmp_path)
    outcome = cli("view", demo_clip("arm"), "--urdf", demo_urdf("arm"))
    assert outcome.status == 2
    assert "needs viser" in outcome.err and 'pip install ".[view]"' in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--port", "70000"), "port 70000 does not exist"), (("--measured", "no.csv"), "no.csv")],
)
def test_bad_options_are_one_line(cli, options, message):
    outcome = cli("view", demo_clip("arm"), "--urdf", demo_urdf("arm"), *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err

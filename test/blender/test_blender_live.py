"""Going live: the sender alone, the extension against a socket, and through the node to a robot."""

import json
import re
import socket
import time

import numpy as np
import pytest
from inside_blender import bpy, build, drawn_text, export, key_joints, ops, panel, part, wait_for
from ros_harness import table

from pose2robo_ros.blender.sender import FrameSender
from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["blender_harness", "ros_harness"]


class Listener:
    """Bound at once, so that the port is ours, but deaf until `accept`."""

    def __init__(self):
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(40)
        self.port, self._open = self.socket.getsockname()[1], []

    def accept(self):
        self.socket.listen()
        link = self.socket.accept()[0]
        link.settimeout(40)
        with link:
            self._open.append(link.makefile("rwb"))
        return self._open[-1]

    def close(self):
        for each in [self.socket, *self._open]:
            each.close()


@pytest.fixture
def listener():
    opened = Listener()
    yield opened
    opened.close()


@pytest.fixture
def sender(listener):
    started = FrameSender("127.0.0.1", listener.port)
    started.send(b"header\n", b"first\n")
    yield started
    started.close()


def say(link, **reply):
    link.write(json.dumps(reply).encode() + b"\n")
    link.flush()


def test_it_retries_sends_a_heartbeat_and_reconnects(listener, sender):
    wait_for(lambda: "refused" in sender.status.message)
    link = listener.accept()
    assert [link.readline() for _ in range(4)] == [b"header\n", *[b"first\n"] * 3]
    say(link, level="error", state="busy", message="another sender", later="ignored")
    link.close()
    wait_for(lambda: sender.status.state == "busy")
    sender.send(b"header\n", b"second\n")
    link = listener.accept()
    assert [link.readline(), link.readline()] == [b"header\n", b"second\n"]
    sender.send(b"other rig\n", b"third\n")
    assert set(link) <= {b"second\n"}
    link = listener.accept()
    assert [link.readline(), link.readline()] == [b"other rig\n", b"third\n"]
    sender.close()
    assert set(link) <= {b"third\n"}


def test_a_node_that_does_not_read_blocks_nothing_and_gets_whole_lines(listener, sender):
    link = listener.accept()
    lines = [b"%d " % number + bytes(100_000) + b"\n" for number in range(300)]
    for line in lines:
        sender.send(b"header\n", line)
        time.sleep(0.001)
    got = list(iter(link.readline, lines[-1]))
    assert set(got) <= {b"header\n", b"first\n", *lines}
    assert len(got) < 50


def test_another_service_on_the_port_is_named(listener, sender):
    link = listener.accept()
    link.write(b"HTTP/1.1 400 Bad Request\r\n")
    link.flush()
    wait_for(lambda: "check the port" in sender.status.message)


def go_live(blender, port, token=""):
    urdf = demo_urdf()

    @blender.run
    def _():
        key_joints(build(urdf), ["elbow", "gripper"], [[0.0, 0.0], [0.6, 0.02]], [1, 31])
        bpy.context.scene.frame_set(1)
        bpy.context.scene.timeline_markers.new("clap", frame=12)
        part("blender.live").preferences().port = port
        bpy.context.window_manager.pose2robo_ros_token = token
        ops.go_live()


def test_scrubbing_and_posing_are_sent_and_an_export_is_not(blender, listener, tmp_path):
    go_live(blender, listener.port, "s3cret-t0ken")
    link = listener.accept()
    header, frames = json.loads(link.readline()), map(json.loads, link)
    assert (header["token"], header["replies"]) == ("s3cret-t0ken", True)
    assert {"name": "elbow", "bone": "elbow"} in header["mapping"]["joints"]
    assert header["markers"] == [{"name": "clap", "frame": 12}]
    say(link, level="warning", state="disarmed", message="call ~/play")

    @blender.run
    def _():
        wait_for(lambda: "Disarmed call ~/play" in drawn_text())
        export(tmp_path / "out.csv")
        panel().dump_path = str(tmp_path / "clip.jsonl")
        ops.export_dump()
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"), compress=False)
        bpy.ops.wm.save_userpref()
        bpy.context.scene.frame_set(20)

    scrubbed = next(frame for frame in frames if frame["frame"] != 1)
    assert scrubbed["frame"] == 20
    for path in (
        tmp_path / "clip.jsonl",
        tmp_path / "scene.blend",
        blender.folder / "config" / "userpref.blend",
    ):
        assert b"s3cret" not in path.read_bytes()

    @blender.run
    def _():
        panel().armature.pose.bones["wrist_roll"].rotation_euler.y = 1
        bpy.context.view_layer.update()

    assert next(frame for frame in frames if frame != scrubbed)["frame"] == 20

    @blender.run
    def _():
        panel().joints["elbow"].bone = "nothing"
        bpy.context.scene.frame_set(25)
        assert "Holding the last pose" in drawn_text()
        panel().joints["elbow"].kind = "HELD"
        bpy.context.scene.frame_set(26)

    assert {frame["frame"] for frame in frames} <= {20}
    link = listener.accept()
    assert {"name": "elbow", "hold": 0} in json.loads(link.readline())["mapping"]["joints"]

    @blender.run
    def _():
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
        assert part("blender.live").link.sender is None

    assert {json.loads(line)["frame"] for line in link} <= {25, 26}


def test_a_timeline_moves_the_standin_through_socket_and_node(blender, ros):
    pytest.importorskip("ruckig")
    robot = ros.standin(demo_urdf())
    patient = ("--silence", 30, "--stale-after", 30, "--tracking-tolerance", 9)
    words = ("--urdf", demo_urdf(), "--controller", "arm", "--armed", "--port", 0, *patient)
    node = ros.start("live", *words)
    node.says("listening on 127.0.0.1:")
    go_live(blender, int(re.search(r"listening on 127.0.0.1:(\d+)", node.out)[1]))

    @blender.run
    def _():
        wait_for(lambda: "Following" in drawn_text())
        for frame in range(1, 32):
            bpy.context.scene.frame_set(frame)
            time.sleep(1 / 30)

    def latest(field):
        return table(robot.states[-1:], ["elbow", "gripper"], field)[1][0]

    node.wait_for(lambda: np.allclose(latest("position"), [0.6, 0.02], atol=1e-4), "the last key")

    @blender.run
    def _():
        ops.stop_live()

    node.wait_for(lambda: not latest("velocity").any(), "rest")
    elbow, speed = (table(robot.states, ["elbow"], each)[1] for each in ("position", "velocity"))
    assert ((elbow > 0.1) & (elbow < 0.5)).any()
    assert np.abs(speed).max() <= 3.0
    assert node.running

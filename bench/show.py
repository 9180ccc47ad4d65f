"""A show on the stand-in: how soon it answers a cue, and how near its frame a marker comes.

`show.py hour` runs an hour on a made-up clock instead, and measures memory. That takes minutes.
"""

import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import report

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test" / "support"))
from ros_harness import Ros, table, wait_for
from ros_rig import URDF
from show_bench import PERIOD, ShowBench, breathing, sampled, some_clips

from pose2robo_ros import write_csv

CUES = 12
MARKER_POSITION = 0.1  # rad: the elbow passes it at full speed, at the marker's frame


def write_show(folder):
    """Only the cued clip moves the elbow, so its first motion is the transition's."""
    idle = sampled(PERIOD, shoulder=lambda t: 0.2 * np.sin(np.pi * t), elbow=lambda t: 0 * t)
    nod = sampled(1, [("down", 0.5)], elbow=lambda t: MARKER_POSITION - 0.05 * np.cos(np.pi * t))
    write_csv(idle, folder / "idle.csv")
    write_csv(nod, folder / "nod.csv")
    (folder / "show.yaml").write_text("idle: idle.csv\nclips: {nod: nod.csv}")
    (folder / "rig.urdf").write_text(URDF)


def cues_and_markers(ros):
    from std_msgs.msg import String

    write_show(ros.folder)
    standin = ros.standin("rig.urdf", "--controller", "arm", "--rate", "200")
    events = []
    ros.node.create_subscription(
        String, "pose2robo/events", lambda m: events.append((time.time(), json.loads(m.data))), 99
    )
    ros.start("show", "show.yaml", "--urdf", "rig.urdf", "--controller", "arm")
    cue = ros.publisher(String, "pose2robo/cue")
    random = np.random.default_rng(0)
    delays = []
    misses = []
    for _ in range(CUES):
        events.clear()
        wait_for(lambda: any((e["clip"], e["event"]) == ("idle", "start") for _, e in events))
        time.sleep(random.uniform(0.1, 1.0))
        standin.states.clear()
        sent = time.time()
        cue.publish(String(data="nod"))
        wait_for(lambda: any((e["clip"], e["event"]) == ("nod", "end") for _, e in events))
        stamps, elbow = table(standin.states, ["elbow"])
        delays.append(stamps[np.argmax(np.abs(elbow[:, 0]) > 1e-9)] - sent)
        row = np.argmax(elbow[:, 0] > MARKER_POSITION)
        passed = np.interp(MARKER_POSITION, elbow[row - 1 : row + 1, 0], stamps[row - 1 : row + 1])
        (heard,) = (at for at, event in events if event["event"] == "marker")
        misses.append(abs(heard - passed))
    for what, seconds, most in (("cue to motion", delays, 200), ("marker to frame", misses, 20)):
        detail = f"median {1e3 * np.median(seconds):.1f} ms"
        report(f"{what}, worst of {CUES}, in ms", 1e3 * max(seconds), at_most=most, detail=detail)


def memory_over_an_hour():
    bench = ShowBench(breathing(), some_clips(), {"sweep": "wait"})
    random = np.random.default_rng(0)
    peaks = []
    for _minute in range(60):
        for _ in range(10):
            bench.control.try_cue(random.choice(list(some_clips())))
            bench.wait(6)
        assert not bench.player.fault, bench.player.fault
        for record in (bench.robot.trace, bench.robot.sent, bench.events):
            record.clear()  # the test bench's own
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    detail = f"{peaks[4]:.1f} MiB, then {peaks[-1]:.1f} MiB"
    report("peak memory after 60 minutes over 5", peaks[-1] / peaks[4], at_most=1.02, detail=detail)


def main():
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
    for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory() as folder:
        ros = Ros(Path(folder))
        try:
            cues_and_markers(ros)
        finally:
            ros.close()


if __name__ == "__main__":
    if sys.argv[1:] == ["hour"]:
        memory_over_an_hour()
    else:
        main()

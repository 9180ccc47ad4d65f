"""A show on the stand-in: its CPU while idling, how soon it answers a cue, and its markers.

`show.py FOLDER` also runs the release whose source is in that folder, and reports the ratios.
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
from pose2robo_ros.model.resources import DEMO_ROBOTS, demo_show, demo_urdf

CUES = 12
IDLE_SECONDS = 10
MARKER_POSITION = 0.1  # rad: the elbow passes it at full speed, at the marker's frame


def write_show(folder):
    """Only the cued clip moves the elbow, so its first motion is the transition's."""
    idle = sampled(PERIOD, shoulder=lambda t: 0.2 * np.sin(np.pi * t), elbow=lambda t: 0 * t)
    nod = sampled(1, [("down", 0.5)], elbow=lambda t: MARKER_POSITION - 0.05 * np.cos(np.pi * t))
    write_csv(idle, folder / "idle.csv")
    write_csv(nod, folder / "nod.csv")
    (folder / "show.yaml").write_text("idle: idle.csv\nclips: {nod: nod.csv}")
    (folder / "rig.urdf").write_text(URDF)


def cpu_seconds(process):
    """User and system time so far, on Linux."""
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def idle_cpu(ros, env, robot):
    """The share of a core that a bundled show takes while it idles on the stand-in."""
    on_robot = ["--urdf", demo_urdf(robot), "--controller", "body"]
    ros.start("standin", *on_robot)
    show = ros.start("show", demo_show(robot), *on_robot, "--stale-after", 3, env=env)
    show.says("playing\n")
    before = cpu_seconds(show)
    time.sleep(IDLE_SECONDS)
    assert show.running and "error" not in show.err, show.err
    return (cpu_seconds(show) - before) / IDLE_SECONDS


def cues_and_markers(ros, env):
    """For each cue, the seconds until the robot moves, and from its marker to its frame."""
    from std_msgs.msg import String

    write_show(ros.folder)
    standin = ros.standin("rig.urdf", "--controller", "arm", "--rate", "200")
    events = []
    ros.node.create_subscription(
        String, "pose2robo/events", lambda m: events.append((time.time(), json.loads(m.data))), 99
    )
    ros.start("show", "show.yaml", "--urdf", "rig.urdf", "--controller", "arm", env=env)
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
    return delays, misses


def memory_over_an_hour():
    bench = ShowBench(breathing(), some_clips(), {"sweep": "wait"})
    random = np.random.default_rng(0)
    peaks = []
    for _minute in range(60):
        for _ in range(10):
            bench.control.cue(random.choice(list(some_clips())))
            bench.wait(6)
        assert not bench.player.fault, bench.player.fault
        for record in (bench.robot.trace, bench.robot.sent, bench.events, bench.said):
            record.clear()  # the test bench's own
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    detail = f"{peaks[4]:.1f} MiB, then {peaks[-1]:.1f} MiB"
    report("peak memory after 60 minutes over 5", peaks[-1] / peaks[4], at_most=1.02, detail=detail)


def measured(job, source, *arguments):
    """Run a job in a namespace of its own, with the show of the source in this folder."""
    env = {} if source is None else {"PYTHONPATH": str(Path(source).resolve())}
    with tempfile.TemporaryDirectory() as folder:
        ros = Ros(Path(folder))
        try:
            return job(ros, env, *arguments)
        finally:
            ros.close()


def main(other=None):
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
    for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(variable, None)
    for robot in DEMO_ROBOTS:
        ours = measured(idle_cpu, None, robot)
        report(f"an idling {robot}, in per cent of a core", 100 * ours)
        if other:
            theirs = measured(idle_cpu, other, robot)
            report("  over the other's", ours / theirs, at_most=0.5, detail=f"{theirs:.1%}")
    ours = measured(cues_and_markers, None)
    theirs = measured(cues_and_markers, other) if other else None
    for row, (what, most) in enumerate((("cue to motion", 200), ("marker to frame", 20))):
        median = 1e3 * np.median(ours[row])
        worst = 1e3 * max(ours[row])
        detail = f"median {median:.1f}"
        report(f"{what}, worst of {CUES}, in ms", worst, at_most=most, detail=detail)
        if theirs:
            other_median = 1e3 * np.median(theirs[row])
            detail = f"{other_median:.1f} ms, worst {1e3 * max(theirs[row]):.1f}"
            report("  median over the other's", median / other_median, detail=detail)


if __name__ == "__main__":
    if sys.argv[1:] == ["hour"]:
        memory_over_an_hour()
    else:
        main(*sys.argv[1:])

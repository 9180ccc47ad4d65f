"""A storm of cues on the real joint_trajectory_controller. `-s` shows the figures."""

import json
import time
from itertools import pairwise

import numpy as np
import pytest
from ros_rig import BOUNDED_URDF, JOINTS
from ros_robots import SCALINGS, Setup, accelerations
from show_bench import some_clips, write_show

pytest_plugins = ["ros_harness", "ros_robots"]
ACCELERATION = 6.0
CUES = 20


@pytest.mark.timeout(900)
@pytest.mark.parametrize("transport", ["action", "topic"])
@pytest.mark.parametrize("row", SCALINGS)
def test_every_handover_in_a_storm_of_cues_is_gentle(ros, start_real_robot, row, transport):
    from std_msgs.msg import String

    write_show(ros.folder, {})
    (ros.folder / "rig.urdf").write_text(BOUNDED_URDF)
    entry = {"has_acceleration_limits": True, "max_acceleration": ACCELERATION}
    limits = {"joint_limits": dict.fromkeys(JOINTS, entry)}
    (ros.folder / "limits.yaml").write_text(json.dumps(limits))
    robot = start_real_robot(Setup("rig.urdf", {"arm": JOINTS}, **SCALINGS[row]))
    words = ["--limits", "limits.yaml", "--controller", "auto", "--transport", transport]
    show = ros.start("show", "show.yaml", *words)
    show.says("playing")
    cue, random = ros.publisher(String, "pose2robo/cue"), np.random.default_rng(1)
    moments = []
    for _ in range(CUES):
        moments.append(time.time())
        cue.publish(String(data=str(random.choice(list(some_clips())))))
        time.sleep(random.choice([0.2, 0.5, 1.0, 1.8]))
    assert ros.call("pose2robo/stop").success
    assert show.wait() == 0 and "error" not in show.err, show.err

    stamps, output = robot.output("arm")
    assert np.ptp(output[:, 0]) > 0.3
    edges = stamps.searchsorted([*moments, np.inf])
    peaks = [
        np.abs(accelerations(stamps[begin - 10 : end], output[begin - 10 : end])).max()
        for begin, end in pairwise(edges)
    ]
    median, worst = np.percentile(peaks, [50, 100]) / ACCELERATION
    print(f"\n{row} by {transport}: acceleration over its limit, {median:.2f} and {worst:.2f}")
    assert median <= 1.05 and worst <= 2  # the fitted clip runs at its limit

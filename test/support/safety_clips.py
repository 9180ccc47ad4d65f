"""Limits, clips and an independent judge for the tests of the safety layer."""

from math import inf

import numpy as np
from scipy.interpolate import BPoly

from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.robot.limits import Limits


def make_limits(count=1, lower=-2.0, upper=2.0, velocity=2.0, acceleration=inf, jerk=inf):
    arrays = [np.zeros(count) + size for size in (lower, upper, velocity, acceleration, jerk, inf)]
    return Limits(tuple(f"j{k}" for k in range(count)), *arrays, np.zeros(count, dtype=bool))


def clip(positions, fps=30.0, first_frame=1):
    """As a CSV would give it: in six decimals."""
    table = np.round(np.asarray(positions, dtype=float).reshape(len(positions), -1), 6)
    rows = np.arange(len(table))
    names = [f"j{k}" for k in range(table.shape[1])]
    return Motion(names, rows / fps, table, frames=rows + first_frame)


def random_limits(random, count):
    def sizes(low, high, unknown):
        known = np.exp(random.uniform(np.log(low), np.log(high), count))
        if random.random() < unknown:
            return np.full(count, inf)
        return np.where(random.random(count) < 0.1, inf, known)

    reach = random.uniform(0.1, 2.5, (2, count)).round(4)
    rates = sizes(0.5, 8, 0.05), sizes(2, 60, 0.25), sizes(20, 3000, 0.45)
    return make_limits(count, -reach[0], reach[1], *rates)


KINDS = ("one", "two", "still", "waves", "steps", "linear", "noise", "clipped", "mixed")


def random_clip(random, limits, kind, size=1.0):
    """Within the position limits, and often on them."""
    count = len(limits.joint_names)
    fps = random.choice([24.0, 30.0, 60.0, 120.0])
    frames = {"one": 1, "two": 2}.get(kind, random.integers(3, 70))
    times = np.arange(frames)[:, None] / fps
    keys = random.uniform(-1, 1, (frames // 8 + 2, count))
    waves = np.sin(random.uniform(0.3, 9, count) * times + random.uniform(0, 7, count))
    steps = keys[np.arange(frames) // 8]
    shapes = {
        "still": np.tile(keys[0], (frames, 1)),
        "steps": steps,
        "linear": np.stack([np.interp(np.arange(frames) / 8, range(len(k)), k) for k in keys.T], 1),
        "noise": waves / 2 + random.normal(0, 10 ** random.uniform(-4, -1), waves.shape),
        "clipped": waves * 1.5,
        "mixed": np.where(np.arange(count) % 2, steps, waves),
    }
    part = np.clip(shapes.get(kind, waves), -1, 1) * size / 2 + 0.5
    return clip(limits.lower + part * (limits.upper - limits.lower), fps)


def controller_samples(trajectory, rate=1000):
    """What a controller makes of the points, by SciPy, with the robot at rest afterwards."""
    times = np.arange(trajectory.times[0], trajectory.times[-1] + 5 / rate, 1 / rate)
    if len(trajectory.times) == 1:
        return np.tile(trajectory.positions, (len(times), 1))
    span = np.diff(trajectory.times)[:, None]
    p, v, a = trajectory.positions, trajectory.velocities, trajectory.accelerations
    controls = [
        p[:-1],
        p[:-1] + v[:-1] * span / 5,
        p[:-1] + 2 * v[:-1] * span / 5 + a[:-1] * span**2 / 20,
        p[1:] - 2 * v[1:] * span / 5 + a[1:] * span**2 / 20,
        p[1:] - v[1:] * span / 5,
        p[1:],
    ]
    curve = BPoly(np.array(controls), trajectory.times.copy())  # SciPy 1.8 wants it writable
    return curve(np.minimum(times, trajectory.times[-1]))


def assert_keeps(samples, rate, limits, slack=1.002, rounding=1e-12, beyond=2.1e-5):
    """By finite differences, which never exceed the true derivative."""
    assert (samples >= limits.lower - beyond).all()
    assert (samples <= limits.upper + beyond).all()
    for order in (1, 2, 3):
        size = np.abs(np.diff(samples, order, axis=0)).max(axis=0, initial=0) * rate**order
        allowed = limits.rate(order) * slack + rounding * (2 * rate) ** order
        assert (size <= allowed).all(), (order, size, limits.rate(order))


def at_rest_before(samples):
    return np.concatenate([np.tile(samples[0], (3, 1)), samples])


URDF = """<robot name="test">
  <link name="base"/><link name="a"/><link name="b"/><link name="c"/>
  <link name="d"/><link name="e"/>
  <joint name="elbow" type="revolute"><parent link="base"/><child link="a"/>
    <limit lower="-2" upper="2" velocity="2" effort="9"/></joint>
  <joint name="wheel" type="continuous"><parent link="base"/><child link="b"/>
    <limit velocity="8" effort="9"/></joint>
  <joint name="finger" type="revolute"><parent link="a"/><child link="c"/>
    <limit lower="0" upper="1" velocity="0" effort="9"/></joint>
  <joint name="thumb" type="revolute"><parent link="a"/><child link="d"/>
    <limit lower="-1.5" upper="1" velocity="3" effort="9"/>
    <mimic joint="finger" multiplier="-2" offset="0.1"/></joint>
  <joint name="camera_mount" type="fixed"><parent link="a"/><child link="e"/></joint>
</robot>"""


def write_files(folder, first_frame=1, **columns):
    """A joint CSV of these columns, and the URDF above."""
    table = np.column_stack(list(columns.values()))
    table = np.column_stack([np.arange(len(table)) + first_frame, table])
    header = ",".join(["frame", *columns])
    np.savetxt(folder / "clip.csv", table, "%.6f", ",", header=header, comments="")
    (folder / "robot.urdf").write_text(URDF)
    return folder / "clip.csv", folder / "robot.urdf"

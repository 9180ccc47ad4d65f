"""What the benchmarks share. Each reports a ratio of two things measured in one run."""

import time
from importlib import metadata
from pathlib import Path


def example_urdf(filename):
    files = metadata.files("example-robot-data")
    return next(Path(file.locate()) for file in files if file.name == filename)


def g1_urdf():
    return example_urdf("g1_29dof_rev_1_0.urdf")


def best_times(*jobs, rounds=5):
    """Each job's best time in seconds. They take turns, so that a busy spell hits them all."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def report(what, value, *, at_least=None, at_most=None, detail=""):
    """Print one figure against its target."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    target = f">= {at_least:g}" if at_least is not None else ""
    target += f"<= {at_most:g}" if at_most is not None else ""
    verdict = "" if not target else "met" if met else "MISSED"
    print(f"{verdict:7}{what}: {value:.3g} {target and f'(target {target})'}  {detail}", flush=True)

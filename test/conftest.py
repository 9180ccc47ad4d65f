import os
import signal
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from starvation import StallProbe, StarvedMachine

from pose2robo_ros.cli.main import main

REAL_TIME_FIXTURES = {"ros", "browser"}
PROGRAM_FIXTURES = {*REAL_TIME_FIXTURES, "blender"}

# Tests must never reach a real robot: loopback only, and a domain for each test process.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
    os.environ.pop(variable, None)

# As the command does. Workers inherit it, and BLAS threads that spin would starve the nodes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A background job ignores Ctrl-C, and one under nohup a hang-up. The processes that the tests
# interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--most-cases", type=int, metavar="N", help="run only the first N cases of each test"
    )


@pytest.hookimpl(tryfirst=True)  # before -m selects by the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        mark_by_fixtures(item)
    if most := config.getoption("--most-cases"):
        keep_first_cases(config, items, most)


def keep_first_cases(config, items, most):
    """Another version of Python or NumPy shows in a test's first cases as well as in all."""
    counts = Counter()
    kept = []
    left_out = []
    for item in items:
        test = item.nodeid.partition("[")[0]
        counts[test] += 1
        is_kept = counts[test] <= most or item.get_closest_marker("every_case")
        (kept if is_kept else left_out).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def mark_by_fixtures(item):
    """Tests of real processes in real time get two more tries, but only on a starved machine."""
    if PROGRAM_FIXTURES & set(item.fixturenames):
        item.add_marker(pytest.mark.needs_programs)
    if REAL_TIME_FIXTURES & set(item.fixturenames):
        item.add_marker(pytest.mark.flaky(reruns=2, only_rerun=[StarvedMachine.__name__]))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    if not REAL_TIME_FIXTURES & set(item.fixturenames):
        yield
        return
    with StallProbe() as probe:
        outcome = yield
    failed = outcome.excinfo and not isinstance(outcome.excinfo[1], pytest.skip.Exception)
    can_rerun = item.config.pluginmanager.hasplugin("rerunfailures")
    if failed and can_rerun and probe.is_starved:
        starved = StarvedMachine(probe.longest_stall)
        starved.__cause__ = outcome.excinfo[1]
        outcome.force_exception(starved)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `pose2robo` in this process."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run

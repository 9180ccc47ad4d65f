"""On rigs drawn at random, a result is exact or a refusal, and never wrong."""

from collections import Counter

import numpy as np
import pytest
from clued_rigs import KINDS, draw_clued_rig
from drawn_rigs import draw_rig
from reference import robot_path
from rigs import advised_rests

from pose2robo_ros import load_urdf
from pose2robo_ros.model.resources import demo_urdf


def exact_share(robots, seeds):
    """Also follows the advice of each refusal that names a rest pose."""
    outcomes = Counter()
    for number, robot in enumerate(robots):
        for seed in range(seeds[number]):
            drawn = draw_rig(robot, np.random.default_rng([number, seed]))
            outcome = drawn.outcome()
            assert outcome != "wrong", f"seed {seed}, {drawn.style}"
            if outcome != "exact" and (rests := advised_rests(outcome)):
                assert "exact" in [drawn.outcome(rest=rest) for rest in rests], drawn.style
            outcomes[outcome == "exact"] += 1
    return outcomes[True] / outcomes.total()


@pytest.mark.parametrize("kind", KINDS)
def test_each_clue_gives_a_rest_pose_that_the_heads_do_not_show(kind):
    robot = load_urdf(robot_path("so101"))
    seeds = (0, 1) if kind == "cad" else (1, 4, 5)
    for seed in seeds:
        drawn = draw_clued_rig(robot, np.random.default_rng([7, seed]), kind)
        assert drawn.outcome() == "exact", drawn.style


@pytest.mark.long
def test_the_demo_robots():
    robots = [load_urdf(demo_urdf(name)) for name in ("arm", "humanoid")]
    assert exact_share(robots, seeds=(18, 3)) > 0.8


@pytest.mark.long
def test_real_robots():
    robots = [load_urdf(robot_path(name)) for name in ("so101", "ur5", "panda", "go2", "g1")]
    assert exact_share(robots, seeds=(14, 10, 8, 6, 2)) > 0.8

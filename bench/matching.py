"""How many rigs drawn at random are solved exactly: `python bench/matching.py [URDF ...]`.

They are the test suite's. Half are as people make them: misnamed, split up and bent at rest. Half
are as importers make them: posed at any joint and partly keyed, with a clue to the rest pose.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from harness import example_urdf, g1_urdf, report

from pose2robo_ros import load_urdf
from pose2robo_ros.model.resources import demo_urdf

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test" / "support"))
from clued_rigs import draw_clued_rig
from drawn_rigs import draw_rig

FIRST_SEED = 1000  # the tests use the seeds from 0
DRAWS_OF_AN_ARM = 50
DRAWS_OF_A_WALKER = 15


def default_urdfs():
    examples = ["so101.urdf", "ur5_robot.urdf", "panda.urdf", "go2.urdf"]
    return [demo_urdf("arm"), demo_urdf("humanoid"), *map(example_urdf, examples), g1_urdf()]


def main():
    totals = Counter()
    for path in sys.argv[1:] or default_urdfs():
        robot = load_urdf(path)
        draws = DRAWS_OF_AN_ARM if len(robot.joint_names) < 12 else DRAWS_OF_A_WALKER
        counts = Counter()
        start = time.process_time()
        for seed in range(FIRST_SEED, FIRST_SEED + draws):
            draw = draw_clued_rig if seed % 2 else draw_rig
            drawn = draw(robot, np.random.default_rng([len(robot.links), seed]))
            outcome = drawn.outcome()
            counts[outcome if outcome in ("exact", "wrong") else "refused"] += 1
            if outcome == "wrong":
                print(f"wrong: seed {seed}, {drawn.style}")
        each = (time.process_time() - start) / draws
        print(f"       {robot.name}: {dict(counts)}, {each:.2f} CPU seconds each", flush=True)
        totals += counts
    share = 100 * totals["exact"] / totals.total()
    report("drawn rigs solved exactly, %", share, at_least=88, detail=f"of {totals.total()}")
    report("drawn rigs solved wrongly", totals["wrong"], at_most=0)


if __name__ == "__main__":
    main()

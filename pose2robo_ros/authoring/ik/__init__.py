"""Inverse kinematics along whole paths.

`reach` splits the targets into chains that share no free joint, and `plan` chooses each chain's
path from candidates, the cheapest first:

1. `closed`: every branch of a closed form, where the geometry has one.
2. `follow`: each frame from the one before, by damped least squares (`descent`).
3. `search`: a beam search over the path, where following runs into a limit or a singularity.
   `relax` then smooths its result.

Each candidate is brought onto its goals and checked by `task`, so a poor one is never returned
in place of a better one. A chain is *redundant* if it has more free joints than its goals need;
its *posture* is the pose that it prefers within the null space.
"""

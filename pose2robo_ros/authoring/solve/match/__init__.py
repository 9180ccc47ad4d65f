"""Find which bone stands for which joint, and how the robot lies in the rig.

The model
---------
At rest, the rig is the robot at some joint positions q0, placed by a similarity transform:

    armature point = scale * rotation @ robot point + offset

A match is therefore three things: a *pairing* of bones with links, a *placement* (scale, rotation,
offset) and a *rest pose* q0. One such triple is a `Candidate`. A true one makes three predictions,
none of which depends on a name, or on which way a bone points:

1. The tree. A link's bone lies below the bone of the link above it.
2. The heads. A bone rotates about its head, so the head lies on its joint's axis. The distance
   *across* the axis must vanish. The distance *along* it is free, since sliding a pivot along its
   own axis changes no motion, but it is usually zero too.
3. The motion. Let D be a bone's rotation away from rest, in armature axes. By the product of
   exponentials, `D_base.T @ D_bone` is the product of the rotations of the joints between the two,
   each about its axis *as it lies at q0*. For one hinge, the clip thus shows the axis's direction,
   up to its sign, wherever the other joints go.

The search (`matching`)
-----------------------
Pairings come from the mapping (`stated`), from names (`names`), and from dynamic programming over
both trees (`tree_search`, on placements from `placement_search`). For a pairing, `alignment` fits
the placement at the expected rest pose. If the predictions fail, `rest_pose` frees q0 too, which
is kinematic calibration with the heads and axes as measurements (`rest_fit`).

Names are tried first, and stand if they leave nothing unexplained. That is the common case, and it
costs one fit. Otherwise all candidates are compared by one cost (`cost`), in which a name is worth
less than a joint's motion. `choice` separates those that tie, and `verdict` refuses a winner that
is still contradicted.

What heads and motion cannot show
---------------------------------
- The rest position of a joint with nothing off its axis below it, such as a last wrist joint.
- A first joint's rest position, as against a rig that is rotated about that joint's axis.
- Half a turn of a joint whose only witness is the direction of the next axis.

`rest_clues` settles these from link frames, Limit Rotation ranges and meshes, where the file has
them. Otherwise the expected rest position is taken: zero, or what the user gave. `open_questions`
refuses the match if anything makes that doubtful.
"""

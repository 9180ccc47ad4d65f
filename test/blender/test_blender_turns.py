"""Steps of more than half a turn keep their direction, and wraps stay no motion."""

import blender_scenes as scenes
import numpy as np
import pytest
from inside_blender import bpy, part

pytest_plugins = ["blender_harness"]


def wrap(degrees):
    return (degrees + 180) % 360 - 180


FRAMES = np.arange(12)
# The angle that is meant on each frame, and what the channel holds there.
TRACKS = {
    "200 degrees a frame": (200 * FRAMES, 200 * FRAMES),
    "half a turn a frame": (-180 * FRAMES, -180 * FRAMES),
    "over a turn a frame": (500 * FRAMES, 500 * FRAMES),
    "nearly a turn a frame": (355 * FRAMES, 355 * FRAMES),
    "stepped": (np.where(FRAMES < 6, -100, 100),) * 2,
    "stepped there and back": (np.where(abs(FRAMES - 6) < 3, 170, -170),) * 2,
    "baked keys that wrap": (40 * FRAMES, wrap(40 * FRAMES)),
    "fast baked keys that wrap": (130 * FRAMES, wrap(130 * FRAMES)),
    "baked keys that hover at 180": (179 + 2 * (FRAMES % 2), wrap(179 + 2 * (FRAMES % 2))),
    "a cycle that starts again": (60 * FRAMES, 60 * FRAMES % 360),
}


@pytest.fixture
def urdf(tmp_path):
    return scenes.lamp_urdf(tmp_path, reach=200)


@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize("keyed", ["bone", "object", "axis and angle", "a bone that is copied"])
def test_the_joint_turns_as_it_is_keyed(blender, urdf, track, keyed):
    meant, channel = np.radians(TRACKS[track])

    @blender.run
    def pan():
        keys = dict(enumerate(channel.tolist(), 1))
        joints = scenes.objects() if keyed == "object" else scenes.armature().pose.bones
        target = joints["turret"]
        if keyed == "axis and angle":
            target.rotation_mode, target.rotation_axis_angle = "AXIS_ANGLE", (0, 0, 0, 1)
            scenes.key(target, "rotation_axis_angle", 0, keys)
        elif keyed == "a bone that is copied":
            bpy.ops.object.mode_set(mode="EDIT")
            dial = target.id_data.data.edit_bones.new("dial")
            dial.head, dial.tail = (1, 0, 0), (1, 0.1, 0)
            bpy.ops.object.mode_set(mode="OBJECT")
            copy = joints["turret"].constraints.new("COPY_ROTATION")
            copy.target, copy.subtarget = target.id_data, "dial"
            joints["dial"].rotation_mode = "XYZ"
            scenes.turn(joints["dial"], "Z", keys)
        else:
            scenes.turn(target, "Z", keys)
        clip, whole = part("blender.scene.clip"), part("blender.scene.clip").CHUNK_FRAMES
        clip.CHUNK_FRAMES = 3  # the count must carry over from chunk to chunk
        try:
            return scenes.exported(urdf)["pan"]
        finally:
            clip.CHUNK_FRAMES = whole

    np.testing.assert_allclose(pan, meant, atol=1e-4)


@pytest.mark.parametrize(
    ("degrees", "signs"),
    [
        ([-100, -100, 100, 100], [1, 1, 1, 1]),
        ([0, 200, 400, 600], [1] * 4),
        ([0, 5, 9, 9], [1, -1] * 2),
    ],
)
def test_quaternions_count_up_to_three_quarters_of_a_turn(blender, urdf, degrees, signs):
    @blender.run
    def pan():
        turret = scenes.armature().pose.bones["turret"]
        turret.rotation_mode = "QUATERNION"
        for frame, (half, sign) in enumerate(zip(np.radians(degrees) / 2, signs, strict=True)):
            turret.rotation_quaternion = sign * np.array([np.cos(half), 0, 0, np.sin(half)])
            turret.keyframe_insert("rotation_quaternion", frame=frame)
        return scenes.exported(urdf)["pan"]

    np.testing.assert_allclose(pan, np.radians(degrees), atol=1e-4)


def test_a_constraint_overrules_the_keys(blender, urdf):
    @blender.run
    def pan():
        turret = scenes.armature().pose.bones["turret"]
        scenes.turn(turret, "Z", {1: 0.0, 3: 7.0}, "CONSTANT")
        limit = turret.constraints.new("LIMIT_ROTATION")
        limit.use_limit_z, limit.min_z, limit.max_z, limit.owner_space = True, -0.2, 0.2, "LOCAL"
        return scenes.exported(urdf)["pan"]

    np.testing.assert_allclose(pan, [0, 0, 0.2], atol=1e-4)

"""What a saved or exported scene shows of its rest pose, and what it has lost."""

import blender_scenes as scenes
import numpy as np
import pytest
from inside_blender import bpy

from pose2robo_ros import InputError, load_motion, load_urdf
from pose2robo_ros.formats.bones.gltf import open_gltf
from pose2robo_ros.model.geometry.surface_moments import centroid_and_covariance

pytest_plugins = ["blender_harness"]


def test_an_action_from_a_missing_library_is_refused(blender, tmp_path):
    library, scene = tmp_path / "moves.blend", tmp_path / "scene.blend"

    @blender.run
    def _():
        chain = scenes.objects()
        scenes.turn(chain["turret"], "Z", {1: 0.0, 11: 0.2})
        scenes.turn(chain["shade"], "Y", {1: 0.0, 11: 0.5})
        keys = chain["shade"].animation_data
        bpy.data.libraries.write(str(library), {keys.action})
        with bpy.data.libraries.load(str(library), link=True) as (theirs, ours):
            ours.actions = theirs.actions
        keys.action = ours.actions[0]
        bpy.ops.wm.save_as_mainfile(filepath=str(scene), copy=True)

    library.unlink()
    with pytest.raises(InputError, match=r"moves\.blend.*cannot be found"):
        load_motion(scene, load_urdf(scenes.lamp_urdf(tmp_path)))


def test_gltf_meshes_are_measured_on_their_bones_at_rest(blender, tmp_path):
    path = tmp_path / "lamp.glb"

    @blender.run
    def _():
        lamp = scenes.armature()
        bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0.1, 0.2, 0.3))
        skinned = bpy.context.object
        skinned.vertex_groups.new(name="shade").add(range(8), 1.0, "REPLACE")
        skinned.modifiers.new("skin", "ARMATURE").object = lamp
        skinned.parent = lamp
        bpy.ops.mesh.primitive_cube_add(size=0.2, location=(0.3, 0.1, 0.2))
        scenes.hang(bpy.context.object, lamp, "turret")
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0.7, 11: 0.2})
        bpy.ops.export_scene.gltf(filepath=str(path))

    with open_gltf(path) as (rig, _):
        for bone, area, centre in (
            ("shade", 0.06, (0.1, 0.2, 0.3)),
            ("turret", 0.24, (0.3, 0.1, 0.2)),
        ):
            moments = np.reshape(rig.clues[bone].surface, (4, 4))
            assert moments[3, 3] == pytest.approx(area, rel=1e-4)
            np.testing.assert_allclose(centroid_and_covariance(moments)[0], centre, atol=1e-5)


def test_baked_links_that_hold_still_belong_to_the_rig(blender, tmp_path):
    urdf = scenes.lamp_urdf(tmp_path)
    root = load_urdf(urdf).root

    @blender.run
    def _():
        from mathutils import Matrix

        for frame, elbow in (1, 0.4), (2, 0.5), (3, 0.9):
            world, above = Matrix(), np.zeros(3)
            placed = {root: world}
            angles = (0.6, 0.3, elbow, -0.2)
            for (_, link, place, axis), angle in zip(scenes.LAMP, angles, strict=True):
                world = world @ Matrix.Translation(place - above) @ Matrix.Rotation(angle, 4, axis)
                placed[link], above = world, np.array(place)
            for link, world in placed.items():
                name = f"lamp_{link}_mesh"
                part = bpy.data.objects.get(name) or scenes.thing(name, bpy.data.meshes.new(name))
                part.matrix_basis = world
                part.keyframe_insert("location", frame=frame)
                part.keyframe_insert("rotation_euler", frame=frame)
        last = [column[-1] for column in scenes.exported(urdf).values()]
        np.testing.assert_allclose(last, [3, 0.6, 0.3, 0.9, -0.2], atol=1e-4)

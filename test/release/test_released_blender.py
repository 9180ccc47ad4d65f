"""Blender's operators and stored settings, and the .blend file that each release saved."""

import json
import shutil

import numpy as np
import pytest
from inside_blender import bpy, export, ops, panel
from reference import read_table
from releases import FOLDER, RELEASES, assert_still_offered

pytest_plugins = ["blender_harness"]


def test_operators_and_settings(blender):
    @blender.run
    def facts():
        def describe(subject, properties):
            for each in properties:
                name = f"{subject}.{each.identifier}"
                yield f"{name} is a {each.type}"
                if each.type == "ENUM":
                    # A .blend file stores the number, and a script uses the word.
                    yield from (
                        f"{name} stores {i.identifier} as {i.value}" for i in each.enum_items
                    )
                if each.type == "COLLECTION":
                    yield from describe(name, each.fixed_type.properties)
                elif each.type != "POINTER":
                    # A .blend file stores only what differs from the default.
                    is_array = getattr(each, "is_array", False)
                    default = list(each.default_array) if is_array else each.default
                    yield f"{name} defaults to {default!r}"

        found = list(describe("settings", panel().bl_rna.properties))
        for name in dir(ops):
            found.append(f"{name} is an operator")
            found += describe(name, getattr(ops, name).get_rna_type().properties)
        return [fact for fact in found if ".rna_type " not in fact]

    assert_still_offered("blender", facts)


@pytest.mark.parametrize("release", RELEASES)
def test_a_saved_scene_keeps_every_setting_and_exports_the_same_csv(blender, tmp_path, release):
    folder = shutil.copytree(FOLDER / release, tmp_path / "stored")
    saved = json.loads((folder / "scene_settings.json").read_text())
    # That release showed `frame_range` under this second name, which files never held.
    saved["scene"].pop("range_choice", None)

    @blender.run
    def opened():
        def plain(value):
            if isinstance(value, bpy.types.ID):
                return value.name
            if isinstance(value, bool | int | float | str):
                return value
            return list(value)

        bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"))
        settings = {key: plain(getattr(panel(), key)) for key in saved["scene"]}
        joints = [
            {key: plain(getattr(joint, key)) for key in saved["joints"][0]}
            for joint in panel().joints
        ]
        export(folder / "again.csv")
        return {"scene": settings, "joints": joints}

    assert opened == saved
    header, rows = read_table(folder / "again.csv")
    saved_header, saved_rows = read_table(folder / "scene.csv")
    assert header == saved_header
    np.testing.assert_allclose(rows, saved_rows, atol=1e-4)

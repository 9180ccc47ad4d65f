"""The zip, the stored settings, the translation, and life beside Pose2RoboAction."""

import ast
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from blender_harness import assert_same_csv
from inside_blender import (
    ADDON,
    armature_from,
    bpy,
    build,
    drawn,
    drawn_text,
    export,
    ops,
    panel,
    part,
    refusal,
    said,
    their_settings,
)
from reference import reference_path

import pose2robo_ros
from pose2robo_ros.blender.ui.chinese import CHINESE
from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["blender_harness"]
PACKAGE = Path(pose2robo_ros.__file__).parent


def test_the_zip_holds_the_packages_own_files_and_needs_only_what_blender_ships(cli, tmp_path):
    for name in ("a.zip", "b.zip"):
        assert cli("blender-extension", "-o", tmp_path / name).status == 0
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    shipped = {*sys.stdlib_module_names, "numpy", "bpy", "bmesh", "mathutils"}
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert (
            f'version = "{pose2robo_ros.__version__}"'
            in archive.read("blender_manifest.toml").decode()
        )
        modules = [name for name in archive.namelist() if name.startswith("pose2robo_ros/")]
        assert "pose2robo_ros/authoring/solve/solver.py" in modules
        for name in modules:
            assert archive.read(name) == (PACKAGE.parent / name).read_bytes()
            for node in ast.parse(archive.read(name)).body:
                if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                    imported = getattr(node, "module", node.names[0].name)
                    assert imported.split(".")[0] in shipped, name
    assert cli("blender-extension", "-o", tmp_path / "none" / "c.zip").status == 2


def test_it_can_be_switched_off_and_on_and_keeps_the_scenes_settings(blender):
    urdf = demo_urdf()

    @blender.run
    def _():
        build(urdf)
        bpy.ops.preferences.addon_disable(module=ADDON)
        assert not hasattr(bpy.context.scene, "pose2robo_ros")
        assert not bpy.app.handlers.frame_change_post
        bpy.ops.preferences.addon_enable(module=ADDON)
        assert panel().joints["elbow"].bone == "elbow"


def test_the_stored_format_is_version_1(blender):
    """Files hold only what differs from these defaults, and choices as their numbers."""

    @blender.run
    def stored():
        def describe(each):
            if each.type == "ENUM":
                return each.default, {item.value: item.identifier for item in each.enum_items}
            if getattr(each, "is_array", False):
                return each.default_array[:]
            return getattr(each, "default", each.type)

        groups = (panel(), panel().joints.add())
        return [{each.identifier: describe(each) for each in g.bl_rna.properties} for g in groups]

    axes, zero = {0: "X", 1: "Y", 2: "Z"}, (0, 0, 0)
    # fmt: off
    settings = {
        "version": 1, "armature": "POINTER", "urdf": "", "action": "POINTER", "slot": "",
        "frame_range": ("AUTO", {0: "ACTION", 1: "TIMELINE", 2: "AUTO"}),
        "unit": ("RADIAN", {0: "RADIAN", 1: "DEGREE"}),
        "export_path": "//CsvOutput/export.csv", "dump_path": "//CsvOutput/export.jsonl.gz",
        "joints": "COLLECTION", "use_projected": True, "other_proportions": False,
        "root_columns": ("AUTO", {0: "AUTO", 1: "ALWAYS", 2: "NEVER"}),
        "root_bone": "", "root_link": "", "euler_correction": zero, "travel_scale": 1,
        **{f"column_{each}": f"root pos {each}" for each in "xyz"},
        **{f"column_q{each}": f"root rot {each}" for each in "xyzw"},
        "use_alignment": False, "turn_deg": zero, "scale": 1, "offset": zero,
        "acceleration": 0, "jerk": 0, "xacro_arguments": "", "expanded_urdf": "",
    }
    joint = {
        "name": "", "kind": ("EXACT", {0: "EXACT", 1: "PROJECTED", 2: "HELD", 3: "PROPERTY"}),
        "property_name": "", "property_scale": 0, "property_offset": 0,
        "bone": "", "rest": 0, "hold": 0, "base_bone": "", "target_bone": "",
        "reference_i": ("X", axes), "active_j": ("X", axes), "normal_k": ("Z", axes),
        "initial_angle_deg": 0, "reverse": False, "threshold_deg": 180,
        "velocity": 0, "acceleration": 0, "jerk": 0,
    }
    # fmt: on
    for promised, found in zip((settings, joint), stored, strict=True):
        assert {key: found.get(key) for key in promised} == promised


def test_a_file_is_stamped_with_the_version_and_a_newer_one_is_refused(blender, tmp_path):
    urdf, path = demo_urdf(), str(tmp_path / "scene.blend")

    @blender.run
    def _():
        build(urdf)
        for version in (1, 2):
            bpy.ops.wm.save_as_mainfile(filepath=path)
            bpy.ops.wm.open_mainfile(filepath=path)
            assert (panel().is_property_set("version"), panel().version) == (True, version)
            panel().version = 2
        assert "upgrade" in refusal(ops.export_csv)
        assert "newer extension" in drawn_text()


def test_every_word_of_the_interface_has_its_chinese(blender):
    urdf = demo_urdf()

    @blender.run
    def words():
        build(urdf)
        ops.add_joint()
        panels = part("blender.ui.panels")
        found = {text for text, translated in drawn() if translated}
        found |= {*panels.LIVE_STATES.values(), *(each.bl_label for each in panels.CLASSES[1:])}
        kinds = [getattr(ops, name).get_rna_type() for name in dir(ops)]
        found |= {text for kind in kinds for text in (kind.name, kind.description)}
        kinds += [
            each.bl_rna for each in (panel(), panel().joints[0], part("blender.live").preferences())
        ]
        token = bpy.context.window_manager.bl_rna.properties["pose2robo_ros_token"]
        for each in [token, *(each for kind in kinds for each in kind.properties)]:
            if each.is_runtime and not each.is_hidden and each.type != "COLLECTION":
                for item in [each, *getattr(each, "enum_items", ())]:
                    found |= {item.name, item.description}
        return found

    for source in (PACKAGE / "blender").rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("phrase"):
                words.add(node.args[0].value)
    assert words - {"", "X", "Y", "Z", "QX", "QY", "QZ", "QW", "URDF", "SRDF", "CSV"} == set(
        CHINESE
    )
    for english, chinese in CHINESE.items():
        assert sorted(each.split("}")[0] for each in english.split("{")[1:]) == sorted(
            each.split("}")[0] for each in chinese.split("{")[1:]
        )


def test_the_list_can_be_edited_by_hand(blender, tmp_path):
    urdf = demo_urdf()

    @blender.run
    def _():
        build(urdf)
        panel().urdf, panel().root_bone, panel().root_link = "", "", ""
        panel().use_alignment = False
        while panel().joints:
            ops.remove_joint()
        assert "nothing to export" in refusal(export, path=tmp_path / "out.csv")
        for _ in range(2):
            ops.add_joint()
        ops.move_joint(step=-1)
        ops.move_joint(step=-1)
        assert panel().joints.keys() == ["joint_2", "joint_1"]
        assert "joint_2" in refusal(export, path=tmp_path / "out.csv")
        for item in panel().joints:
            item.name, item.base_bone, item.target_bone = "same", "shoulder_lift", "elbow"
        assert 'duplicate joint "same"' in refusal(export, path=tmp_path / "out.csv")


PARITY = ("reverse_offset_degree", "reverse_offset_radian", "root_corrected", "threshold_210")


@pytest.mark.parametrize("case", [*PARITY, "awkward_names", "root_only"])
def test_taken_over_settings_give_pose2roboactions_numbers(blender, cli, tmp_path, case):
    folder = reference_path("cases", "parity", case)
    mapping = yaml.safe_load((folder / "mapping.yaml").read_text(encoding="utf-8"))
    with_headless = case == PARITY[0]

    @blender.run
    def _():
        assert "no settings" in refusal(ops.take_over)
        armature = armature_from(folder / "clip.jsonl.gz")
        with their_settings(mapping, armature) as theirs:
            theirs.export_path = str(tmp_path / "enabled.csv")
            theirs.joints_list.add()  # one that was never filled in
            bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "theirs.blend"), copy=True)
            ops.take_over()
            assert "left out" in said("WARNING")
            ops.export_csv()
        panel().joints.clear()
        panel().unit, panel().root_bone = "RADIAN", ""
        ops.take_over()
        export(tmp_path / "disabled.csv")
        drawn()

    names = ["enabled", "disabled"]
    if with_headless:
        assert cli("solve", tmp_path / "theirs.blend", "-o", tmp_path / "headless.csv").status == 0
        names.append("headless")
    for name in names:
        atol = 1e-3 if mapping.get("unit") == "degree" else 2e-5
        assert_same_csv(tmp_path / f"{name}.csv", folder / "expected.csv", atol)


@pytest.mark.parametrize("case", ["reverse_offset_degree", "root_corrected"])
def test_a_projected_rig_imports_its_own_csv(blender, tmp_path, case):
    folder = reference_path("cases", "parity", case)
    mapping = yaml.safe_load((folder / "mapping.yaml").read_text(encoding="utf-8"))

    @blender.run
    def _():
        with their_settings(mapping, armature_from(folder / "clip.jsonl.gz")):
            ops.take_over()
        ops.import_csv(filepath=str(folder / "expected.csv"), degrees=panel().unit == "DEGREE")
        assert not said("WARNING")
        export(tmp_path / "out.csv")

    assert_same_csv(tmp_path / "out.csv", folder / "expected.csv", 1e-3)

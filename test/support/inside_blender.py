"""The other end of blender_harness: a Blender with the extension installed, and helpers for tests.

Functions passed to `blender.run` see this module's names. In the test process `bpy` is None.
"""

import gzip
import importlib
import json
import os
import sys
import time
import traceback
from contextlib import contextmanager
from multiprocessing.connection import Connection
from types import SimpleNamespace

import blender_scenes as scenes  # noqa: F401
import numpy as np

ADDON = "bl_ext.user_default.pose2robo_ros"
bpy = ops = None


def part(name):
    """A module of the installed extension."""
    return importlib.import_module(f"{ADDON}.pose2robo_ros.{name}")


def panel():
    return bpy.context.scene.pose2robo_ros


def said(level=None):
    messages = part("blender.session").state.messages
    return "\n".join(text for kind, text in messages if level in (None, kind))


def refusal(operator, **options):
    try:
        operator(**options)
    except RuntimeError as error:
        assert "Traceback" not in str(error), error
        return str(error)
    raise AssertionError("the operator did not fail")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def build(urdf, **options):
    panel().urdf = str(urdf)
    ops.build_rig(**{"meshes": False, **options})
    return panel().armature


def key_joints(armature, names, rows, frames=None):
    """Key a built rig's one free channel for each joint."""
    for frame, row in zip(frames or range(1, len(rows) + 1), rows, strict=True):
        for name, value in zip(names, row, strict=True):
            bone = armature.pose.bones[name]
            channel = "rotation_euler" if bone.lock_location[1] else "location"
            getattr(bone, channel)[1] = value
            bone.keyframe_insert(channel, index=1, frame=frame)


def export(path):
    panel().export_path = str(path)
    ops.export_csv()
    return path


def armature_from(dump):
    """An animator's rig, as a dump shows it, with its clip as an action."""
    from mathutils import Matrix

    def square(matrix):
        return Matrix([*matrix.tolist(), [0, 0, 0, 1]])

    wire = part("formats.bones.wire")
    header, *lines = map(json.loads, gzip.decompress(dump.read_bytes()).splitlines())
    rig = wire.rig_from_header(header, "", "")
    frames = part("model.rig").BoneFrames.join(
        [wire.frame_from_line(line, rig, "") for line in lines]
    )
    scene = bpy.context.scene
    scene.unit_settings.scale_length = rig.meters_per_unit
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    scene.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [armature.data.edit_bones.new(name) for name in rig.bone_names]
    for bone, parent, rest in zip(bones, rig.parents, rig.rest, strict=True):
        bone.tail = (0, 0.2 / rig.meters_per_unit, 0)
        bone.matrix, bone.parent = square(rest), bones[parent] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame, world, pose in zip(frames.numbers, frames.world, frames.pose, strict=True):
        armature.matrix_basis = square(world)
        for name, parent, rest, own in zip(
            rig.bone_names, rig.parents, rig.rest, pose, strict=True
        ):
            above = Matrix()
            if parent >= 0:
                above = square(pose[parent]) @ square(rig.rest[parent]).inverted()
            armature.pose.bones[name].matrix_basis = (above @ square(rest)).inverted() @ square(own)
        for target in (armature, *armature.pose.bones):
            turn = "rotation_euler" if target == armature else "rotation_quaternion"
            for channel in ("location", turn, "scale"):
                target.keyframe_insert(channel, frame=frame)
    return armature


@contextmanager
def their_settings(mapping, armature):
    """Properties named as Pose2RoboAction's, registered for a while and set from a mapping."""
    props = bpy.props

    def group(name, fields):
        kind = type(name, (bpy.types.PropertyGroup,), {"__annotations__": fields})
        bpy.utils.register_class(kind)
        return kind

    def choice(*words, **more):
        return props.EnumProperty(items=[(word, word, "") for word in words], **more)

    columns = [f"{kind}_{c}_name" for kind, some in (("pos", "xyz"), ("rot", "xyzw")) for c in some]
    joint = group(
        "TheirJoint",
        {key: props.StringProperty() for key in ("joint_name", "base_bone", "target_bone")}
        | {f"axis_{c}": choice(*"XYZ", default="Z" if c == "k" else "X") for c in "ijk"}
        | {"is_reverse": props.BoolProperty(), "offset_angle": props.FloatProperty()}
        | {"threshold": props.FloatProperty(default=180)},
    )
    top = group(
        "TheirSettings",
        {key: props.StringProperty(default="root " + key[:5].replace("_", " ")) for key in columns}
        | {key: props.StringProperty() for key in ("root_bone", "export_path")}
        | {"export_root": props.BoolProperty(), "angle_unit": choice("RADIAN", "DEGREE")}
        | {"correction_euler": props.FloatVectorProperty(subtype="EULER")}
        | {"target_armature": props.PointerProperty(type=bpy.types.Object)}
        | {"joints_list": props.CollectionProperty(type=joint)},
    )
    bpy.types.Scene.pose2robo_settings = props.PointerProperty(type=top)
    theirs, root = bpy.context.scene.pose2robo_settings, mapping.get("root") or {}
    theirs.target_armature, theirs.angle_unit = armature, mapping.get("unit", "radian").upper()
    theirs.export_root, theirs.root_bone = bool(root), root.get("bone", "root")
    theirs.correction_euler = np.radians(root.get("euler_correction_deg", (0, 0, 0)))
    for key, name in zip(columns, root.get("columns", ()), strict=False):
        setattr(theirs, key, name)
    for entry in mapping.get("joints") or ():
        item, offset = theirs.joints_list.add(), entry.get("initial_angle_deg", 0)
        item.joint_name, item.is_reverse = entry["name"], entry.get("reverse", False)
        item.base_bone, item.target_bone = entry["base_bone"], entry["target_bone"]
        item.axis_i, item.axis_j = entry["reference_i"], entry["active_j"]
        item.axis_k, item.threshold = entry["normal_k"], entry.get("threshold_deg", 180)
        item.offset_angle = offset if theirs.angle_unit == "DEGREE" else np.radians(offset)
    try:
        yield theirs
    finally:
        del bpy.types.Scene.pose2robo_settings
        bpy.utils.unregister_class(top)
        bpy.utils.unregister_class(joint)


def modal_job(name):
    """Press a button as a window would, and return a function that delivers an event to it."""
    kind = getattr(part("blender.ui.jobs"), f"POSE2ROBO_ROS_OT_{name}")
    methods = {"prepare": kind.prepare, "finish": kind.finish, "report": print}
    job = type("Job", kind.__bases__[:1], methods)()
    timers = dict.fromkeys(("event_timer_add", "event_timer_remove", "modal_handler_add"))
    manager = SimpleNamespace(**{call: lambda *_, **__: None for call in timers})
    screen = SimpleNamespace(is_animation_playing=False)
    context = SimpleNamespace(
        scene=bpy.context.scene, screen=screen, window=None, window_manager=manager
    )
    assert job.invoke(context, None) == {"RUNNING_MODAL"}
    return lambda event: job.modal(context, SimpleNamespace(type=event))


class Layout:
    """Stands in for UILayout, which needs a window. Every call is checked against the real RNA."""

    def __init__(self, texts):
        vars(self)["texts"] = texts

    def __setattr__(self, name, value):
        assert name in bpy.types.UILayout.bl_rna.properties, name
        vars(self)[name] = value

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*values, **named):
            given = {**dict(zip(parameters.keys(), values, strict=False)), **named}
            assert set(given) <= set(parameters.keys()), (name, given)
            assert given.get("icon", "NONE") in _icons(), given
            for data, key in (("data", "property"), ("search_data", "search_property")):
                assert key not in given or given[key] in given[data].bl_rna.properties, given
            if "text" in given:
                self.texts.append((given["text"], given.get("translate", True)))
            if name == "template_list":
                for item in getattr(values[2], values[3]):
                    draw = getattr(bpy.types, values[0]).draw_item
                    draw(None, bpy.context, self, values[2], item, 0, values[4], values[5])
            if name == "operator":
                module, _, operator = values[0].partition(".")
                getattr(getattr(bpy.ops, module), operator).get_rna_type()
                return type("Properties", (), {})()
            return Layout(self.texts)

        return call


def _icons():
    return bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items


def drawn():
    """Draw every panel. Returns (text, whether Blender is to translate it)."""
    texts = []
    for kind in part("blender.ui.panels").CLASSES:
        if hasattr(kind, "fill") and getattr(kind, "poll", bool)(bpy.context):
            methods = {name: value for name, value in vars(kind).items() if name[:2] != "__"}
            kind.draw(type("Panel", (), {**methods, "layout": Layout(texts)})(), bpy.context)
    return texts


def drawn_text():
    return " ".join(text for text, _ in drawn())


def _serve(descriptor, extension):
    global bpy, ops
    sys.modules["inside_blender"] = sys.modules["__main__"]  # for blender_scenes
    import bpy

    for absent in ("pose2robo_ros", "scipy", "xacro", "simdjson", "orjson", "trimesh"):
        sys.modules[absent] = None  # Blender ships none of them
    ops = bpy.ops.pose2robo_ros
    bpy.ops.extensions.package_install_files(
        filepath=extension, repo="user_default", enable_on_install=True
    )
    # The zip brings its own PyYAML, which this environment's must not stand in for.
    wheels = [folder for folder in sys.path if os.environ["BLENDER_USER_RESOURCES"] in folder]
    sys.path[:0] = wheels
    assert importlib.import_module("yaml").__file__.startswith(tuple(wheels))
    pipe = Connection(descriptor)
    while True:
        source, filename, name, values = pipe.recv()
        scope = {**globals(), "np": np, **values}
        try:
            exec(compile(source, filename, "exec"), scope)
            pipe.send((scope[name](), None))
        except Exception:
            pipe.send((None, traceback.format_exc()))


if __name__ == "__main__":
    try:
        _serve(int(sys.argv[1]), sys.argv[2])
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    os._exit(0)  # the bpy module can hang as Python ends

"""Small scenes as animators make them, for functions that run in Blender as `scenes.NAME`."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

# A desk lamp. Each joint: its name, the part that it moves, its place in the world, and its axis.
LAMP = (
    ("pan", "turret", (0, 0, 0.05), "Z"),
    ("shoulder", "upper", (0.02, 0, 0.1), "Y"),
    ("elbow", "fore", (0.02, 0, 0.3), "Y"),
    ("wrist", "shade", (0.22, 0, 0.3), "Y"),
)


def lamp_urdf(folder, reach=3.0, extra=""):
    """The pan may turn to `reach` either way."""
    text, parent, origin = '<link name="base_link"/>', "base_link", np.zeros(3)
    for joint, link, place, axis in LAMP:
        limit = reach if joint == "pan" else 2.0
        text += (
            f'<link name="{link}"/><joint name="{joint}" type="revolute"><parent link="{parent}"/>'
            f'<child link="{link}"/><origin xyz="{" ".join(map(str, place - origin))}"/>'
            f'<axis xyz="0 {int(axis == "Y")} {int(axis == "Z")}"/>'
            f'<limit lower="{-limit}" upper="{limit}" effort="2" velocity="6"/></joint>'
        )
        parent, origin = link, np.array(place)
    (folder / "lamp.urdf").write_text(f'<robot name="lamp">{text}{extra}</robot>')
    return folder / "lamp.urdf"


def thing(name, data=None, at=(0, 0, 0)):
    import bpy

    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    made.location = at
    return made


def armature(name="Lamp", joints=LAMP):
    """Its bones have the world's axes, and Euler rotations."""
    import bpy

    made = bpy.context.view_layer.objects.active = thing(name, bpy.data.armatures.new(name))
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for _, link, place, _ in joints:
        bone = made.data.edit_bones.new(link)
        bone.head, bone.tail, bone.parent = place, np.add(place, (0, 0.04, 0)), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in made.pose.bones:
        bone.rotation_mode = "XYZ"
    return made


def hang(child, parent, bone=""):
    """As Blender's Parent with Keep Transform."""
    import bpy

    child.parent = parent
    if bone:
        child.parent_type, child.parent_bone = "BONE", bone
    bpy.context.view_layer.update()
    child.matrix_parent_inverse = _frame(child).inverted()
    return child


def _frame(child):
    """That of its parent, in the world."""
    return child.matrix_world @ child.matrix_basis.inverted()


def objects(joints=LAMP):
    """The lamp as a chain of empties, by name."""
    chain = {"stand": thing("stand")}
    for _, link, place, _ in joints:
        chain[link] = hang(thing(link, at=place), list(chain.values())[-1])
    return chain


def key(target, path, index, keys, interpolation="LINEAR"):
    """`keys` is frame to value. Returns the curve."""
    from inside_blender import part

    actions, owner = part("blender.scene.actions"), target.id_data
    full = path if target == owner else target.path_from_id() + "." * (path[0] != "[") + path
    for frame, value in keys.items():
        actions.set_channel(owner, full, index, value)
        is_array = not isinstance(owner.path_resolve(full), int | float)
        target.keyframe_insert(path, index=index if is_array else -1, frame=frame)
    curves = actions.assigned_curves(owner.animation_data)
    (curve,) = (each for each in curves if (each.data_path, each.array_index) == (full, index))
    for point in curve.keyframe_points:
        point.interpolation = interpolation
    return curve


def turn(target, axis, keys, interpolation="LINEAR"):
    return key(target, "rotation_euler", "XYZ".index(axis), keys, interpolation)


def put_away(owner, name, start=None):
    """Take the active action off, and keep it: with a `start`, as an NLA strip there."""
    data = owner.animation_data
    action = data.action
    action.name, action.use_fake_user = name, True
    if start is not None:
        data.nla_tracks.new().strips.new(name, start, action)
    data.action = None
    return action


def exported(urdf):
    """Export CSV's columns by name."""
    from inside_blender import export, panel

    if panel().urdf != str(urdf):
        panel().urdf = str(urdf)
    header, *rows = export(urdf.with_name("out.csv")).read_text().splitlines()
    table = np.array([row.split(",") for row in rows], float)
    return dict(zip(["frame", *header.split(",")[1:]], table.T, strict=True))


def clip():
    """The rig and all its frames, as Export Dump has them."""
    import bpy
    from inside_blender import part

    with part("blender.scene.clip").open_clip(bpy.context.scene) as opened:
        return opened.rig, part("model.rig").BoneFrames.join(list(opened.chunks()))


@contextmanager
def live_lines():
    """Go live with no socket. The list gets each header and frame line that would be sent."""
    from inside_blender import ops, part

    live, sent = part("blender.live"), []
    recorder = SimpleNamespace(send=lambda *lines: sent.append(lines), close=lambda: None)
    real, live.FrameSender = live.FrameSender, lambda *_: recorder
    try:
        ops.go_live()
        yield sent
    finally:
        ops.stop_live()
        live.FrameSender = real

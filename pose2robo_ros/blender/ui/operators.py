"""The panel's other buttons."""

# mypy: disable-error-code="valid-type, misc"
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from .. import matching, session
from ..description import full_path
from ..live import link
from ..rigging.csv_action import import_csv
from ..rigging.limb_switch import switch_limb
from ..settings import settings_of
from ..takeover import take_over
from . import balance, markers


class _Button:
    bl_options = {"UNDO"}  # noqa: RUF012

    def run(self, scene: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        session.state.messages.clear()
        with session.listening():
            self.run(context.scene)
        return session.conclude(self)


class POSE2ROBO_ROS_OT_build_rig(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.build_rig"
    bl_label = "Build Rig"
    bl_description = "Add an armature for the URDF, with a bone for each joint, and map it"
    meshes: BoolProperty(name="Meshes", description="Attach the robot's shapes", default=True)
    ik: BoolProperty(name="IK Handles", description="Pose each arm and leg by its end")
    knees: EnumProperty(
        name="Knees",
        description="The side to which the IK handles bend them, where their limits allow it",
        items=[
            ("AUTO", "Automatic", "The side on which the robot can crouch deeper"),
            ("FORWARD", "Forward", ""),
            ("BACKWARD", "Backward", ""),
        ],
    )

    def invoke(self, context: Any, _event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, scene: Any) -> None:
        matching.build(scene, self.meshes, self.ik, self.knees)


class POSE2ROBO_ROS_OT_switch_limb(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.switch_limb"
    bl_label = "Switch Limb"
    bl_description = "Pose this limb by its handle (IK) or by its joints (FK), from this frame on"
    handle: StringProperty(options={"HIDDEN"})
    ik: BoolProperty(options={"HIDDEN"})

    def run(self, scene: Any) -> None:
        switch_limb(settings_of(scene).armature, self.handle, self.ik, scene)


class POSE2ROBO_ROS_OT_match(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.match"
    bl_label = "Match"
    bl_description = "Find the bones of the URDF's joints"
    afresh: BoolProperty(
        name="Afresh", description="Forget the bones and alignment first", options={"SKIP_SAVE"}
    )

    def run(self, scene: Any) -> None:
        matching.match(scene, self.afresh)


class POSE2ROBO_ROS_OT_expand_xacro(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.expand_xacro"
    bl_label = "Expand Xacro"
    bl_description = (
        "Have the pose2robo command turn the file into a URDF again. That runs xacro's code"
    )

    def run(self, scene: Any) -> None:
        matching.expand(scene)


class POSE2ROBO_ROS_OT_set_rest_pose(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.set_rest_pose"
    bl_label = "Set Rest Pose"
    bl_description = "Take the present pose of the rig's objects as their rest pose"

    def run(self, scene: Any) -> None:
        matching.set_rest_pose(scene)


class POSE2ROBO_ROS_OT_take_over(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.take_over"
    bl_label = "Take Over Pose2RoboAction's Settings"
    bl_description = "Replace the joints, the root and the export settings with that add-on's"

    def run(self, scene: Any) -> None:
        take_over(scene)


class POSE2ROBO_ROS_OT_add_joint(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.add_joint"
    bl_label = "Add Joint"
    bl_description = "Add a projected joint to the list"

    def run(self, scene: Any) -> None:
        settings = settings_of(scene)
        names = (f"joint_{number + 1}" for number in range(len(settings.joints) + 1))
        name = next(name for name in names if name not in settings.joints)
        item = settings.joints.add()
        item.name = name
        item.kind = "PROJECTED"
        settings.active_joint = len(settings.joints) - 1


class POSE2ROBO_ROS_OT_remove_joint(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.remove_joint"
    bl_label = "Remove Joint"
    bl_description = "Remove the selected joint from the list"

    def run(self, scene: Any) -> None:
        settings = settings_of(scene)
        if 0 <= settings.active_joint < len(settings.joints):
            settings.joints.remove(settings.active_joint)
        settings.active_joint = max(0, min(settings.active_joint, len(settings.joints) - 1))


class POSE2ROBO_ROS_OT_move_joint(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.move_joint"
    bl_label = "Move Joint"
    bl_description = "Move the selected joint in the list, and its column in the CSV"
    step: IntProperty(default=1, options={"HIDDEN"})

    def run(self, scene: Any) -> None:
        settings = settings_of(scene)
        old = settings.active_joint
        new = settings.active_joint + self.step
        if min(old, new) >= 0 and max(old, new) < len(settings.joints):
            settings.joints.move(old, new)
            settings.active_joint = new


class POSE2ROBO_ROS_OT_clear_markers(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.clear_markers"
    bl_label = "Clear Markers"
    bl_description = "Remove the check's markers, and no others"

    def run(self, scene: Any) -> None:
        markers.clear(scene)
        balance.clear(scene)


class POSE2ROBO_ROS_OT_import_csv(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.import_csv"
    bl_label = "Import CSV"
    bl_description = "Make a new action from a joint CSV, such as a fitted or recorded motion"
    filepath: StringProperty(subtype="FILE_PATH", options={"HIDDEN"})
    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})
    degrees: BoolProperty(name="Degrees", description="The file's angles are in degrees")

    def invoke(self, context: Any, _event: Any) -> set[str]:
        self.degrees = context.scene.pose2robo_ros.unit == "DEGREE"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, scene: Any) -> None:
        import_csv(scene, full_path(self.filepath), self.degrees)


class POSE2ROBO_ROS_OT_go_live(_Button, bpy.types.Operator):
    bl_idname = "pose2robo_ros.go_live"
    bl_label = "Go Live"
    bl_description = "Send the pose to `pose2robo live` as you play, scrub and pose"

    def run(self, scene: Any) -> None:
        link.start(scene)


class POSE2ROBO_ROS_OT_stop_live(bpy.types.Operator):
    bl_idname = "pose2robo_ros.stop_live"
    bl_label = "Stop"
    bl_description = "Close the connection. The node then brakes the robot"

    def execute(self, _context: Any) -> set[str]:
        link.stop()
        session.redraw()
        return {"FINISHED"}


CLASSES = (*_Button.__subclasses__(), POSE2ROBO_ROS_OT_stop_live)

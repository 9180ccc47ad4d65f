"""Make a robot perform a Blender animation.

Only the names in `__all__` are public. They load on first use, so that importing costs nothing;
a type checker reads the imports instead.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

_HOMES = {
    "Connection": "api.connection",
    "CsvLayout": "formats.tables.joint_csv_writer",
    "InputError": "model.errors",
    "Limits": "model.robot.limits",
    "Marker": "model.motion",
    "Motion": "model.motion",
    "OrientationServo": "model.servo.orientation",
    "Payload": "model.robot.payload",
    "Pose2RoboError": "model.errors",
    "Pose2RoboWarning": "model.errors",
    "RigMapping": "model.mapping",
    "Robot": "model.robot.model",
    "SafetyError": "model.errors",
    "build_extension": "blender.package",
    "check_motion": "api.check",
    "closed_form_ik": "authoring.ik.reach",
    "compare_motions": "analysis.compare.motions",
    "connect": "api.connection",
    "export_motion": "analysis.export.formats",
    "fit_motion": "api.check",
    "jacobian": "model.robot.kinematics",
    "link_path": "model.robot.kinematics",
    "link_poses": "model.robot.kinematics",
    "load_limits": "formats.description.limits",
    "load_motion": "api.load",
    "load_urdf": "formats.description.urdf",
    "prepare": "api.check",
    "rehearse": "analysis.sim.rehearsal.rehearse",
    "retarget_folder": "api.dataset",
    "retarget_motion": "api.retarget",
    "solve_dump": "api.load",
    "solve_ik": "authoring.ik.reach",
    "with_torque": "model.robot.effort",
    "write_csv": "formats.tables.joint_csv_writer",
    "write_mapping": "formats.bones.mapping_writer",
}

if TYPE_CHECKING:
    from .analysis.compare.motions import compare_motions as compare_motions
    from .analysis.export.formats import export_motion as export_motion
    from .analysis.sim.rehearsal.rehearse import rehearse as rehearse
    from .api.check import check_motion as check_motion
    from .api.check import fit_motion as fit_motion
    from .api.check import prepare as prepare
    from .api.connection import Connection as Connection
    from .api.connection import connect as connect
    from .api.dataset import retarget_folder as retarget_folder
    from .api.load import load_motion as load_motion
    from .api.load import solve_dump as solve_dump
    from .api.retarget import retarget_motion as retarget_motion
    from .authoring.ik.reach import closed_form_ik as closed_form_ik
    from .authoring.ik.reach import solve_ik as solve_ik
    from .blender.package import build_extension as build_extension
    from .formats.bones.mapping_writer import write_mapping as write_mapping
    from .formats.description.limits import load_limits as load_limits
    from .formats.description.urdf import load_urdf as load_urdf
    from .formats.tables.joint_csv_writer import CsvLayout as CsvLayout
    from .formats.tables.joint_csv_writer import write_csv as write_csv
    from .model.errors import InputError as InputError
    from .model.errors import Pose2RoboError as Pose2RoboError
    from .model.errors import Pose2RoboWarning as Pose2RoboWarning
    from .model.errors import SafetyError as SafetyError
    from .model.mapping import RigMapping as RigMapping
    from .model.motion import Marker as Marker
    from .model.motion import Motion as Motion
    from .model.robot.effort import with_torque as with_torque
    from .model.robot.kinematics import jacobian as jacobian
    from .model.robot.kinematics import link_path as link_path
    from .model.robot.kinematics import link_poses as link_poses
    from .model.robot.limits import Limits as Limits
    from .model.robot.model import Robot as Robot
    from .model.robot.payload import Payload as Payload
    from .model.servo.orientation import OrientationServo as OrientationServo
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

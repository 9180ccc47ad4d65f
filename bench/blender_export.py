"""The extension's CSV export of the G1, against a loop that only calls `frame_set`."""

import os
import subprocess
import sys
import tempfile
import traceback
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import best_times, g1_urdf, report

from pose2robo_ros.blender.package import build_extension

FRAMES = 3000


def animate(armature):
    """A key every 30 frames on each joint and on the root's position."""
    random = np.random.default_rng(0)
    root, *joints = armature.pose.bones
    for frame in range(0, FRAMES + 1, 30):
        root.location = random.uniform(-1, 1, 3)
        root.keyframe_insert("location", frame=max(frame, 1))
        for bone in joints:
            limit = bone.constraints[0]
            bone.rotation_euler.y = random.uniform(limit.min_y, limit.max_y)
            bone.keyframe_insert("rotation_euler", index=1, frame=max(frame, 1))


def measure(folder):
    import bpy

    build_extension(folder / "extension.zip")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.extensions.package_install_files(
        filepath=str(folder / "extension.zip"), repo="user_default", enable_on_install=True
    )
    scene, ops = bpy.context.scene, bpy.ops.pose2robo_ros
    settings = scene.pose2robo_ros
    settings.urdf, settings.export_path = str(g1_urdf()), str(folder / "export.csv")
    ops.build_rig(meshes=False)  # meshes would slow both loops, and so flatter the ratio
    animate(settings.armature)

    def bare():
        for frame in range(1, FRAMES + 1):
            scene.frame_set(frame)

    export_time, bare_time = best_times(ops.export_csv, bare, rounds=15)
    assert len((folder / "export.csv").read_text().splitlines()) == 1 + FRAMES
    rates = f"{FRAMES / export_time:,.0f} against {FRAMES / bare_time:,.0f} frames/s"
    report(
        "CSV export over a bare frame_set loop",
        export_time / bare_time,
        at_most=1.25,
        detail=f"{rates}, Blender {bpy.app.version_string}",
    )


def main():
    """Blender runs in a process of its own, with preferences of its own."""
    if not find_spec("bpy"):
        print("skipped: CSV export from Blender, as bpy is not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        scratch = {"BLENDER_USER_RESOURCES": folder, "TMPDIR": folder}
        words, environment = [sys.executable, __file__, folder], {**os.environ, **scratch}
        said = subprocess.run(words, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    print(*(line for line in said.stdout.splitlines() if "frame_set" in line), flush=True)


if __name__ == "__main__" and len(sys.argv) == 1:
    main()
elif __name__ == "__main__":
    try:
        measure(Path(sys.argv[1]))
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # the bpy module can hang as Python ends

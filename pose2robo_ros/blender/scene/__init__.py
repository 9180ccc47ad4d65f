"""Read a rig and its animation out of a Blender scene."""

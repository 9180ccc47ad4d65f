"""Follow Blender's frames as they arrive."""

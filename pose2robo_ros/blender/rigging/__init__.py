"""Build a rig for a robot, and key it."""

"""The robot: its description, limits and kinematics."""

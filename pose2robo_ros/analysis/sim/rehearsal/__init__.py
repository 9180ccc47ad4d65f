"""Run a motion in physics before the robot does."""

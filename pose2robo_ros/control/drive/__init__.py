"""Send a path to a robot's controllers, monitor the robot, and brake it."""

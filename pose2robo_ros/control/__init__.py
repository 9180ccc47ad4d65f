"""Moving a robot, with no ROS and no clock of its own."""

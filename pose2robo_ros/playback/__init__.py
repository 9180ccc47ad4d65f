"""What to send and when, with no clock and no ROS."""

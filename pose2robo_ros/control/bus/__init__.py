"""Drive serial servos as a trajectory controller, with no ROS.

From the wire up: `port`, a maker's `protocol`, the calibrated `servos`, and the `controller`.
"""

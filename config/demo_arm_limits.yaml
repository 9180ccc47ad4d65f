# Written by scripts/make_demo_robots.py; change it there.
joint_limits:
  shoulder_pan:
    has_acceleration_limits: true
    max_acceleration: 12.0
    has_jerk_limits: true
    max_jerk: 400.0
  shoulder_lift:
    has_acceleration_limits: true
    max_acceleration: 12.0
    has_jerk_limits: true
    max_jerk: 400.0
  elbow:
    has_acceleration_limits: true
    max_acceleration: 15.0
    has_jerk_limits: true
    max_jerk: 500.0
  forearm_roll:
    has_acceleration_limits: true
    max_acceleration: 25.0
    has_jerk_limits: true
    max_jerk: 800.0
  wrist_pitch:
    has_acceleration_limits: true
    max_acceleration: 25.0
    has_jerk_limits: true
    max_jerk: 800.0
  wrist_roll:
    has_acceleration_limits: true
    max_acceleration: 25.0
    has_jerk_limits: true
    max_jerk: 800.0
  gripper:
    has_acceleration_limits: true
    max_acceleration: 2.0
    has_jerk_limits: true
    max_jerk: 80.0
  gripper_mimic:
    has_acceleration_limits: true
    max_acceleration: 2.0
    has_jerk_limits: true
    max_jerk: 80.0

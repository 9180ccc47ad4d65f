# Written by scripts/make_demo_robots.py; change it there.
joint_limits:
  left_hip_pitch:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  left_hip_roll:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  left_hip_yaw:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  left_knee:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  left_ankle_pitch:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  left_ankle_roll:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  right_hip_pitch:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  right_hip_roll:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  right_hip_yaw:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  right_knee:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  right_ankle_pitch:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  right_ankle_roll:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 12000.0
  waist:
    has_acceleration_limits: true
    max_acceleration: 50.0
    has_jerk_limits: true
    max_jerk: 5000.0
  left_shoulder_pitch:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  left_shoulder_roll:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  left_shoulder_yaw:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  left_elbow:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  right_shoulder_pitch:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  right_shoulder_roll:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  right_shoulder_yaw:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  right_elbow:
    has_acceleration_limits: true
    max_acceleration: 70.0
    has_jerk_limits: true
    max_jerk: 8000.0
  neck_yaw:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 8000.0
  neck_pitch:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 8000.0
  neck_roll:
    has_acceleration_limits: true
    max_acceleration: 60.0
    has_jerk_limits: true
    max_jerk: 8000.0

# Key poses raise the arm, and a track waves the wrist meanwhile.
#   pose2robo play config/arm_wave.keys.yaml --urdf urdf/demo_arm.urdf
version: 1
unit: degree

poses:
  rest: {shoulder_pan: 0, shoulder_lift: 0, elbow: 0, forearm_roll: 0, wrist_roll: 0, gripper: 0 m}
  raised: {shoulder_pan: 30, shoulder_lift: -15, elbow: -60, gripper: 30 mm}

keys:
  0: rest
  1.5: raised
  4.5 minimum_jerk: raised
  6: rest

tracks:
  wrist_pitch: {0.5: 0, 1.5: -35, 2.25: 35, 3: -35, 3.75: 35, 4.5: -35, 5.5: 0}

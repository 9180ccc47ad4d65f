# A curtsy with the feet planted, while the head looks about and an arm waves.
#   pose2robo play config/humanoid_greet.keys.yaml --urdf urdf/demo_humanoid.urdf
version: 1
unit: degree

balls:
  neck: {axis: z, cone: 30, twist: [-60, 60]}

keys:
  0: {waist: 0, left_shoulder_pitch: 0, left_shoulder_roll: 10, left_shoulder_yaw: 0, left_elbow: -15}
  2.5: {waist: -15, left_shoulder_pitch: 20, left_shoulder_roll: 35, left_elbow: -40}
  6: {left_shoulder_roll: 10, left_elbow: -15}

tracks:
  neck:
    0: {rpy: [0, 0, 0]}
    1.5: {axis: z, angle: 35}
    3: {rpy: [0, 20, 0]}
    4.5: {rpy: [10, 0, -35]}
    6: {quat_xyzw: [0, 0, 0, 1]}
  right_shoulder:
    0: {axis: -x, angle: 10}
    1.5: {rpy: [-25, -75, 0]}
    4.5: {rpy: [-25, -75, 0]}
    6: {axis: -x, angle: 10}
  right_elbow: {0: -15, 1.5: -90, 2.25: -45, 3: -90, 3.75: -45, 4.5: -90, 6: -15}

links:
  pelvis: {0: [0, 0, 0.28], 3: [-0.01, 0, 0.22], 6: [0, 0, 0.28]}
  left_foot: {0: {xyz: [0, 0.05, 0.03], rpy: [0, 0, 0]}}
  right_foot: {0: {xyz: [0, -0.05, 0.03], rpy: [0, 0, 0]}}

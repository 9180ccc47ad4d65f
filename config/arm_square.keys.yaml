# The tool points down and draws a square, with a stop at each corner.
#   pose2robo play config/arm_square.keys.yaml --urdf urdf/demo_arm.urdf
version: 1
unit: degree
interpolation: minimum_jerk

links:
  tool_link:
    0: {xyz: [0.30, -0.08, 0.20], rpy: [0, 90, 0]}
    1: [0.30, -0.08, 0.12]
    2.5: [0.46, -0.08, 0.12]
    4: [0.46, 0.08, 0.12]
    5.5: [0.30, 0.08, 0.12]
    7: [0.30, -0.08, 0.12]
    8: [0.30, -0.08, 0.20]

tracks:
  gripper: {0: 10 mm}

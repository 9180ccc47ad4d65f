version: 1

# The bone that begins at each joint: the knee's is the shin.
human:
  left_hip: LeftUpLeg
  left_knee: LeftLeg
  left_ankle: LeftFoot
  left_shoulder: LeftArm
  left_elbow: LeftForeArm
  left_wrist: LeftHand
  right_hip: RightUpLeg
  right_knee: RightLeg
  right_ankle: RightFoot
  right_shoulder: RightArm
  right_elbow: RightForeArm
  right_wrist: RightHand
  left_toe: LeftFoot_end
  right_toe: RightFoot_end
  head: Head

# The joint at each hip, knee, ankle, shoulder, elbow and wrist, and the link of each
# foot, hand and head. Every joint that leads to one of those links follows the person.
robot:
  left_hip: left_hip_roll
  left_knee: left_knee
  left_ankle: left_ankle_pitch
  left_foot: left_foot
  right_hip: right_hip_roll
  right_knee: right_knee
  right_ankle: right_ankle_pitch
  right_foot: right_foot
  left_shoulder: left_shoulder_roll
  left_elbow: left_elbow
  left_hand: left_forearm
  right_shoulder: right_shoulder_roll
  right_elbow: right_elbow
  right_hand: right_forearm
  head: head

# Joints that stay at a position (rad, m), such as `waist_roll: 0`.
hold: {left_elbow: -0.5}

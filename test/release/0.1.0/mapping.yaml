version: 1
unit: radian

# How the robot lies in the armature: an XYZ Euler, units per metre, its origin.
alignment:
  turn_deg: [0.0, 0.0, 0.0]
  scale: 1.0
  offset: [0.0, 0.0, 0.0]

# The bone that carries the robot's base; null is the armature object.
root: {bone: foot, link: foot, travel_scale: 2.0}

# Joints that name one bone share its motion. `hold: VALUE` keeps a joint still.
joints:
- {name: pan, bone: pan}
- {name: lift, bone: lift}
- {name: roll, bone: roll}

version: 1
unit: degree
interpolation: minimum_jerk
rate: 20
poses:
  rest: {pan: 0, lift: 0}
  peer: {pan: 30, lift: -0.3 rad}
keys: {0: rest, 1: peer, 1.5: rest}
tracks:
  roll: {0 cubic: 0, 0.75: 20, 1.5: 0}

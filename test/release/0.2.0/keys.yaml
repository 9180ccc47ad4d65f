version: 1
unit: degree
interpolation: minimum_jerk
rate: 20
poses:
  rest: {pan: 0, lift: 0, roll: 0}
  peer: {pan: 30, lift: -0.3 rad, roll: 10}
keys: {0: rest, 1: peer, 2: rest}
markers: {1: lights}

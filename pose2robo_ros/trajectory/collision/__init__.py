"""Collisions of a robot with itself and with fixed obstacles, with NumPy alone."""

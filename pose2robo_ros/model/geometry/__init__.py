"""Rotations and rigid transforms, batched."""

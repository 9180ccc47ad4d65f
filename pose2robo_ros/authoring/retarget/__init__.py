"""Fit human motion onto a humanoid robot. `clip` is the way in, and `live` for a live link."""

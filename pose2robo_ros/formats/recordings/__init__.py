"""Recordings of what a robot did."""

"""Animated skeletons, and their mappings to robots."""

"""Check and fit a motion before a robot performs it. Every command uses this package."""

"""Slow a motion only where it breaks a limit."""

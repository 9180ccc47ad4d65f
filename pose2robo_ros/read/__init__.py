"""Readers of files and of the live socket."""

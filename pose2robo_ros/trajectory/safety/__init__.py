"""Limit checks, retiming and the moves that we add to a clip."""

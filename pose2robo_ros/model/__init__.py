"""The vocabulary: robots, rigs, motions and errors."""

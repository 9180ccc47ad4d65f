"""Physics, comparison of runs, and exports."""

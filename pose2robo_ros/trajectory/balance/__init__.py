"""Keep a legged robot on its feet: stiff position servos, a level floor, no balance feedback.

Such a robot stays up while its zero-moment point (ZMP) is inside its support polygon. `assess`
finds both along a motion, `check` turns them into findings, and `fit` changes a motion until it
stands. Only the fit needs SciPy.
"""

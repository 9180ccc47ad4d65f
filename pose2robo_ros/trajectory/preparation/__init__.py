"""The one preparation: all that is checked, and how a motion is fitted, before a robot moves."""

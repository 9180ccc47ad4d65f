"""The smooth curve through a motion's frames, and its exact peaks."""

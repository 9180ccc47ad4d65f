"""From bone poses to joint positions."""

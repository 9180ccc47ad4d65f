"""What a user can do, as functions. The commands call these."""

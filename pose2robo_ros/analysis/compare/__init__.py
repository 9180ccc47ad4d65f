"""How far a recorded run is from its clip."""

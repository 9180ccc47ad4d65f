"""What every command that moves a robot shares."""

"""CSV files of joint positions and link paths."""

"""The `pose2robo` command. Each command is a module with `add_arguments` and `run`."""

"""The motion files of robot learning."""

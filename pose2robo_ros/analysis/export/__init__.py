"""Other tools' motion formats."""

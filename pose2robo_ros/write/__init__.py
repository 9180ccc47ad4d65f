"""Writers of our formats and other tools'."""

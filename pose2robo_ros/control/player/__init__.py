"""Play clips and shows: what to send, and when."""

"""From a `Motion` to a curve that is safe to send."""

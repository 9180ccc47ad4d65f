"""From a person's work to a `Motion`."""

"""The browser viewer and plots."""

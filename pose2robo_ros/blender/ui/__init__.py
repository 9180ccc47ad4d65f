"""The extension's panels and operators."""

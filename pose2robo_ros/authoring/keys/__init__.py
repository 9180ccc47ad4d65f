"""Motion written as key poses in YAML."""

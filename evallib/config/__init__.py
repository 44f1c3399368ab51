"""What a user may choose, and reading those choices from YAML."""

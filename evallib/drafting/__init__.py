"""A starter config, drafted from an input's first rows."""

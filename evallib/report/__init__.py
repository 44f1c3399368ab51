"""The HTML report: one file, made from the result tables alone."""

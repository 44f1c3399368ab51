"""Publishing the result tables, and reading them back."""

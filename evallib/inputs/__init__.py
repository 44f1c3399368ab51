"""From a user's table, however it is stored, to checked rows in numpy."""

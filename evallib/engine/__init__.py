"""Where work runs and where files are: the Spark session, its tasks, and file systems."""

"""The statistics: numpy over many cohorts at once. Nothing here imports Spark."""

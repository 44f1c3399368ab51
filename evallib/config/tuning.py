"""The sizes that decide how work is divided. They change speed and memory, not any figure."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from evallib.config.base import Section
from evallib.stats.arrays import Array


class Tuning(Section):
    """Tests pass small values, so that tiny inputs take the paths of large ones."""

    sample_rows: PositiveInt = 20_000
    """The rows that the driver reads first, to plan by and to find bad input early."""
    driver_rows: NonNegativeInt = 1 << 20
    driver_files: NonNegativeInt = 64
    driver_text_bytes: NonNegativeInt = 128 << 20
    """An input within these three limits is read at once, before any task could start."""
    local_work: NonNegativeInt = 300_000_000
    """The most rows, times classifiers and levels, that `engine: auto` counts without Spark."""
    driver_footers: NonNegativeInt = 2000
    """The most Parquet files that the driver opens to learn what they hold."""
    split_bytes: PositiveInt = 256 << 20
    """The most bytes of files that one task reads."""
    batch_rows: PositiveInt = 1 << 20
    text_block_bytes: PositiveInt = 8 << 20
    """How much of a columnar file, and of a text file, is read at a time."""
    text_head_bytes: PositiveInt = 256 << 10
    """The start of a text file, in which its encoding and its columns are looked for."""
    record_bytes: PositiveInt = 4 << 20
    """The longest row of a CSV file. Knowing it, a task can tell whether it is inside quotes."""
    chunk_rows: PositiveInt = 2_000_000
    chunk_bytes: PositiveInt = 256 << 20
    """How much a task decodes and sorts at a time."""

    search_values: PositiveInt = 4_000_000
    """For each label, the combinations that the search holds, times its columns and models."""

    rows_per_bucket: PositiveInt = 1_000_000
    rows_per_task: PositiveInt = 6_000_000
    """How finely the shuffle is divided, and how much of it one task reduces."""
    reduce_rows: PositiveInt = 250_000
    """The size of a shuffle block, and of what is reduced at a time: about what fits in cache."""
    held_rows: PositiveInt = 8_000_000
    """A task that has received this many rows for one bucket combines them into bins."""
    range_rows: PositiveInt = 500_000
    """A cohort with more rows is refined in ranges of scores, and paired on a grid."""
    collect_bytes: NonNegativeInt = 64 << 20
    """How much of a pass's output is collected at once. The rest is fetched task by task."""

    part_rows: PositiveInt = 1 << 18
    file_rows: PositiveInt = 500_000
    """The rows of a result table that are written at a time, and in one Delta or Iceberg file."""
    task_rows: NonNegativeInt = 20_000
    """The most rows of a result table that the driver puts into one of Spark's tasks."""
    cached_rows: NonNegativeInt = 200_000
    """A Delta or Iceberg result table this small is kept on the driver for the report."""
    lease_seconds: PositiveFloat = 60
    """How long the write lock of a killed run holds others back, where there are no file locks."""

    def is_large(self, rows: Array) -> Array:
        """Mark the cohorts that have too many rows to be paired by a sort."""
        return rows > self.range_rows

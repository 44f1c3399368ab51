"""A pinned input, ready to be read as often as the counting needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Reader = Callable[[Iterator[pa.RecordBatch]], Iterator[pa.Table]]

SAMPLE_ROWS = 20_000
DRIVER_ROWS = 1 << 20
"""Files with no more rows than this are counted on the driver, sooner than workers could start."""


@dataclass(frozen=True)
class Feed:
    """Tables with the columns that `wanted_columns` names, from each partition of a DataFrame."""

    partitions: Callable[[], "DataFrame"]
    """The rows themselves, or only the numbers of file shares that `read` then opens."""
    read: Reader
    """Runs on the executors, once for each partition."""
    sample: Sequence[pa.Table]
    """Some rows, to plan by and to find bad input early."""
    complete: bool
    """Whether the sample is the whole input."""
    rows: int | None = None
    """Roughly how many rows there are, where that is cheap to know."""
    version: str | None = None
    """What identifies this state of the input."""

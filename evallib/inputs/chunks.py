"""Gathering a task's tables into chunks: long enough to be quick, and short enough for memory."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import pyarrow as pa

from evallib.config import Tuning


def in_chunks(tables: Iterable[pa.Table], tuning: Tuning) -> Iterator[list[pa.Table]]:
    """A chunk is one table, or several where files differ in their types."""
    held: list[pa.Table] = []
    rows, size = 0, 0
    for table in tables:
        for start in range(0, len(table), tuning.chunk_rows):
            held.append(table.slice(start, tuning.chunk_rows))
            rows, size = rows + len(held[-1]), size + held[-1].nbytes
            if rows >= tuning.chunk_rows or size >= tuning.chunk_bytes:
                yield _emptied(held)
                rows, size = 0, 0
    if held:
        yield _emptied(held)


def together(tables: Iterable[pa.Table]) -> list[pa.Table]:
    """Make one table of each run that has the same types."""
    return [pa.concat_tables(run) for _, run in groupby(tables, lambda table: table.schema)]


def _emptied(held: list[pa.Table]) -> list[pa.Table]:
    """So that a chunk is freed as soon as its reader has done with it."""
    chunk = together(held)
    held.clear()
    return chunk

"""Bringing the rows that have the same id to one task, on Spark or on threads."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.config import Config, Tuning
from evallib.engine import session, shuffle, threads
from evallib.engine.shuffle import Block
from evallib.errors import InputError
from evallib.inputs.cells import undictionaried
from evallib.inputs.chunks import in_chunks
from evallib.inputs.columns import LABEL, input_columns
from evallib.inputs.source import Source, Tables
from evallib.inputs.values import is_text
from evallib.stats.arrays import Array, order_by_code
from evallib.stats.categorical import Categorical
from evallib.stats.compiled import compiled

_FAULT, _WITHOUT_ID, _WITH_ID = range(3)
"""What a block holds, in place of its aggregation."""
_ENOUGH_BUCKETS = 256
"""More would make the blocks so small that they are slow, so only memory calls for more."""


def regrouped(
    sources: Sequence[Source],
    ids_of: Callable[[pa.Table], pa.ChunkedArray],
    work: Callable[[Tables], Tables],
    config: Config,
) -> Source:
    """The last source, whose tasks now give what `work` makes of one bucket of ids after another.

    A bucket has all the rows of its ids, from each source in order. Ids are text, or null.
    """
    spark, sides = sources[-1].spark, len(sources)
    buckets, tasks = _sizes(sources, config.tuning)
    repetitive = {LABEL, *(column.alias for column in input_columns(config) if column.repetitive)}
    dealer = _Dealer(ids_of, buckets, sides, repetitive, config.tuning, bool(spark))

    def partitions() -> Any:
        senders = [
            (source.partitions(), partial(dealer.blocks, source.read, side))
            for side, source in enumerate(sources)
        ]
        engine = shuffle if spark else threads
        return engine.exchange(senders, tasks, lambda block: block.bucket // sides)

    def read(received: Any) -> Tables:
        blocks = shuffle.received(received) if dealer.on_spark else received
        for (kind, _), own in groupby(blocks, lambda x: (x.aggregation, x.bucket // sides)):
            held = (block.data for block in own)
            if kind == _FAULT:
                raise InputError(min(held))
            for tables in [held] if kind == _WITH_ID else (iter([table]) for table in held):
                yield from work(tables)

    @contextmanager
    def reading() -> Iterator[None]:
        with ExitStack() as stack:
            for source in sources:
                stack.enter_context(source.reading())
            yield

    return replace(sources[-1], partitions=partitions, read=read, reading=reading)


def _sizes(sources: Sequence[Source], tuning: Tuning) -> tuple[int, int]:
    """How many buckets the ids are hashed into, and how many tasks take those."""
    spark = sources[-1].spark
    cores = session.cores(spark) if spark else threads.threads()
    unknown = session.shuffle_partitions(spark) * tuning.rows_per_bucket if spark else 0
    rows = max(x.rows or x.guessed_rows or unknown for x in sources)
    width = max((table.nbytes / len(table) for table in sources[-1].sample), default=0)
    least = ceil(rows * width / tuning.chunk_bytes)
    tasks = cores * max(ceil(rows / (cores * tuning.rows_per_task)), 1)
    buckets = max(min(rows // tuning.reduce_rows, _ENOUGH_BUCKETS), least, 1)
    return tasks * ceil(buckets / tasks), tasks


@dataclass(frozen=True)
class _Dealer:
    ids_of: Callable[[pa.Table], pa.ChunkedArray]
    buckets: int
    sides: int
    repetitive: Set[str]
    tuning: Tuning
    on_spark: bool

    def blocks(self, read: Callable[[Any], Tables], side: int, batches: Any) -> Iterator[Block]:
        try:
            for chunk in in_chunks(read(batches), self.tuning):
                yield from (block for table in chunk for block in self._dealt(table, side))
        except InputError as error:  # raised here, it would reach the user in a Java trace
            yield Block(_FAULT, 0, str(error))

    def _dealt(self, table: pa.Table, side: int) -> Iterator[Block]:
        homes = np.concatenate([_homes(x, self.buckets) for x in self.ids_of(table).chunks])
        order, sizes = order_by_code(homes, self.buckets + 1)
        names = table.column_names
        table = pa.table([self._compact(table[x], x in self.repetitive) for x in names], names)
        *with_id, without_id = np.split(order, np.cumsum(sizes)[:-1])
        for bucket in np.flatnonzero(sizes[:-1]).tolist():
            yield Block(_WITH_ID, bucket * self.sides + side, table.take(with_id[bucket]))
        if len(without_id):
            yield Block(_WITHOUT_ID, self._own_bucket() * self.sides, table.take(without_id))

    def _own_bucket(self) -> int:
        """Rows without an id may go anywhere, so long as a task that Spark retries agrees."""
        if not self.on_spark:
            return 0
        from pyspark import TaskContext

        return context.partitionId() if (context := TaskContext.get()) else 0

    def _compact(self, cells: pa.ChunkedArray, repetitive: bool) -> pa.Array:
        """Repeated text crosses as narrow codes, unless each block's dictionary would be longer."""
        if repetitive and is_text(cells.type):
            coded = Categorical.of(cells)
            if len(coded.values) * self.buckets <= len(cells):
                return pa.DictionaryArray.from_arrays(coded.codes, coded.values)
        return undictionaried(cells).combine_chunks()


def _homes(ids: pa.StringArray, buckets: int) -> Array:
    """Each id's bucket, or the one after the last for null."""
    _, offsets, octets = ids.buffers()
    ends = np.frombuffer(offsets, np.int32)[ids.offset : ids.offset + len(ids) + 1]
    homes = np.empty(len(ids), np.uint32)
    _hash(homes, ends, np.frombuffer(octets or b"", np.uint8), buckets)
    if ids.null_count:
        homes[np.asarray(ids.is_null())] = buckets
    return homes


@compiled
def _hash(homes: Array, ends: Array, octets: Array, buckets: int) -> None:
    """Arrow has no hash to call, and that of a cohort's id is several times slower."""
    for row in range(len(homes)):
        bits = np.int64(0)
        for at in range(ends[row], ends[row + 1]):
            bits = (bits + octets[at]) * 0x2545F491 & 0xFFFFFFFF
        homes[row] = bits * buckets >> 32

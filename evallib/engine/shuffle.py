"""One map, one shuffle and one reduce on Spark, over blocks of pickled arrays."""

import pickle
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, starmap
from typing import Any, NamedTuple
from zipimport import zipimporter

import numpy as np
import pyarrow as pa

from evallib.engine.session import DataFrame
from evallib.errors import InputError
from evallib.stats.arrays import Array
from evallib.stats.counted import Detail
from evallib.stats.keys import Level

Batches = Iterator[pa.RecordBatch]
_BLOCKS = pa.schema(
    dict.fromkeys(["route", "aggregation", "bucket"], pa.int32())
    | {"last": pa.bool_(), "data": pa.binary()}
)
_OUTPUTS = pa.schema(
    {"kind": pa.string(), "about": pa.binary(), "collected": pa.bool_(), "data": pa.binary()}
)
_BATCH_BYTES = 1 << 20
_FETCH_BYTES = 32 << 20
"""Spark copies a task's result several times on its way, in heaps of 1 GB by default."""
_PIECE_BYTES = 16 << 10
"""Spark may put 10,000 rows in a batch whatever their size, so blocks cross it in small pieces."""


class Block(NamedTuple):
    """A shuffle block. Those of one aggregation and bucket all reach the same task."""

    aggregation: int
    bucket: int
    data: Any


Mapper = Callable[[Batches], Iterator[Block]]
Turn = Callable[[Block], int]
"""Gives a block a number. The tasks take these numbers in turn."""


class Output(NamedTuple):
    """Records that a reduce task has made for one model, or one pair of models, at one level."""

    model: Any
    level: Level
    data: Any


def require_unchanged(unchanged: bool) -> None:
    if not unchanged:
        raise InputError(
            "input: the rows changed between two passes over them. Run again when nothing is "
            "writing to the input; cache a DataFrame that is random or reads a live source."
        )


@dataclass
class Outputs:
    """All that a pass gave, found by the type of its records. Some may be on the executors."""

    collected: list[Output] = field(default_factory=list)
    sizes: Counter[tuple[type, Any, Level]] = field(default_factory=Counter)
    """How many records there are of each type, model and level, wherever they are."""
    remote: DataFrame | None = None
    remote_bytes: Counter[type] = field(default_factory=Counter)

    @classmethod
    def of(cls, found: Iterable[Output]) -> "Outputs":
        outputs = cls([output for output in found if len(output.data)])
        for model, level, data in outputs.collected:
            outputs.sizes[type(data), model, level] += len(data)
        return outputs

    def count(self, kind: type) -> int:
        return sum(size for key, size in self.sizes.items() if key[0] is kind)

    def stream(self, kind: type) -> Iterator[Output]:
        """The outputs of one type, with a few tens of megabytes fetched at a time."""
        outputs: Iterable[Output] = (x for x in self.collected if type(x.data) is kind)
        if (remote := self.on_executors(kind)) is not None:
            pieces = self.remote_bytes[kind] // _FETCH_BYTES
            remote = remote.repartition(pieces + 1) if pieces else remote
            rows = remote.toLocalIterator(prefetchPartitions=True)
            outputs = chain(outputs, (pickle.loads(row.data) for row in rows))
        # What a lost executor held is made again from the input, which must not have changed.
        due = self.count(kind)
        for output in outputs:
            due -= len(output.data)
            yield output
        require_unchanged(due == 0)

    def gather(self, kind: Any) -> dict[tuple[Any, Level], Any]:
        """The records of one type, joined for each model and level."""
        parts: dict[tuple[Any, Level], list[Any]] = {}
        for model, level, data in self.stream(kind):
            parts.setdefault((model, level), []).append(data)
        return {key: kind.concat(found) for key, found in parts.items()}

    def on_executors(self, kind: type) -> DataFrame | None:
        """One column, `data`, of pickled outputs."""
        if self.remote is None or kind not in self.remote_bytes:
            return None
        wanted = (self.remote["kind"] == kind.__name__) & ~self.remote["collected"]
        return self.remote.where(wanted).select("data")

    def forget(self, *kinds: type) -> None:
        """Free the driver of what will not be read again."""
        self.collected = [x for x in self.collected if type(x.data) not in kinds]

    def release(self) -> None:
        if self.remote is not None:
            self.remote.unpersist()


def map_reduce(
    partitions: DataFrame,
    mapper: Mapper,
    reducer: Callable[[Iterator[Block]], Iterator[Output]],
    reducers: int,
    collect_bytes: int,
) -> Outputs:
    """Run `mapper` on each partition, and `reducer` on blocks sorted by aggregation and bucket."""
    from pyspark import StorageLevel
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F
    from pyspark.sql.pandas.types import from_arrow_schema

    @as_task
    def reduce_task(batches: Batches) -> Batches:
        return _batched(_listed(reducer(received(batches)), collect_bytes // reducers))

    reduced = (
        exchange([(partitions, mapper)], reducers, lambda x: x.aggregation + x.bucket)
        .mapInArrow(reduce_task, from_arrow_schema(_OUTPUTS))
        # Spark would answer an equal plan from what an earlier run has left persisted.
        .where(F.lit(uuid.uuid4().hex).isNotNull())
    )
    try:
        reduced = reduced.persist(StorageLevel.DISK_ONLY)
    except PySparkException:  # serverless compute keeps nothing, so all comes to the driver at once
        return Outputs.of(pickle.loads(row[0]) for row in reduced.select("data").toLocalIterator())
    outputs = Outputs(remote=reduced)
    for about, data in reduced.select("about", F.when(F.col("collected"), F.col("data"))).collect():
        kind, model, level, size, length = pickle.loads(about)
        outputs.sizes[kind, model, level] += size
        if data is None:
            outputs.remote_bytes[kind] += length
        else:
            outputs.collected.append(pickle.loads(data))
    if not outputs.remote_bytes:
        outputs.release()
    return outputs


def exchange(senders: Sequence[tuple[DataFrame, Mapper]], tasks: int, turn: Turn) -> DataFrame:
    """The blocks that some mappers make of their partitions, to be read with `received`.

    Each task's are sorted by aggregation and bucket.
    """
    from pyspark.sql import functions as F
    from pyspark.sql.pandas.types import from_arrow_schema

    routes = routes_to(tasks)

    def sent(partitions: DataFrame, mapper: Mapper) -> DataFrame:
        task = as_task(lambda batches: _in_pieces(mapper(batches), routes, turn))
        return partitions.mapInArrow(task, from_arrow_schema(_BLOCKS))

    return (
        reduce(lambda one, other: one.union(other), starmap(sent, senders))
        .withColumn("serial", F.monotonically_increasing_id())
        .repartition(tasks, "route")
        .sortWithinPartitions("aggregation", "bucket", "serial")
        .drop("route", "serial")
    )


def routes_to(tasks: int) -> list[int]:
    """For each task, a number that Spark's hash sends there, so that buckets are dealt in turn.

    The hash is MurmurHash3 with the seed 42. Were it another, only the balance would suffer.
    """

    def rotated(bits: Array, by: int) -> Array:
        return (bits << np.uint32(by)) | (bits >> np.uint32(32 - by))

    bits = np.arange(32 * tasks, dtype=np.uint32) * np.uint32(0xCC9E2D51)
    bits = rotated(rotated(bits, 15) * np.uint32(0x1B873593) ^ np.uint32(42), 13)
    bits = (bits * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = (bits ^ (bits >> np.uint32(shift))) * np.uint32(factor)
    return list(np.unique(bits.view(np.int32) % tasks, return_index=True)[1].tolist())


def _in_pieces(blocks: Iterator[Block], routes: list[int], turn: Turn) -> Batches:
    """A batch for each block, whose rows are the pieces of its pickle."""
    for block in blocks:
        data = pa.py_buffer(pickle.dumps(block.data, 5))
        cuts = np.append(np.arange(0, len(data), _PIECE_BYTES), len(data)).astype(np.int32)
        pieces = pa.Array.from_buffers(pa.binary(), len(cuts) - 1, [None, pa.py_buffer(cuts), data])
        about = routes[turn(block) % len(routes)], block.aggregation, block.bucket
        columns = [np.full(len(pieces), x, dtype=np.int32) for x in about]
        yield pa.record_batch([*columns, cuts[1:] == len(data), pieces], schema=_BLOCKS)


def received(batches: Batches) -> Iterator[Block]:
    held: list[pa.Buffer] = []
    for batch in filter(len, batches):
        pieces, start = batch["data"], 0
        lasts = np.flatnonzero(batch["last"].to_numpy(zero_copy_only=False)).tolist()
        for last in lasts:
            data = _bytes_of(pieces[start : last + 1])
            records = pickle.loads(b"".join([*held, data]) if held else data)
            yield Block(batch["aggregation"][last].as_py(), batch["bucket"][last].as_py(), records)
            held, start = [], last + 1
        held += [_bytes_of(pieces[start:])] if start < len(pieces) else []


def _bytes_of(pieces: pa.Array) -> pa.Buffer:
    """Those of all the pieces, which Arrow holds end to end."""
    _, offsets, data = pieces.buffers()
    width = np.int64 if pieces.type == pa.large_binary() else np.int32
    start, end = np.frombuffer(offsets, width)[[pieces.offset, pieces.offset + len(pieces)]]
    return data.slice(start, end - start)


def _listed(outputs: Iterator[Output], room: int) -> Iterator[tuple[Any, ...]]:
    """Rows of _OUTPUTS, with the first `room` bytes that are no `Detail` marked to be collected."""
    for output in (output for output in outputs if len(output.data)):
        kind, data = type(output.data), pickle.dumps(output, 5)
        collected = not issubclass(kind, Detail) and len(data) <= room
        room -= len(data) * collected
        about = pickle.dumps((kind, *output[:2], len(output.data), len(data)))
        yield kind.__name__, about, collected, data


def _batched(rows: Iterable[tuple[Any, ...]]) -> Batches:
    """Batches of _OUTPUTS, of about a megabyte."""
    held, size = [], 0
    for row in rows:
        held.append(row)
        if (size := size + len(row[-1])) >= _BATCH_BYTES:
            yield pa.record_batch(list(zip(*held, strict=True)), schema=_OUTPUTS)
            held, size = [], 0
    if held:
        yield pa.record_batch(list(zip(*held, strict=True)), schema=_OUTPUTS)


def as_task(work: Callable[[Batches], Batches]) -> Callable[[Any], Batches]:
    """A function for `mapInArrow` that leaves its worker quick to start the next.

    Before each task, a worker has every zip importer read its archive's index again, which is
    slow. They are only a cache, which Python fills again when it needs to.
    """

    def task(batches: Any) -> Batches:
        yield from work(iter(batches))
        _forget_zip_importers()

    return task


def _forget_zip_importers() -> None:
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]

"""One map, one shuffle and one reduce on Spark, over blocks of pickled arrays."""

import pickle
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple
from zipimport import zipimporter

import pyarrow as pa

from evallib.engine.session import DataFrame
from evallib.errors import InputError
from evallib.stats.counted import Detail
from evallib.stats.keys import Level

Batches = Iterator[pa.RecordBatch]
_BLOCKS = pa.schema(
    {"aggregation": pa.int32(), "bucket": pa.int32(), "last": pa.bool_(), "data": pa.binary()}
)
_OUTPUTS = pa.schema(
    {"kind": pa.string(), "about": pa.binary(), "collected": pa.bool_(), "data": pa.binary()}
)
_BATCH_BYTES = 8 << 20
_FETCH_BYTES = 32 << 20
"""Spark copies a task's result several times on its way, in heaps of 1 GB by default."""
_PIECE_BYTES = 16 << 10
"""Spark may put 10,000 rows in a batch whatever their size, so blocks cross it in small pieces."""


class Block(NamedTuple):
    """A shuffle block. Those of one aggregation and bucket all reach the same task."""

    aggregation: int
    bucket: int
    data: Any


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

    def release(self) -> None:
        if self.remote is not None:
            self.remote.unpersist()


def map_reduce(
    partitions: DataFrame,
    mapper: Callable[[Batches], Iterator[Block]],
    reducer: Callable[[Iterator[Block]], Iterator[Output]],
    reducers: int,
    collect_bytes: int,
) -> Outputs:
    """Run `mapper` on each partition, and `reducer` on blocks sorted by aggregation and bucket."""
    from pyspark import StorageLevel
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F
    from pyspark.sql.pandas.types import from_arrow_schema

    def map_task(batches: Any) -> Batches:
        return _batched(_in_pieces(mapper(iter(batches))), _BLOCKS)

    def reduce_task(batches: Any) -> Batches:
        return _batched(_listed(reducer(_pieced(batches)), collect_bytes // reducers), _OUTPUTS)

    reduced = (
        partitions.mapInArrow(map_task, from_arrow_schema(_BLOCKS))
        .withColumn("serial", F.monotonically_increasing_id())
        .repartition(reducers, "aggregation", "bucket")
        .sortWithinPartitions("aggregation", "bucket", "serial")
        .drop("serial")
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


def _in_pieces(blocks: Iterator[Block]) -> Iterator[tuple[Any, ...]]:
    for aggregation, bucket, records in blocks:
        data = pickle.dumps(records, 5)
        for end in range(_PIECE_BYTES, len(data) + _PIECE_BYTES, _PIECE_BYTES):
            yield aggregation, bucket, end >= len(data), data[end - _PIECE_BYTES : end]


def _pieced(batches: Batches) -> Iterator[Block]:
    pieces = []
    for batch in batches:
        about = (column.to_pylist() for column in batch.columns[:-1])
        for aggregation, bucket, last, piece in zip(*about, batch["data"], strict=True):
            pieces.append(piece.as_buffer())
            if last:
                yield Block(aggregation, bucket, pickle.loads(b"".join(pieces)))
                pieces = []


def _listed(outputs: Iterator[Output], room: int) -> Iterator[tuple[Any, ...]]:
    """Rows of _OUTPUTS, with the first `room` bytes that are no `Detail` marked to be collected."""
    for output in (output for output in outputs if len(output.data)):
        kind, data = type(output.data), pickle.dumps(output, 5)
        collected = not issubclass(kind, Detail) and len(data) <= room
        room -= len(data) * collected
        about = pickle.dumps((kind, *output[:2], len(output.data), len(data)))
        yield kind.__name__, about, collected, data


def _batched(rows: Iterable[tuple[Any, ...]], schema: pa.Schema) -> Batches:
    """Batches of a few megabytes. Each row ends with bytes: pyarrow would leak a memoryview."""
    held, size = [], 0
    for row in rows:
        held.append(row)
        if (size := size + len(row[-1])) >= _BATCH_BYTES:
            yield pa.record_batch(list(zip(*held, strict=True)), schema=schema)
            held, size = [], 0
    if held:
        yield pa.record_batch(list(zip(*held, strict=True)), schema=schema)
    _forget_zip_importers()


def _forget_zip_importers() -> None:
    """Before each task, a worker has each of these read its archive's index again, which is slow.

    They are only a cache, which Python fills again when it needs to.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]

"""Running a pass: on Spark, or on the driver when the whole input is small and in hand."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from evallib import spark as session
from evallib.counting.entries import Entries
from evallib.counting.routing import Output, Parcel, Pass, Topic, receive, send
from evallib.errors import InputError
from evallib.inputs.feed import Feed, Reader
from evallib.inputs.ledger import Ledger
from evallib.inputs.rows import Decoder, Rows
from evallib.progress import watching

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

BULKY = ("curves", "thresholds", "calibration")
"""Kinds of output with many rows per cohort. They stay on the executors until they are written."""

_LEDGER = -1
_MESSAGE_BYTES = 8 << 20
_EAGER_BYTES = 64 << 20
_PARCELS = pa.schema([("route", pa.int32()), ("bucket", pa.int32()), ("data", pa.binary())])
_OUTPUTS = pa.schema(
    [
        ("kind", pa.string()),
        ("topic", pa.binary()),
        ("size", pa.int64()),
        ("eager", pa.bool_()),
        ("data", pa.binary()),
    ]
)


@dataclass
class Outputs:
    """What a pass gave. Some of it may still be on the executors."""

    ledger: Ledger = field(default_factory=Ledger)
    sizes: Counter[Topic] = field(default_factory=Counter)
    at_hand: list[Output] = field(default_factory=list)
    remote: "DataFrame | None" = None
    remote_kinds: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, ledger: Ledger, found: Iterable[Output]) -> "Outputs":
        outputs = cls(ledger, at_hand=[output for output in found if len(output[1])])
        for topic, entries in outputs.at_hand:
            outputs.sizes[topic] += len(entries)
        return outputs

    def stream(self, *kinds: str) -> Iterator[Output]:
        """The outputs of some kinds, with one partition at a time on the driver."""
        outputs: Iterable[Output] = (x for x in self.at_hand if x[0].kind in kinds)
        if (remote := self.on_executors(*kinds)) is not None:
            rows = remote.toLocalIterator(prefetchPartitions=True)
            outputs = chain(outputs, (decode_output(row.topic, row.data) for row in rows))
        # What a lost executor held is made again from the input, which must not have changed.
        due = sum(size for topic, size in self.sizes.items() if topic.kind in kinds)
        for topic, entries in outputs:
            due -= len(entries)
            yield topic, entries
        Exchange.require_unchanged(due == 0)

    def gather(self, *kinds: str) -> dict[Topic, Entries]:
        parts: dict[Topic, list[Entries]] = {}
        for topic, entries in self.stream(*kinds):
            parts.setdefault(topic, []).append(entries)
        return {topic: Entries.concat(entries) for topic, entries in parts.items()}

    def on_executors(self, *kinds: str) -> "DataFrame | None":
        if self.remote is None or not self.remote_kinds.intersection(kinds):
            return None
        wanted = self.remote["kind"].isin(list(kinds)) & ~self.remote["eager"]
        return self.remote.where(wanted).select("topic", "data")

    def release(self) -> None:
        if self.remote is not None:
            self.remote.unpersist()


def decode_output(topic: bytes, data: bytes) -> Output:
    return pickle.loads(topic), Entries.from_bytes(bytes(data))


@dataclass
class Exchange:
    """Runs passes over one pinned input, and checks that each of them saw the same rows."""

    spark: "SparkSession"
    feed: Feed
    decoder: Decoder
    ledger: Ledger | None = None

    @cached_property
    def sample(self) -> tuple[Rows, Ledger] | None:
        ledger = Ledger()
        chunks = list(self.decoder.chunks(self.feed.sample, ledger))
        return (Rows.concat(chunks), ledger) if chunks else None

    def run(self, plan: Pass, purpose: str) -> Outputs:
        outputs = self._on_driver(plan) if self.feed.complete else self._on_spark(plan, purpose)
        self.decoder.check(outputs.ledger)
        self.ledger = self.ledger or outputs.ledger
        self.require_unchanged(outputs.ledger == self.ledger)
        return outputs

    @staticmethod
    def require_unchanged(unchanged: bool) -> None:
        if not unchanged:
            raise InputError(
                "input: the rows changed between two passes over them. Run again when nothing is "
                "writing to the input; cache a DataFrame that is random or reads a live source."
            )

    def _on_driver(self, plan: Pass) -> Outputs:
        if self.sample is None:
            return Outputs()
        rows, ledger = self.sample
        parcels = sorted(send(plan, rows, buckets=1), key=lambda parcel: parcel.route)
        return Outputs.of(ledger, receive(plan, parcels))

    def _on_spark(self, plan: Pass, purpose: str) -> Outputs:
        from pyspark import StorageLevel
        from pyspark.sql import functions as F
        from pyspark.sql.pandas.types import from_arrow_schema

        from evallib.inputs.frames import explaining_sql

        cores, rows = session.cores(self.spark), self.feed.rows or 0
        buckets = max(64, 4 * cores, rows // 3_000_000)
        tasks = cores * max(2 if cores > 8 else 1, -(-rows // (cores * 25_000_000)))
        sending = partial(_send_partition, self.feed.read, self.decoder, plan, buckets)
        receiving = partial(_receive_partition, plan, _EAGER_BYTES // tasks)
        finished = (
            self.feed.partitions()
            .mapInArrow(lambda batches: sending(iter(batches)), from_arrow_schema(_PARCELS))
            .repartition(tasks, "route", "bucket")
            .sortWithinPartitions("route", "bucket")
            .mapInArrow(lambda batches: receiving(iter(batches)), from_arrow_schema(_OUTPUTS))
            .persist(StorageLevel.DISK_ONLY)
        )
        outputs = Outputs(remote=finished)
        with watching(self.spark, purpose), explaining_sql(self.decoder.config):
            eager = F.when(F.col("eager"), F.col("data"))
            listing = finished.select("kind", "topic", "size", eager).collect()
        for kind, topic, size, data in listing:
            if kind == "ledger":
                outputs.ledger.add(pickle.loads(data))
                continue
            outputs.sizes[pickle.loads(topic)] += size
            if data is None:
                outputs.remote_kinds.add(kind)
            else:
                outputs.at_hand.append(decode_output(topic, data))
        if not outputs.remote_kinds:
            outputs.release()
        return outputs


def _send_partition(
    read: Reader, decoder: Decoder, plan: Pass, buckets: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    def messages() -> Iterator[tuple[Any, ...]]:
        ledger = Ledger()
        try:
            for rows in decoder.chunks(read(batches), ledger):
                for route, bucket, entries in send(plan, rows, buckets):
                    yield from ((route, bucket, data) for data in _in_messages(entries))
        except InputError as error:
            # Raised here, it would be retried and then reach the user inside a Java stack trace.
            ledger.problems.add(str(error))
        yield _LEDGER, 0, pa.py_buffer(pickle.dumps(ledger))

    return _batched(messages(), _PARCELS)


def _receive_partition(
    plan: Pass, eager_bytes: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    ledger = Ledger()

    def parcels() -> Iterator[Parcel]:
        for batch in batches:
            routes, buckets, blobs = batch.columns
            for route, bucket, data in zip(
                routes.to_pylist(), buckets.to_pylist(), blobs, strict=True
            ):
                if route == _LEDGER:
                    ledger.add(pickle.loads(data.as_py()))
                else:
                    yield Parcel(route, bucket, Entries.from_bytes(data.as_buffer()))

    def messages() -> Iterator[tuple[Any, ...]]:
        room = eager_bytes
        for topic, entries in receive(plan, parcels()):
            if len(entries):
                data = entries.to_bytes()
                eager = topic.kind not in BULKY and data.size <= room
                room -= data.size * eager
                yield topic.kind, pickle.dumps(topic), len(entries), eager, data
        yield "ledger", b"", 0, True, pa.py_buffer(pickle.dumps(ledger))

    return _batched(messages(), _OUTPUTS)


def _in_messages(entries: Entries) -> Iterator[pa.Buffer]:
    step = 250_000
    return (entries.take(slice(at, at + step)).to_bytes() for at in range(0, len(entries), step))


def _batched(records: Iterable[tuple[Any, ...]], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Record batches of a few megabytes, from records that end with a buffer."""
    held: list[tuple[Any, ...]] = []
    size = 0
    for record in chain(records, [None]):
        if record is not None:
            held.append((*record[:-1], memoryview(record[-1])))
            size += record[-1].size
        if held and (record is None or size >= _MESSAGE_BYTES):
            yield pa.record_batch(list(zip(*held, strict=True)), schema=schema)
            held, size = [], 0

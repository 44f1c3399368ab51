"""What runs on the executors: the two halves of a pass, from Arrow batches to Arrow batches."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from evallib.counting.entries import Entries
from evallib.counting.heap import reusing_memory
from evallib.counting.routing import Output, Parcel, Pass, receive, send
from evallib.errors import InputError
from evallib.inputs.feed import Reader
from evallib.inputs.ledger import Ledger
from evallib.inputs.rows import Decoder

BULKY = ("curves", "thresholds", "calibration")
"""Kinds of output with many rows per cohort. They stay on the executors until they are written."""

_LEDGER = -1
_MESSAGE_BYTES = 8 << 20
PARCELS = pa.schema([("route", pa.int32()), ("bucket", pa.int32()), ("data", pa.binary())])
OUTPUTS = pa.schema(
    [
        ("kind", pa.string()),
        ("topic", pa.binary()),
        ("size", pa.int64()),
        ("eager", pa.bool_()),
        ("data", pa.binary()),
    ]
)


def send_partition(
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
        yield _LEDGER, 0, pickle.dumps(ledger)

    return _batched(messages(), PARCELS)


def receive_partition(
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
                eager = topic.kind not in BULKY and len(data) <= room
                room -= len(data) * eager
                yield topic.kind, pickle.dumps(topic), len(entries), eager, data
        yield "ledger", b"", 0, True, pickle.dumps(ledger)

    return _batched(messages(), OUTPUTS)


def decode_output(topic: bytes, data: bytes) -> Output:
    return pickle.loads(topic), Entries.from_bytes(bytes(data))


def _in_messages(entries: Entries) -> Iterator[bytes]:
    step = 250_000
    return (entries.take(slice(at, at + step)).to_bytes() for at in range(0, len(entries), step))


def _batched(records: Iterable[tuple[Any, ...]], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Record batches of a few megabytes, from records that end with bytes.

    Not with a memoryview: pyarrow never lets go of one.
    """
    with reusing_memory():
        held: list[tuple[Any, ...]] = []
        size = 0
        for record in chain(records, [None]):
            if record is not None:
                held.append(record)
                size += len(record[-1])
            if held and (record is None or size >= _MESSAGE_BYTES):
                yield pa.record_batch(list(zip(*held, strict=True)), schema=schema)
                held, size = [], 0

"""Running a pass: on Spark, or on the driver when the whole input is small and in hand."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from evallib import spark as session
from evallib.counting.entries import Entries
from evallib.counting.routing import Output, Pass, Topic, receive, send
from evallib.counting.tasks import (
    OUTPUTS,
    PARCELS,
    decode_output,
    receive_partition,
    send_partition,
)
from evallib.errors import InputError
from evallib.inputs.feed import Feed
from evallib.inputs.ledger import Ledger
from evallib.inputs.rows import Decoder, Rows
from evallib.progress import watching

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_ROWS_PER_BUCKET = 1_000_000
_ENTRIES_PER_TASK = 12_000_000
_EAGER_BYTES = 64 << 20
"""How much output comes back with the listing. The rest is fetched a partition at a time."""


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

    def _spread(self) -> tuple[int, int]:
        """How many buckets the cohorts are hashed into, and how many tasks finish them."""
        cores, rows = session.cores(self.spark), self.feed.rows
        if rows is None:
            tasks = max(cores, session.shuffle_partitions(self.spark, unless_set=8 * cores))
            return max(64, 4 * tasks), tasks
        # Spark 3.5 hands a task all its parcels in one Arrow batch, which must stay small.
        entries = rows * len(self.decoder.config.models)
        rounds = max(2 if cores > 8 else 1, -(-entries // (cores * _ENTRIES_PER_TASK)))
        return max(64, 4 * cores, rows // _ROWS_PER_BUCKET), cores * rounds

    def _on_spark(self, plan: Pass, purpose: str) -> Outputs:
        from pyspark import StorageLevel
        from pyspark.sql import functions as F
        from pyspark.sql.pandas.types import from_arrow_schema

        from evallib.inputs.frames import explaining_sql

        buckets, tasks = self._spread()
        sending = partial(send_partition, self.feed.read, self.decoder, plan, buckets)
        receiving = partial(receive_partition, plan, _EAGER_BYTES // tasks)
        finished = (
            self.feed.partitions()
            .mapInArrow(lambda batches: sending(iter(batches)), from_arrow_schema(PARCELS))
            .repartition(tasks, "route", "bucket")
            .sortWithinPartitions("route", "bucket")
            .mapInArrow(lambda batches: receiving(iter(batches)), from_arrow_schema(OUTPUTS))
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

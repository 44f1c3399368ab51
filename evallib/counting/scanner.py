"""Running a pass over the input: in tasks on Spark or on threads, or at once when it is small."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from math import ceil

from evallib.config import Config, Tuning
from evallib.counting.passes import Pass
from evallib.engine import session, threads
from evallib.engine.progress import watching
from evallib.engine.shuffle import Batches, Block, Output, Outputs, map_reduce, require_unchanged
from evallib.errors import InputError
from evallib.inputs.decoder import Decoder
from evallib.inputs.rows import Rows
from evallib.inputs.source import Source
from evallib.stats.audit import RowAudit

_AUDIT = -1
"""The aggregation under which each map task sends its `RowAudit`."""


@dataclass
class Scanner:
    """Runs passes over one pinned input, and checks that each of them saw the same rows."""

    config: Config
    source: Source
    audit: RowAudit = field(default_factory=RowAudit)
    """What the first pass found."""

    @cached_property
    def sample(self) -> tuple[Rows | None, RowAudit]:
        audit = RowAudit()
        chunks = list(Decoder(self.config).chunks(self.source.sample, audit))
        return Rows.concat(chunks) if chunks else None, audit

    @cached_property
    def share_of_a_task(self) -> float:
        """The largest share of the rows that may all go to one reduce task."""
        if not (rows := self.source.rows):
            return 1 / self._shuffle_size()[1]
        return min(1 / self._cores, self.config.tuning.rows_per_task / rows)

    @cached_property
    def _cores(self) -> int:
        return session.cores(self.source.spark) if self.source.spark else threads.threads()

    def run(self, plan: Pass) -> Outputs:
        self.source.passes.append(plan.purpose)
        outputs = self._on_driver(plan) if self.source.complete else self._in_tasks(plan)
        audit = RowAudit()
        for output in outputs.stream(RowAudit):
            audit.add(output.data)
        Decoder(self.config).check(audit)
        self.audit = self.audit if self.audit.read else audit
        require_unchanged(audit == self.audit)
        return outputs

    def _on_driver(self, plan: Pass) -> Outputs:
        rows, audit = self.sample
        blocks = [Block(_AUDIT, 0, audit), *(() if rows is None else plan.blocks(rows, 1))]
        blocks.sort(key=lambda block: block.aggregation)
        return Outputs.of(reduce_blocks(plan, blocks, self.config.tuning))

    def _in_tasks(self, plan: Pass) -> Outputs:
        read, decoder, tuning = self.source.read, Decoder(self.config), self.config.tuning
        buckets, reducers = self._shuffle_size()
        reducers = min(reducers, max(sum(x.buckets(buckets) for x in plan.aggregations), 1))

        def mapper(batches: Batches) -> Iterator[Block]:
            return map_blocks(plan, decoder, read(batches), buckets)

        def reducer(blocks: Iterator[Block]) -> Iterator[Output]:
            return reduce_blocks(plan, blocks, tuning)

        with watching(self.source.spark, plan.purpose), self.source.reading():
            partitions = self.source.partitions()
            if not self.source.spark:
                return threads.map_reduce(partitions, mapper, reducer, reducers)
            return map_reduce(partitions, mapper, reducer, reducers, tuning.collect_bytes)

    def _shuffle_size(self) -> tuple[int, int]:
        """How many buckets the cohorts are hashed into, and how many tasks reduce them."""
        spark, cores, tuning = self.source.spark, self._cores, self.config.tuning
        rows = self.audit.read or self.source.rows or 0
        if not spark:
            return max(64, rows // tuning.rows_per_bucket), 4 * cores
        per_round = cores * tuning.rows_per_task / len(self.config.classifiers)
        allowed = max(session.shuffle_partitions(spark, unless_set=4 * cores) // cores, 1)
        rounds = ceil(rows / per_round) or allowed
        buckets = max(64, 4 * cores * rounds, rows // tuning.rows_per_bucket)
        if not rows and self.source.guessed_rows:  # too low a guess costs time, but no memory
            rounds = min(rounds, ceil(self.source.guessed_rows / per_round))
        return buckets, cores * rounds


def map_blocks(plan: Pass, decoder: Decoder, tables: Iterable, buckets: int) -> Iterator[Block]:
    """What one map task sends to the shuffle, given the Arrow tables of its partition."""
    audit, step = RowAudit(), decoder.config.tuning.reduce_rows
    try:
        for rows in decoder.chunks(tables, audit):
            for block in plan.blocks(rows, buckets):
                for start in range(0, len(block.data), step):
                    yield block._replace(data=block.data.take(slice(start, start + step)))
    except InputError as error:
        # Raised here, it would be retried and then reach the user inside a Java stack trace.
        audit.errors.add(str(error))
    yield Block(_AUDIT, 0, audit)


def reduce_blocks(plan: Pass, blocks: Iterable[Block], tuning: Tuning) -> Iterator[Output]:
    """What one reduce task makes of blocks that are sorted by aggregation and bucket."""
    for position, own in groupby(blocks, lambda block: block.aggregation):
        if position == _AUDIT:
            yield from (Output("", (), block.data) for block in own)
        else:
            yield from plan.reduce(position, own, tuning)

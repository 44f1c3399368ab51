"""What every pass has in common: its aggregations, and the map and reduce tasks that run them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Tuning
from evallib.engine.shuffle import Block, Output, require_unchanged
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, find, lookup, order_by_code
from evallib.stats.categorical import code_type
from evallib.stats.keys import Keys, Level
from evallib.stats.records import Records


class Aggregation(ABC):
    """One thing that a pass works out, such as one model's counts at some levels."""

    @property
    def key(self) -> Level:
        """Records that agree on these dimensions of their `keys` are reduced together."""
        return ()

    def buckets(self, most: int) -> int:
        """How many of a pass's buckets it uses."""
        return most

    def buckets_of(self, records: Any, buckets: int) -> Array | None:
        """Each record's bucket, or None if they all go to the first."""
        return deal(records.keys.only(self.key), buckets) if self.key else None

    def map(self, rows: Rows) -> Iterable[Records]:
        """The records that some rows give. None where its `Pass` maps several together."""
        return ()

    def combine(self, parts: Sequence[Any]) -> Sequence[Any]:
        """Replace some records with fewer that reduce to the same, where that is possible."""
        return parts

    @abstractmethod
    def reduce(self, parts: Sequence[Any]) -> Iterator[Output]: ...


@dataclass(frozen=True)
class Pass:
    purpose: str
    aggregations: Sequence[Aggregation]

    def map(self, rows: Rows) -> Iterator[tuple[int, Any]]:
        """Records, each with the position of the aggregation that they are for."""
        for position, aggregation in enumerate(self.aggregations):
            yield from ((position, records) for records in aggregation.map(rows))

    def blocks(self, rows: Rows, buckets: int) -> Iterator[Block]:
        """The map side: deal the records to buckets by a hash of their key."""
        for position, records in (found for found in self.map(rows) if len(found[1])):
            aggregation = self.aggregations[position]
            count = aggregation.buckets(buckets)
            if (homes := aggregation.buckets_of(records, count) if count > 1 else None) is None:
                yield Block(position, 0, records)
                continue
            order, sizes = order_by_code(homes, count)
            dealt, ends = records.take(order), np.cumsum(sizes)
            for bucket in np.flatnonzero(sizes):
                own = slice(ends[bucket] - sizes[bucket], ends[bucket])
                yield Block(position, int(bucket), dealt.take(own))

    def reduce(self, position: int, blocks: Iterable[Block], tuning: Tuning) -> Iterator[Output]:
        """The reduce side, for one aggregation's blocks, which come sorted by bucket."""
        aggregation, size, limit = self.aggregations[position], 0, tuning.held_rows
        held: list[Any] = []
        for _, of_bucket in groupby(blocks, lambda block: block.bucket):
            for block in of_bucket:
                held.append(block.data)
                if (size := size + len(block.data)) > limit:
                    held = list(aggregation.combine(held))
                    size = sum(map(len, held))
                    limit = max(limit, 2 * size)
            if size >= tuning.reduce_rows:
                yield from aggregation.reduce(held)
                held, size = [], 0
        if held:
            yield from aggregation.reduce(held)


def deal(keys: Keys, buckets: int, largest: Sequence[str] = ()) -> Array:
    """Each record's bucket, by a hash. The `largest` values of a dimension take the first."""
    if len(keys.level) == 1:  # its codes number the cohorts already
        [(name, column)] = keys.dimensions.items()
        cohorts, cohort = Keys.of_values(name, column.values), column.codes
    else:
        cohorts, cohort = keys.distinct()
    homes = cohorts.ids()
    if largest:
        rank = pc.index_in(column.values, pa.array(largest, column.values.type))
        homes[np.asarray(rank.is_valid())] = rank.drop_null()
    return lookup((homes % np.uint64(buckets)).astype(code_type(buckets)), cohort)


@dataclass(frozen=True)
class ById(Records):
    """Sums for the cohorts with these ids. Several records may be for one cohort."""

    id: Array
    sums: Records


class Summing(Aggregation):
    """An aggregation whose map step gives a few `ById` sums, of one or more subclasses."""

    model: Any
    """Whose outputs they are."""

    def buckets(self, most: int) -> int:
        return 1

    def combine(self, parts: Sequence[ById]) -> list[ById]:
        combined = []
        for kind in dict.fromkeys(type(part) for part in parts):
            joined = kind.concat([part for part in parts if type(part) is kind])
            ids, position = np.unique(joined.id, return_inverse=True)
            combined.append(kind(ids, joined.sums.sum_by(position)))
        return combined

    def reduce(self, parts: Sequence[ById]) -> Iterator[Output]:
        return (Output(self.model, (), sums) for sums in self.combine(parts))


def summed_by_id(ids: Array, outputs: Iterable[Output]) -> dict[Any, Any]:
    """Add up `ById` outputs for each model, in the order of `ids`."""
    parts: dict[Any, list[ById]] = {}
    for output in outputs:
        parts.setdefault(output.model, []).append(output.data)
    summed = {}
    for model, found in parts.items():
        joined = ById.concat(found)
        positions = find(ids, joined.id)
        require_unchanged(bool((positions >= 0).all()))
        summed[model] = joined.sums.sum_by(positions, len(ids))
    return summed

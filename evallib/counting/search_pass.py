"""Summing rows by their values in the searched columns, and finding weak spots in those sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evallib.config import Config
from evallib.counting.passes import Aggregation, Pass
from evallib.counting.scanner import Scanner
from evallib.engine.shuffle import Output, Outputs
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, changes, lookup, order_by_key, run_lengths
from evallib.stats.categorical import Categorical, combinations
from evallib.stats.counted import Thresholds
from evallib.stats.keys import Keys
from evallib.stats.rates import Tally
from evallib.stats.slices import Combinations, Numbers, Slice, members

_STRATA = 16
_STRATUM_SHIFT = 56
"""An id's top bits hold the label and four bits of the hash. Each such stratum is sampled alone."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class CombinationAggregation(Aggregation):
    """Every model's flags in each combination of values, or in a sample of the combinations.

    The sample goes by a hash of the values alone. So it is the same under any partitioning, a
    combination's sums are whole, and being kept has nothing to do with being an error.
    """

    config: Config
    thresholds: Thresholds
    slices: Sequence[Slice] = ()
    """If given, the rows are combined by which of these they are in, and none is left out."""

    @property
    def most(self) -> float:
        """How many combinations a stratum keeps."""
        columns = len(self.config.searched) + len(self.thresholds)
        return (
            np.inf
            if self.slices
            else max(self.config.tuning.search_values // columns // _STRATA, 1)
        )

    def map(self, rows: Rows) -> list[Combinations]:
        keys, numbers = rows.keys, rows.numbers
        if self.slices:
            keys, numbers = _memberships(self.slices, keys, numbers), Numbers({})
        kept: Array | slice = slice(None)
        label = Categorical(rows.label, pa.array(range(3)))
        columns = [label, *keys.dimensions.values()]
        if numbers.columns or np.prod([float(len(x.values)) for x in columns]) > len(rows):
            ids = _ids(rows.label, keys, numbers)
            kept, starts = _grouped(ids, self.most)
            examples = kept[starts]
            group = np.repeat(np.arange(len(starts)), run_lengths(starts, len(kept)))
            ids = ids[examples]
        else:  # few enough combinations to be numbered without a sort
            examples, group = combinations(columns, len(rows))
            ids = _ids(rows.label[examples], keys.take(examples), numbers)
        sides = self._flags(rows, kept, group, len(ids))
        values = rows.label[examples], keys.take(examples), numbers.take(examples)
        return [Combinations(ids, *values, *sides)]

    def buckets_of(self, records: Combinations, buckets: int) -> Array:
        return ((records.id >> _STRATUM_SHIFT) % buckets).astype(np.uint8)

    def combine(self, parts: Sequence[Combinations]) -> list[Combinations]:
        found = Combinations.concat(parts)
        kept, starts = _grouped(found.id, self.most)
        flagged, unflagged = (
            side.take(kept).map(lambda sums: np.add.reduceat(sums, starts))
            for side in (found.flagged, found.unflagged)
        )
        return [replace(found.take(kept[starts]), flagged=flagged, unflagged=unflagged)]

    def reduce(self, parts: Sequence[Combinations]) -> Iterator[Output]:
        yield Output("", (), self.combine(parts)[0])

    def gathered(self, outputs: Outputs) -> tuple[Combinations, bool]:
        """The combinations in the order of their ids, and whether they are all that there are."""
        [found] = outputs.gather(Combinations).values()
        whole = np.bincount(found.id >> _STRATUM_SHIFT).max() < self.most
        return found.take(order_by_key(found.id)[0]), bool(whole)

    def _flags(self, rows: Rows, kept: Array | slice, group: Array, groups: int) -> list[Tally]:
        """The flagged rows of each group, and the unflagged ones."""
        weight = None if rows.weight is None else np.nan_to_num(rows.weight[kept])
        summed = (
            [weight, weight**2, None] if weight is not None and self.config.sampling else [weight]
        )
        sums = np.zeros(
            (2, len(summed), groups, len(self.thresholds)), int if weight is None else float
        )
        place = group.astype(np.intp) * 3
        for at, (model, threshold) in enumerate(self.thresholds.items()):
            score = rows.scores[model][kept]
            # 0 for a row without a score, 1 for an unflagged one and 2 for a flagged one.
            answer = (score == score).view(np.uint8) + (
                score >= (np.nan if threshold is None else threshold)
            )
            for index, values in enumerate(summed):
                by_answer = np.bincount(place + answer, values, 3 * groups).reshape(groups, 3)
                sums[:, index, :, at] = by_answer[:, 2], by_answer[:, 1]
        return [Tally(*side) for side in sums]


def count_slices(scanner: Scanner, thresholds: Thresholds, slices: Sequence[Slice]) -> Combinations:
    """Count all the rows by which slices they are in. The keys are the slices' positions."""
    aggregation = CombinationAggregation(scanner.config, thresholds, slices)
    outputs = scanner.run(Pass("Counting the weak spots", [aggregation]))
    found, _ = aggregation.gathered(outputs)
    outputs.release()
    return found


def _memberships(slices: Sequence[Slice], keys: Keys, numbers: Numbers) -> Keys:
    answers = pa.array(["outside", "inside"])
    inside = (members(conditions, keys, numbers).view(np.uint8) for conditions in slices)
    return Keys({str(at): Categorical(x, answers) for at, x in enumerate(inside)}, len(keys))


def _ids(label: Array, keys: Keys, numbers: Numbers) -> Array:
    ids = np.zeros(len(label), dtype=np.uint64)
    for name, column in keys.dimensions.items():
        each = Categorical(np.arange(len(column.values)), column.values)
        ids += lookup(Keys({name: each}, len(each)).ids(), column.codes)
    for values in numbers.columns.values():
        ids ^= values.view(np.uint64)
        ids ^= ids >> np.uint64(32)
        ids *= _MIXER
    ids >>= np.uint64(4)
    ids |= label.astype(np.uint64) << np.uint64(60)
    return ids.view(np.int64)


def _grouped(ids: Array, most: float) -> tuple[Array, Array]:
    """The records of each stratum's lowest ids, sorted by id, and where each id starts in them."""
    order, ids = order_by_key(ids)
    opens = changes(ids)
    starts = np.flatnonzero(opens)
    strata = np.flatnonzero(changes(ids[starts] >> _STRATUM_SHIFT))
    if (sizes := run_lengths(strata, len(starts))).max() <= most:
        return order, starts
    firsts, ends = starts[strata], np.append(starts, len(ids))[strata + sizes.clip(max=int(most))]
    kept = np.concatenate([np.arange(*span) for span in zip(firsts, ends, strict=True)])
    return order[kept], np.flatnonzero(opens[kept])

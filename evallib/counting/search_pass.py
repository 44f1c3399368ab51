"""Summing rows by their values in the searched columns, and finding weak spots in those sums."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from evallib.config import Config
from evallib.counting.passes import Aggregation, Pass
from evallib.counting.scanner import Scanner
from evallib.engine.shuffle import Output, Outputs
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, changes, lookup, order_by_key, run_lengths
from evallib.stats.categorical import Categorical, code_type
from evallib.stats.compiled import compiled
from evallib.stats.counted import Thresholds
from evallib.stats.keys import Keys
from evallib.stats.rates import Tally
from evallib.stats.slices import Combinations, Numbers, Slice, members

_STRATA = 16
"""An id's top bits hold the label and four bits of the hash. Each such stratum is sampled alone."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class CombinationAggregation(Aggregation):
    """Every model's answers in each combination of values, or in a sample of the combinations.

    The sample goes by a hash of the values alone. So it is the same under any partitioning, a
    combination's sums are whole, and being kept has nothing to do with being an error.
    """

    config: Config
    thresholds: Thresholds
    slices: Sequence[Slice] = ()
    """If given, the rows are combined by which of these they are in, and none is left out."""

    @property
    def classes(self) -> int:
        return len(self.config.classes) or 2

    @property
    def label_bits(self) -> int:
        """Those at the top of an id, with one to spare for the sign."""
        return max(self.classes.bit_length() + 1, 4)

    def strata_of(self, ids: Array) -> Array:
        return ids >> (60 - self.label_bits)

    @property
    def most(self) -> float:
        """How many combinations a stratum keeps."""
        columns = len(self.config.searched) + len(self.thresholds)
        return (
            np.inf
            if self.slices
            else max(self.config.tuning.search_values * 2 // self.classes // columns // _STRATA, 1)
        )

    def map(self, rows: Rows) -> list[Combinations]:
        keys, numbers = rows.keys, rows.numbers
        if self.slices:
            keys, numbers = _memberships(self.slices, keys, numbers), Numbers({})
        labelled = keys.carrying(label=rows.label)
        if numbers.columns or labelled.combinations > len(rows):
            ids = _ids(rows.label, keys, numbers, self.label_bits)
            kept, starts = _grouped(ids, self.most, self.strata_of)
            examples = kept[starts]
            group = np.repeat(np.arange(len(starts)), run_lengths(starts, len(kept)))
            values = rows.label[examples], keys.take(examples), numbers.take(examples)
            return [
                Combinations(ids[examples], *values, self._called(rows, kept, group, len(starts)))
            ]
        # Few enough combinations to be numbered without a sort.
        found, group = labelled.distinct()
        values = found.carried("label"), found.only(keys.level), numbers
        ids = _ids(*values, self.label_bits)
        return [Combinations(ids, *values, self._called(rows, slice(None), group, len(ids)))]

    def buckets_of(self, records: Combinations, buckets: int) -> Array:
        return (self.strata_of(records.id) % buckets).astype(np.uint16)

    def combine(self, parts: Sequence[Combinations]) -> list[Combinations]:
        found = Combinations.concat(parts)
        kept, starts = _grouped(found.id, self.most, self.strata_of)
        called = found.called.take(kept).map(partial(_sum_runs, starts=starts))
        return [replace(found.take(kept[starts]), called=called)]

    def reduce(self, parts: Sequence[Combinations]) -> Iterator[Output]:
        yield Output("", (), self.combine(parts)[0])

    def gathered(self, outputs: Outputs) -> tuple[Combinations, bool]:
        """The combinations in the order of their ids, and whether they are all that there are."""
        [found] = outputs.gather(Combinations).values()
        whole = np.bincount(self.strata_of(found.id)).max() < self.most
        return found.take(order_by_key(found.id)[0]), bool(whole)

    def _called(self, rows: Rows, kept: Array | slice, group: Array, groups: int) -> Tally:
        config = self.config
        weight = None if rows.weight is None else np.nan_to_num(rows.weight[kept])
        names = (config.classifiers_of(model)[0] for model in config.models)
        calls = [rows.calls(config.classifiers[x], self.thresholds[x])[kept] for x in names]
        shape, summed = (groups, len(calls), self.classes), []
        for values in Tally.summands(weight, config.sampling):
            sums = np.zeros(shape, np.uint32 if weight is None else float)
            _add_calls(group, np.array(calls), values, sums)
            summed.append(_narrowed(sums))
        return Tally(*summed)


@compiled
def _add_calls(group: Array, calls: Array, values: Array | None, sums: Array) -> None:
    for row in range(len(group)):
        for model in range(len(calls)):
            if calls[model, row] < sums.shape[2]:
                sums[group[row], model, calls[model, row]] += 1 if values is None else values[row]


def count_slices(scanner: Scanner, thresholds: Thresholds, slices: Sequence[Slice]) -> Combinations:
    """Count all the rows by which slices they are in. The keys are the slices' positions."""
    aggregation = CombinationAggregation(scanner.config, thresholds, slices)
    outputs = scanner.run(Pass("Counting the weak spots", [aggregation]))
    found, _ = aggregation.gathered(outputs)
    outputs.release()
    return found


def _sum_runs(sums: Array, starts: Array) -> Array:
    return _narrowed(np.add.reduceat(sums, starts, dtype=np.result_type(sums, np.int64)))


def _narrowed(sums: Array) -> Array:
    """Counts travel in the narrowest type that holds them."""
    return sums if sums.dtype == float else sums.astype(code_type(int(sums.max()) + 1))


def _memberships(slices: Sequence[Slice], keys: Keys, numbers: Numbers) -> Keys:
    answers = pa.array(["outside", "inside"])
    inside = (members(conditions, keys, numbers).view(np.uint8) for conditions in slices)
    return Keys({str(at): Categorical(x, answers) for at, x in enumerate(inside)}, len(keys))


def _ids(label: Array, keys: Keys, numbers: Numbers, label_bits: int) -> Array:
    ids = np.zeros(len(label), dtype=np.uint64)
    for name, column in keys.dimensions.items():
        ids += lookup(Keys.of_values(name, column.values).ids(), column.codes)
    for values in numbers.columns.values():
        ids ^= values.view(np.uint64)
        ids ^= ids >> np.uint64(32)
        ids *= _MIXER
    ids >>= np.uint64(label_bits)
    ids |= label.astype(np.uint64) << np.uint64(64 - label_bits)
    return ids.view(np.int64)


def _grouped(ids: Array, most: float, strata_of: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The records of each stratum's lowest ids, sorted by id, and where each id starts in them."""
    order, ids = order_by_key(ids)
    opens = changes(ids)
    starts = np.flatnonzero(opens)
    strata = np.flatnonzero(changes(strata_of(ids[starts])))
    if (sizes := run_lengths(strata, len(starts))).max() <= most:
        return order, starts
    firsts, ends = starts[strata], np.append(starts, len(ids))[strata + sizes.clip(max=int(most))]
    kept = np.concatenate([np.arange(*span) for span in zip(firsts, ends, strict=True)])
    return order[kept], np.flatnonzero(opens[kept])

"""A further pass over the cohorts whose bins were too coarse, one range of scores at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np
import pyarrow as pa

from evallib.counting.binning import Binning, Parts, ScoredRows, keyed_by, one_per_value
from evallib.counting.passes import Aggregation, Pass
from evallib.counting.summaries import ScoreRanges, Summariser
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, changes, find, run_lengths
from evallib.stats.categorical import Categorical, code_type
from evallib.stats.keys import Keys, Level

RANGE = "\0range"
"""The key that says which range a record is in. No dimension can have this name."""


class RangeIndex:
    """Finds the range that a row falls in, given each range's cohort id and lowest score."""

    def __init__(self, ids: Array, lows: Array) -> None:
        self.order = np.lexsort((lows, ids))
        ids, self.lows = ids[self.order], lows[self.order]
        self.firsts = np.flatnonzero(changes(ids))
        self.ids, self.counts = ids[self.firsts], run_lengths(self.firsts, len(ids))

    def cohort_of(self, keys: Keys) -> Array:
        """Each record's position among the cohorts that have ranges, or -1."""
        cohorts, cohort = keys.distinct()
        return find(self.ids, cohorts.ids()).take(cohort)

    def locate(self, cohorts: Array, scores: Array) -> Array:
        """The last range to start at or under each score, or else the cohort's first."""
        return self.order.take(self._search(cohorts, scores))

    def floor(self, cohorts: Array, scores: Array) -> Array:
        """The lowest score of the range that `locate` finds."""
        return self.lows.take(self._search(cohorts, scores))

    def _search(self, cohorts: Array, scores: Array) -> Array:
        found, left = self.firsts.take(cohorts), self.counts.take(cohorts)
        for _ in range(int(self.counts.max() - 1).bit_length()):  # a binary search in each cohort
            half = left >> 1
            found += half * (self.lows.take(found + half) <= scores)
            left -= half
        return found


def with_range(keys: Keys, positions: Array, count: int) -> Keys:
    """Add the RANGE key, from each record's position among `count` ranges."""
    column = Categorical(positions.astype(code_type(count)), pa.array(range(count)).cast("string"))
    return Keys(keys.dimensions | {RANGE: column}, len(keys))


def range_positions(keys: Keys) -> Array:
    return keys[RANGE].values.cast(pa.int64()).to_numpy().take(keys[RANGE].codes)


@dataclass(frozen=True)
class _RangeAggregation(Aggregation):
    summariser: Summariser
    ranges: ScoreRanges
    binning: Binning
    key = (RANGE,)

    def map(self, rows: Rows) -> Parts:
        ranges, level = self.ranges, self.ranges.keys.level
        [scored] = keyed_by([ScoredRows.of(rows, self.summariser.classifier)], level)
        if not len(scored := one_per_value(scored, self.summariser.config.list_in(level))):
            return []
        index = RangeIndex(ranges.id, ranges.low)
        cohorts = index.cohort_of(scored.keys)
        members = np.flatnonzero(cohorts >= 0)
        scores = scored.score.take(members)
        position = index.locate(cohorts.take(members), scores)
        inside = (scores >= ranges.low.take(position)) & (scores <= ranges.high.take(position))
        scored = replace(scored, keys=scored.keys.only(())).take(members[inside])
        keys = with_range(scored.keys, position[inside], len(ranges))
        return self.combine([replace(scored, keys=keys)]) if inside.any() else []

    def combine(self, parts: Parts) -> Parts:
        return parts if self.binning.exact_rows == inf else self.binning.combine(parts)

    def reduce(self, parts: Parts) -> Iterator[Output]:
        bins, keys = self.binning.histograms(self.binning.rank(parts), self.key)
        for records in self.summariser.ranges(bins, self.ranges.take(range_positions(keys))):
            yield Output(self.summariser.model, self.ranges.keys.level, records)


def range_pass(
    unsettled: dict[tuple[str, Level], ScoreRanges], summarisers: dict[str, Summariser]
) -> Pass:
    """A range that one task can hold is counted exactly. A larger one gets far finer bins."""
    aggregations = []
    for (model, _), ranges in unsettled.items():
        summariser = summarisers[model]
        binning = replace(summariser.binning, probability=False)
        small = ranges.rows <= 2 * summariser.config.tuning.range_rows
        for chosen, how in [(small, replace(binning, exact_rows=inf)), (~small, binning)]:
            if chosen.any():
                aggregations.append(_RangeAggregation(summariser, ranges.take(chosen), how))
    return Pass("Refining coarse bins", aggregations)

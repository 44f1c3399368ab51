"""One model's scores as rows and as bins, and the histograms that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

import numpy as np

from evallib.config import Classifier
from evallib.inputs.rows import Rows
from evallib.stats import arrays
from evallib.stats.arrays import Array, order_by_code
from evallib.stats.calibration import surprise_at
from evallib.stats.counts import NO, UNKNOWN, YES, ProbabilitySums, Sums
from evallib.stats.histograms import Histograms, bin_openings
from evallib.stats.keys import Keys, Level
from evallib.stats.lists import exploded
from evallib.stats.rates import Tally
from evallib.stats.records import Records

EXCLUDED, UNSCORED = 3, 4


@dataclass(frozen=True)
class ScoredRows(Records):
    """Input rows with one model's score: the most compact form in which rows are shuffled."""

    keys: Keys
    score: Array
    outcome: Array
    """NO, YES or UNKNOWN as the label says; EXCLUDED if left out for every model; or UNSCORED."""
    weight: Array | None

    @classmethod
    def of(cls, rows: Rows, classifier: Classifier) -> "ScoredRows":
        """Rows without a score come along, at the bottom, so that their cohorts can count them."""
        rows = rows.of(classifier.model)
        score, weight = rows.score(classifier), rows.weight
        outcome = classifier.answers(rows.label)
        if (excluded := np.isnan(score)).any():
            score = np.where(excluded, -np.inf, score)
            outcome = np.where(excluded, np.uint8(UNSCORED) - rows.dropped, outcome)
            weight = None if weight is None else np.nan_to_num(weight, nan=1)
        return cls(rows.keys, score, outcome, weight)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the outcome among the keys, whose packed codes mostly have the bits to spare."""
        return _unpickled, (self.keys.carrying(outcome=self.outcome), self.score, self.weight)


def _unpickled(keys: Keys, score: Array, weight: Array | None) -> ScoredRows:
    return ScoredRows(keys.only(keys.level[:-1]), score, keys.carried("outcome"), weight)


@dataclass(frozen=True)
class Bins(Records):
    """Score bins of many cohorts. While each is a single row, `high` and `rows` are None."""

    keys: Keys
    low: Array
    high: Array | None
    rows: Array | None
    sums: Sums

    def grouped(self, level: Level) -> tuple[Histograms, Array]:
        """Regroup bins that are in score order by cohort, unmerged. Also gives their new order."""
        order, sizes = order_by_code(*self.keys.only(level).codes())
        high, rows = (None if x is None else x.take(order) for x in (self.high, self.rows))
        starts = (np.cumsum(sizes) - sizes)[sizes > 0]
        return Histograms(starts, self.low.take(order), high, rows, self.sums.take(order)), order


Parts = Sequence[ScoredRows | Bins]
Keyed = Any
"""Any `Records` that have `keys`."""


def keyed_by(parts: Sequence[Keyed], level: Level) -> list[Keyed]:
    return [replace(part, keys=part.keys.only(level)) for part in parts]


def one_per_value(records: Keyed, dimension: str | None) -> Keyed:
    """Put each record in every cohort that it lists, if the dimension is a list."""
    keys, source = exploded(records.keys, dimension)
    if keys is records.keys:
        return records
    return replace(replace(records, keys=records.keys.only(())).take(source), keys=keys)


def by_outcome(tally: Callable[[int], Tally], highest: int) -> Sums:
    """Sums from the tally of each outcome, given the highest outcome that any row has."""
    sums = Sums(tally(YES), tally(NO), tally(UNKNOWN) if highest >= UNKNOWN else None)
    if highest < EXCLUDED:
        return sums
    unscored = tally(UNSCORED).rows
    return replace(sums, excluded=tally(EXCLUDED).rows + unscored, unscored=unscored)


@dataclass(frozen=True)
class Binning:
    """How one model's rows become bins. By default only tied scores share a bin."""

    sampling: bool
    probability: bool = False
    exact_rows: float = inf
    cuts: Array = field(default_factory=lambda: np.empty(0))
    """Scores that no bin may straddle, so that the counts on each side of them are exact."""

    def measure(self, rows: ScoredRows) -> Sums:
        """What each row adds to the sums of its bin."""
        outcome, weight = rows.outcome, rows.weight

        def tally(code: int) -> Tally:
            member = outcome == code
            weighed = member if weight is None else member * weight
            return Tally(weighed, weighed**2, member) if self.sampling else Tally(weighed)

        sums = by_outcome(tally, outcome.max(initial=NO))
        if self.probability:
            labelled, p = sums.positives.weight + sums.negatives.weight, np.maximum(rows.score, 0)
            truth = np.where(outcome == YES, p, 1 - p)
            surprise = surprise_at(truth)
            losses = p, (1 - truth) ** 2, surprise, surprise**2
            sums = replace(sums, probability=ProbabilitySums(*(labelled * x for x in losses)))
        return sums

    def rank(self, parts: Parts) -> Bins:
        """Put rows and bins together as bins, with the highest score first."""
        kinds = by_type(parts)
        if len(kinds) == 1 and isinstance(rows := kinds[0], ScoredRows):
            order, low = arrays.order_by_score(rows.score)
            weight = None if rows.weight is None else rows.weight.take(order)
            rows = ScoredRows(rows.keys.take(order), low, rows.outcome.take(order), weight)
            return Bins(rows.keys, low, None, None, self.measure(rows))
        bins = Bins.concat([self._as_bins(kind) for kind in kinds])
        return bins.take(arrays.order_by_score(bins.low)[0])

    def histograms(self, ranked: Bins, level: Level) -> tuple[Histograms, Keys]:
        """The final histogram of each cohort of a level, and the cohorts' keys."""
        parts, order = ranked.grouped(level)
        merged = parts.merge(bin_openings(parts, self.cuts, self.exact_rows))
        return merged, ranked.keys.only(level).take(order[parts.starts])

    def coarsen(self, parts: Parts) -> Bins:
        """Merge rows and bins as far as the final histograms will."""
        bins, keys = self.histograms(self.rank(parts), parts[0].keys.level)
        owners = bins.spread(np.arange(len(keys)))
        return Bins(keys.take(owners), bins.low, bins.highest, bins.rows, bins.sums)

    def _as_bins(self, records: ScoredRows | Bins) -> Bins:
        if isinstance(records, Bins):
            return records
        single = np.ones(len(records), dtype=bool)
        return Bins(records.keys, records.score, records.score, single, self.measure(records))


def by_type(parts: Parts) -> Parts:
    rows = [part for part in parts if isinstance(part, ScoredRows)]
    bins = [part for part in parts if isinstance(part, Bins)]
    return [*([ScoredRows.concat(rows)] if rows else []), *([Bins.concat(bins)] if bins else [])]

"""What a reduce task makes of finished histograms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from evallib.config import Classifier, Config
from evallib.counting.binning import Binning, Bins
from evallib.counting.passes import ById
from evallib.stats import calibration, ranking
from evallib.stats.arrays import Array, changes, sums_by
from evallib.stats.categorical import code_type
from evallib.stats.counted import CalibrationBands, CohortCounts, CurvePoints, ThresholdCells
from evallib.stats.counts import Counts, Sums
from evallib.stats.histograms import EXACT_ROWS, Histograms, cuts_reached
from evallib.stats.keys import Keys
from evallib.stats.ranking import Totals
from evallib.stats.rates import Tally
from evallib.stats.records import Records
from evallib.stats.thresholds import Goal, candidates_in, cells_at, may_hold_best

CURVE_STEPS, OVERALL_CURVE_STEPS, PLACING_STEPS = 50, 200, 2048
CURVE_SPACING = 10
"""The fewest rows between two points, which keeps the curves of many small cohorts small."""


@dataclass(frozen=True)
class ScoreRanges(Records):
    """Ranges of cohorts' scores, from `low` to `high`, each of which can be ranked on its own."""

    keys: Keys
    id: Array
    cohort_rows: Array
    totals: Totals
    low: Array
    high: Array
    rows: Array


@dataclass(frozen=True)
class RankedRows(Records):
    """How many rows the ranges held that were ranked. The driver checks that none went missing."""

    rows: Array


@dataclass(frozen=True)
class RocSteps(Records):
    """The histograms of the largest cohorts, in bins that are equally long on the ROC curve."""

    id: Array
    low: Array
    high: Array
    sums: Sums


@dataclass(frozen=True)
class Summariser:
    """Summarises one classifier's histograms."""

    config: Config
    model: str
    threshold: float | None
    max_error: float
    details: bool = False
    """Whether curves, listed thresholds, calibration bands and quantiles are wanted."""
    steps: bool = False
    """Whether a later pass will need the `RocSteps`."""
    goal: Goal | None = None
    """Set when the pass is looking for a threshold."""

    @property
    def classifier(self) -> Classifier:
        return self.config.classifiers[self.model]

    @property
    def thresholds(self) -> list[float]:
        own = [] if self.threshold is None else [self.threshold]
        return sorted({*own, *self.classifier.thresholds})

    @property
    def binning(self) -> Binning:
        probability = self.classifier.probability
        cuts = np.unique([*self.thresholds, *(calibration.CUTS if probability else [])])
        return Binning(self.config.sampling, probability, EXACT_ROWS, cuts)

    def cells(self, bins: Bins) -> CohortCounts:
        """The cells alone of whole cohorts, for which their bins need no order."""
        (keys, cohort), cuts = bins.keys.distinct(), self.binning.cuts
        width = len(cuts) + 1
        place = cohort.astype(code_type(len(keys) * width + 1)) * width
        place += cuts_reached(bins.low, cuts)
        between = bins.sums.map(lambda x: sums_by(place, x, len(keys) * width).reshape(-1, width))
        rows = sums_by(cohort, bins.rows, len(keys)).astype(np.int64)
        return CohortCounts(keys, self._counts(between, rows, self.threshold))

    def _counts(self, between: Sums, rows: Array, threshold: float | None) -> Counts:
        excluded, unscored = (
            np.zeros(len(rows)) if x is None else x.sum(axis=1)
            for x in (between.excluded, between.unscored)
        )
        return Counts(cells_at(between, self.binning.cuts, threshold), rows, excluded, unscored)

    def cohorts(self, bins: Histograms, keys: Keys) -> Iterator[Records]:
        """Summarise the histograms of whole cohorts."""
        model, cuts = self.classifier, self.binning.cuts
        between, rows = bins.between(cuts), bins.cohort_rows()
        sums = between.map(lambda matrix: matrix.sum(axis=1))
        counts = self._counts(between, rows, self.threshold)
        if model.probability:
            bands = calibration.by_band(between, cuts)
            error = calibration.miscalibration(bands)
            counts = replace(counts, probability=sums.probability, miscalibration=error)
            if self.details:
                cohort, band = held = np.nonzero(bands.positives.weight + bands.negatives.weight)
                yield CalibrationBands(keys.take(cohort), band, bands.map(itemgetter(held)))
        for threshold in self.thresholds if self.details and model.thresholds else ():
            listed = self._counts(between, rows, threshold)
            yield ThresholdCells(keys, np.full(len(keys), threshold), listed)
        if self.details:
            counts = replace(counts, quantiles=ranking.score_quantiles(bins))
        yield CohortCounts(keys, counts)
        ends = np.full(len(keys), -np.inf), np.full(len(keys), np.inf)
        whole = ScoreRanges(keys, keys.ids(), rows, Totals.of_whole(sums), *ends, rows)
        yield from self.ranges(bins, whole)

    def ranges(self, bins: Histograms, ranges: ScoreRanges) -> Iterator[Records]:
        """Rank each range's histogram, or cut it up to be recounted if its bins are too coarse."""
        sums, totals = ranking.ranking_sums(bins, ranges.totals), ranges.totals
        if self.max_error:
            # Each range may use its share of the cohort's limit, so the shares add up to it.
            allowed = self.max_error * bins.cohort_rows() / ranges.cohort_rows * totals.positives
            settled = sums.pairs_in_doubt <= allowed * totals.negatives
            settled &= sums.precision_in_doubt <= 5 * allowed
        else:
            settled = bins.total(bins.low < bins.highest) == 0
        if not settled.all():
            yield self._cut(bins.select(~settled), ranges.take(~settled))
        if settled.any():
            bins, ranges = bins.select(settled), ranges.take(settled)
            yield ById(ranges.id, sums.take(settled))
            yield RankedRows(bins.cohort_rows().sum(keepdims=True))
            yield from self._along_scores(bins, ranges)

    def _along_scores(self, bins: Histograms, ranges: ScoreRanges) -> Iterator[Records]:
        if self.details:
            yield self._curves(bins, ranges)
        if self.goal:
            yield candidates_in(bins, ranges.totals, self.goal)
        large = self.config.tuning.is_large(ranges.cohort_rows)
        if self.steps and large.any():
            yield _roc_steps(bins.select(large), ranges.take(large))

    def _curves(self, bins: Histograms, ranges: ScoreRanges) -> CurvePoints:
        steps, totals = CURVE_STEPS if ranges.keys.level else OVERALL_CURVE_STEPS, ranges.totals
        points, tp, fp = ranking.curve_bins(bins, totals, steps, CURVE_SPACING)
        cohort = bins.cohort_of(points)
        fn, tn = (totals.positives[cohort] - tp).clip(0), (totals.negatives[cohort] - fp).clip(0)
        return CurvePoints(ranges.keys.take(cohort), bins.low[points], tp, fp, fn, tn)

    def _cut(self, bins: Histograms, ranges: ScoreRanges) -> ScoreRanges:
        """Cut histograms at bin edges into ranges that one task can hold, or into single bins."""
        rows, most = bins.rows.astype(np.int64), self.config.tuning.range_rows
        crowded = rows > most
        opens = changes((bins.running(rows) - rows) // most) | crowded
        opens[1:] |= crowded[:-1]
        cut = bins.merge(opens)
        wider = ranges.take(cut.spread(np.arange(len(ranges))))
        own = {"positives": cut.sums.positives.weight, "negatives": cut.sums.negatives.weight}
        above = {
            f"{name}_above": getattr(wider.totals, f"{name}_above") + (cut.running(x) - x)
            for name, x in (own | {"scored": cut.sums.scored}).items()
        }
        totals, rows = replace(wider.totals, **above), cut.rows.astype(np.int64)
        found = replace(wider, totals=totals, low=cut.low, high=cut.highest, rows=rows)
        if self.goal is None:
            return found
        hopeful = may_hold_best(bins, ranges.totals, self.goal)
        return found.take(np.logical_or.reduceat(hopeful, np.flatnonzero(opens)))


def _roc_steps(bins: Histograms, ranges: ScoreRanges) -> RocSteps:
    steps = bins.merge(np.roll(ranking.roc_steps(bins, ranges.totals, PLACING_STEPS), 1))
    sums = Sums(Tally(steps.sums.positives.weight * 1.0), Tally(steps.sums.negatives.weight * 1.0))
    return RocSteps(steps.spread(ranges.id), steps.low, steps.highest, sums)

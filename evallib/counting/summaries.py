"""What a task makes of finished histograms."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from evallib.coded import Coded
from evallib.config.models import ThresholdRule
from evallib.counting.entries import Entries
from evallib.stats import calibration, ranking, thresholds
from evallib.stats.arrays import Array, changes, run_lengths
from evallib.stats.histograms import Histograms
from evallib.stats.ranking import Surroundings

PIECE_ROWS = 500_000
CURVE_STEPS = 50
OVERALL_CURVE_STEPS = 200
LANDMARK_STEPS = 512
QUANTILES = {
    "score_p10": 0.1,
    "score_p25": 0.25,
    "score_p50": 0.5,
    "score_p75": 0.75,
    "score_p90": 0.9,
}

Named = Iterator[tuple[str, Entries]]


@dataclass(frozen=True)
class Summariser:
    """For one model. `details` names the optional outputs that are wanted."""

    threshold: float | None
    thresholds: tuple[float, ...]
    probability: bool
    ranks: bool
    max_error: float
    spacing: int
    details: frozenset[str]
    rule: ThresholdRule | None = None
    piece_rows: int = PIECE_ROWS

    @property
    def cuts(self) -> Array:
        own = [] if self.threshold is None else [self.threshold]
        return np.unique([*own, *self.thresholds, *(calibration.CUTS if self.probability else [])])

    def cells(self, bins: Histograms, keys: dict[str, Coded]) -> Named:
        """Only the confusion cells."""
        cuts = self.cuts
        yield "counts", Entries(keys, thresholds.cells_at(bins.by_zone(cuts), cuts, self.threshold))

    def cohorts(self, bins: Histograms, keys: dict[str, Coded]) -> Named:
        """Everything, from histograms of whole cohorts."""
        cuts, zones = self.cuts, bins.by_zone(self.cuts)
        sums = thresholds.cells_at(zones, cuts, self.threshold)
        if self.probability:
            bands = calibration.bands(zones, cuts)
            sums["miscalibration"] = calibration.miscalibration(bands)
            if "calibration" in self.details:
                cohort, columns = calibration.occupied(bands)
                yield "calibration", Entries(_at(keys, cohort), columns)
        if self.thresholds and "thresholds" in self.details:
            own = [] if self.threshold is None else [self.threshold]
            for threshold in sorted({*own, *self.thresholds}):
                cells = thresholds.cells_at(zones, cuts, threshold)
                yield (
                    "thresholds",
                    Entries(keys, cells | {"threshold": np.full(len(bins.starts), threshold)}),
                )
        if self.ranks and "quantiles" in self.details:
            sums |= zip(
                QUANTILES, ranking.score_quantiles(bins, list(QUANTILES.values())), strict=True
            )
        cohorts = Entries(keys, sums | {"rows": bins.cohort_rows()})
        yield "counts", cohorts
        if self.ranks:
            positives, negatives = sums["tp"] + sums["fn"], sums["fp"] + sums["tn"]
            unlabelled = sums.get("flagged_unlabelled", 0) + sums.get("unflagged_unlabelled", 0)
            around = Surroundings.whole(positives, negatives, positives + negatives + unlabelled)
            whole = {"cohort_rows": cohorts["rows"], "id": cohorts.ids(list(keys))}
            yield from self.ranges(bins, Entries(keys, vars(around) | whole))

    def ranges(self, bins: Histograms, pieces: Entries) -> Named:
        """Rank each histogram, which holds one piece of a cohort's scores, or cut it finer."""
        around = surroundings(pieces)
        sums = ranking.ranking_sums(bins, around)
        if self.max_error:
            # Each piece may use its share of the cohort's limit, so the shares add up to it.
            allowed = self.max_error * bins.cohort_rows() / pieces["cohort_rows"] * around.positives
            settled = sums["pairs_in_doubt"] <= allowed * around.negatives
            settled &= sums["precision_in_doubt"] <= 5 * allowed
        else:
            settled = bins.total(bins.low < bins.high) == 0
        if not settled.all():
            yield "pieces", self._cut(bins.select(~settled), pieces.take(~settled))
        if settled.any():
            found = {name: values[settled] for name, values in sums.items()}
            bins, pieces = bins.select(settled), pieces.take(settled)
            yield "ranking", Entries({}, found | {"id": pieces["id"]})
            yield from self._details(bins, pieces)

    def _details(self, bins: Histograms, pieces: Entries) -> Named:
        around = surroundings(pieces)
        if "curves" in self.details:
            steps = CURVE_STEPS if pieces.keys else OVERALL_CURVE_STEPS
            cohort, points = ranking.curve_points(bins, around, steps, self.spacing)
            yield "curves", Entries(pieces.keys_at(cohort), points)
        if self.rule:
            yield "choices", Entries({}, thresholds.best_in(bins, around, self.rule))
        if "landmarks" in self.details and (large := pieces["cohort_rows"] > self.piece_rows).any():
            bins, around = bins.select(large), around.take(large)
            tp, fp = ranking.flagged_at_each_bin(bins, around)
            marks = np.flatnonzero(ranking.landmarks(bins, around, tp, fp, LANDMARK_STEPS))
            ids = pieces["id"][large][bins.cohort_of(marks)]
            yield "landmarks", Entries({}, {"id": ids, "low": bins.low[marks]})

    def _cut(self, bins: Histograms, pieces: Entries) -> Entries:
        """Cut histograms at bin edges into pieces that one task can hold, or into single bins."""
        rows = bins.rows.astype(np.int64)
        crowded = rows > self.piece_rows
        opens = changes((bins.running(rows) - rows) // self.piece_rows) | crowded
        opens[1:] |= crowded[:-1]
        cut = bins.merge(opens)
        finer = pieces.take(np.repeat(np.arange(len(pieces)), run_lengths(cut.starts, len(cut))))
        own = {"low": cut.low, "high": cut.high, "rows": cut.rows.astype(np.int64)}
        sums = {name: cut.sums[name] for name in ("positives", "negatives")}
        for name, values in (sums | {"scored": ranking.scored(cut)}).items():
            own[f"{name}_above"] = finer[f"{name}_above"] + (cut.running(values) - values)
        return Entries(finer.keys, finer.columns | own)


def surroundings(pieces: Entries) -> Surroundings:
    return Surroundings(*(pieces[field.name] for field in fields(Surroundings)))


def _at(keys: dict[str, Coded], index: Array) -> dict[str, Coded]:
    return {name: key.take(index) for name, key in keys.items()}

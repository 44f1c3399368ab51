"""What histograms say about ranking: the sums behind AUC and average precision, and curves."""

from dataclasses import dataclass, fields

import numpy as np

from evallib.stats.arrays import Array, changes
from evallib.stats.histograms import Histograms

RANKED = ("positives", "negatives", "positives_squared", "negatives_squared")


@dataclass(frozen=True)
class Surroundings:
    """Where each histogram sits in its cohort. It may hold only a range of the cohort's scores."""

    positives: Array
    negatives: Array
    scored: Array
    positives_above: Array
    negatives_above: Array
    scored_above: Array

    @classmethod
    def whole(cls, positives: Array, negatives: Array, scored: Array) -> "Surroundings":
        nothing = np.zeros(len(positives))
        return cls(positives, negatives, scored, nothing, nothing, nothing)

    def take(self, index: Array) -> "Surroundings":
        return Surroundings(*(getattr(self, field.name)[index] for field in fields(self)))


def scored(bins: Histograms) -> Array:
    """Each bin's weight of scored rows, with a label or without."""
    labelled = bins.sums["positives"] + bins.sums["negatives"]
    return labelled + bins.sums["unlabelled"] if "unlabelled" in bins.sums else labelled


def flagged_at_each_bin(bins: Histograms, around: Surroundings) -> tuple[Array, Array]:
    """True and false positives when the threshold is each bin's lowest score."""
    return (
        bins.running(bins.sums["positives"]) + bins.spread(around.positives_above),
        bins.running(bins.sums["negatives"]) + bins.spread(around.negatives_above),
    )


def placements(bins: Histograms, around: Surroundings, tp: Array, fp: Array) -> dict[str, Array]:
    """DeLong et al. (1988): for a row of each class, the weight of the other that it outranks.

    A negative outranks, in this sense, the positives above it. Ties earn half.
    """
    return {
        "positives": bins.spread(around.negatives) - fp + bins.sums["negatives"] / 2,
        "negatives": tp - bins.sums["positives"] / 2,
    }


def ranking_sums(bins: Histograms, around: Surroundings) -> dict[str, Array]:
    """Sums per histogram that add across the score ranges of one cohort."""
    # A run of bins without positives ranks as one, which spares most of the arithmetic.
    has_positives = bins.sums["positives"].astype(bool)
    opens = has_positives.copy()
    opens[1:] |= has_positives[:-1]
    bins = bins.only(RANKED).merge(opens)

    positives, negatives = bins.sums["positives"], bins.sums["negatives"]
    tp, fp = flagged_at_each_bin(bins, around)
    placed = placements(bins, around, tp, fp)
    precision = tp / np.maximum(tp + fp, 1e-300)
    sums = {
        "pairs_won": bins.total(positives * placed["positives"]),
        "precision_sum": bins.total(positives * precision),
    }
    for kind, placement in placed.items():
        weighted = bins.sums.get(f"{kind}_squared", bins.sums[kind]) * placement
        sums[f"{kind}_placed"] = bins.total(weighted)
        sums[f"{kind}_placed_squared"] = bins.total(weighted * placement)

    mixed = np.flatnonzero((bins.low < bins.high) & (positives > 0))
    doubts = _doubts(positives[mixed], negatives[mixed], tp[mixed], fp[mixed])
    for name, doubt in doubts.items():
        sums[name] = np.bincount(bins.cohort_of(mixed), doubt, len(bins.starts)).astype(float)
    return sums


def _doubts(positives: Array, negatives: Array, tp: Array, fp: Array) -> dict[str, Array]:
    """How far the sums could move if the order inside bins of several scores were known."""
    positives, tp = positives.astype(float), np.maximum(tp, positives)
    tied = positives * tp / (tp + fp)
    first = positives * tp / (tp + np.maximum(fp - negatives, 0))
    last = positives - fp * np.log1p(positives / np.maximum(tp - positives + fp, 1e-300))
    return {
        "pairs_in_doubt": positives * negatives / 2,
        "precision_in_doubt": np.maximum(first - tied, tied - last),
    }


def landmarks(bins: Histograms, around: Surroundings, tp: Array, fp: Array, steps: int) -> Array:
    """Mark the bins that carry the ROC curve past each of `steps` equal lengths of its path."""
    classes = (around.positives > 0).astype(int) + (around.negatives > 0)
    stride = steps / np.maximum(classes, 1)
    per_positive = stride / np.maximum(around.positives, 1e-300)
    per_negative = stride / np.maximum(around.negatives, 1e-300)
    travelled = tp * bins.spread(per_positive) + fp * bins.spread(per_negative)
    step = (travelled + 1e-6).astype(np.int32)
    already = around.positives_above * per_positive + around.negatives_above * per_negative
    passed = np.diff(step, prepend=np.int32(0))
    passed[bins.starts] = step[bins.starts] - (already + 1e-6).astype(np.int32)
    marks = passed > 0
    marks[:-1] |= passed[1:] > 1  # the corner before a long leap
    return marks


def curve_points(
    bins: Histograms, around: Surroundings, steps: int, spacing: int
) -> tuple[Array, dict[str, Array]]:
    """Exact points along each curve, `spacing` people or more from each other and from its ends.

    Returns each point's histogram, and its threshold and cells.
    """
    tp, fp = flagged_at_each_bin(bins, around)
    wanted = np.flatnonzero(landmarks(bins, around, tp, fp, steps))

    # Move each point down to a whole number of spacings, then drop those that ties leave too
    # close to the one before.
    people = np.cumsum(bins.people.astype(np.int64))
    ends = people[bins.starts + bins.lengths - 1]
    begins = np.append(0, ends[:-1])
    cohort = bins.cohort_of(wanted)
    depth = np.maximum(-((begins[cohort] - people[wanted]) // spacing), 1) * spacing
    targets = np.minimum(begins[cohort] + depth, ends[cohort])
    roomy = (ends - begins >= spacing)[cohort]
    points, cohort = np.searchsorted(people, targets[roomy]), cohort[roomy]
    reached = people[points]
    previous = np.where(changes(cohort), begins[cohort], np.roll(reached, 1))
    left = ends[cohort] - reached
    positives, negatives = around.positives[cohort], around.negatives[cohort]
    complete = (left == 0) & (tp[points] + fp[points] >= (positives + negatives) * (1 - 1e-12))
    keep = ((reached - previous >= spacing) & (left >= spacing)) | (complete & changes(points))
    points, cohort = points[keep], cohort[keep]
    return cohort, {
        "threshold": bins.low[points],
        "tp": tp[points],
        "fp": fp[points],
        "fn": np.maximum(positives[keep] - tp[points], 0),
        "tn": np.maximum(negatives[keep] - fp[points], 0),
    }


def score_quantiles(bins: Histograms, shares: list[float]) -> list[Array]:
    """For each share, the lowest score that at least that share of scored rows does not exceed."""
    weights = scored(bins)
    total, above = bins.total(weights), bins.running(weights) - weights
    found = (
        bins.starts + bins.total(above <= bins.spread(total * (1 - share) * (1 + 1e-12))) - 1
        for share in shares
    )
    return [np.where(total > 0, bins.low[index], np.nan) for index in found]

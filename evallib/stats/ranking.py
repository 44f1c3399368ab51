"""What histograms say about ranking: the sums behind AUC and average precision, and curves."""

from dataclasses import dataclass, replace

import numpy as np

from evallib.stats.arrays import Array, changes
from evallib.stats.counts import QUANTILES, Placements, RankingSums, Sums
from evallib.stats.histograms import Histograms
from evallib.stats.records import Records


@dataclass(frozen=True)
class Totals(Records):
    """A histogram may hold only a range of its cohort's scores, so ranking it takes these weights.

    Three are of the whole cohort, and three of its rows that score above the histogram.
    """

    positives: Array
    negatives: Array
    scored: Array
    positives_above: Array
    negatives_above: Array
    scored_above: Array

    @classmethod
    def of_whole(cls, sums: Sums) -> "Totals":
        """For histograms of whole cohorts, given each cohort's sums."""
        nothing = [np.zeros(len(sums))] * 3
        return cls(sums.positives.weight, sums.negatives.weight, sums.scored, *nothing)


def flagged_at_each_bin(bins: Histograms, totals: Totals) -> tuple[Array, Array]:
    """True and false positives when the threshold is each bin's lowest score."""
    tp = bins.running(bins.sums.positives.weight) + bins.spread(totals.positives_above)
    return tp, bins.running(bins.sums.negatives.weight) + bins.spread(totals.negatives_above)


def placements(bins: Histograms, totals: Totals, tp: Array, fp: Array) -> tuple[Array, Array]:
    """DeLong et al. (1988): the placement of a positive in each bin, and that of a negative.

    They are the weight of the negatives below it, and of the positives above it. Ties earn half.
    """
    of_positives = bins.spread(totals.negatives) - fp + bins.sums.negatives.weight / 2
    return of_positives, tp - bins.sums.positives.weight / 2


def in_runs(bins: Histograms) -> Histograms:
    """A run of bins without positives ranks as one, which spares most of the arithmetic."""
    has_positives = bins.sums.positives.weight.astype(bool)
    opens = has_positives.copy()
    opens[1:] |= has_positives[:-1]
    return replace(bins, sums=Sums(bins.sums.positives, bins.sums.negatives)).merge(opens)


def whole_placements(bins: Histograms) -> Array:
    """For whole cohorts, each bin's placements: of a negative, a positive and an unknown."""
    totals = Totals.of_whole(bins.sums.map(bins.total))
    of_positives, of_negatives = placements(bins, totals, *flagged_at_each_bin(bins, totals))
    return np.column_stack([of_negatives, of_positives, np.zeros(len(bins))])


def ranking_sums(bins: Histograms, totals: Totals) -> RankingSums:
    bins = in_runs(replace(bins, sizes=None))
    classes = positives, negatives = bins.sums.positives, bins.sums.negatives
    tp, fp = flagged_at_each_bin(bins, totals)
    placed = placements(bins, totals, tp, fp)
    won, sides = bins.total(positives.weight * placed[0]), []
    for rows, placement in zip(classes, placed, strict=True):
        weighted = rows.squares * placement
        sides.append(Placements(won, bins.total(weighted), bins.total(weighted * placement)))

    mixed = np.flatnonzero((bins.low < bins.highest) & (positives.weight > 0))
    doubts = _doubts(positives.weight[mixed], negatives.weight[mixed], tp[mixed], fp[mixed])
    pairs, precision = (np.bincount(bins.cohort_of(mixed), x, len(won)) * 1.0 for x in doubts)
    precision_sum = bins.total(positives.weight * (tp / np.maximum(tp + fp, 1e-300)))
    return RankingSums(sides[0], sides[1], pairs, precision_sum, precision)


def _doubts(positives: Array, negatives: Array, tp: Array, fp: Array) -> tuple[Array, Array]:
    """How far the two sums could move if the order inside bins of several scores were known."""
    positives, tp = positives.astype(float), np.maximum(tp, positives)
    tied = positives * tp / (tp + fp)
    first = positives * tp / (tp + np.maximum(fp - negatives, 0))
    last = positives - fp * np.log1p(positives / np.maximum(tp - positives + fp, 1e-300))
    return positives * negatives / 2, np.maximum(first - tied, tied - last)


def roc_steps(bins: Histograms, totals: Totals, tp: Array, fp: Array, steps: int) -> Array:
    """Mark the bins that carry the ROC curve past each of `steps` equal lengths of its path."""
    classes = (totals.positives > 0).astype(int) + (totals.negatives > 0)
    stride = steps / np.maximum(classes, 1)
    per_positive = stride / np.maximum(totals.positives, 1e-300)
    per_negative = stride / np.maximum(totals.negatives, 1e-300)
    travelled = tp * bins.spread(per_positive) + fp * bins.spread(per_negative)
    step = (travelled + 1e-6).astype(np.int32)
    already = totals.positives_above * per_positive + totals.negatives_above * per_negative
    passed = np.diff(step, prepend=np.int32(0))
    passed[bins.starts] = step[bins.starts] - (already + 1e-6).astype(np.int32)
    marks = passed > 0
    marks[:-1] |= passed[1:] > 1  # the corner before a long leap
    return marks


def curve_bins(
    bins: Histograms, totals: Totals, tp: Array, fp: Array, steps: int, spacing: int
) -> Array:
    """The bins that become a curve's points: `spacing` rows or more apart, and from its ends."""
    wanted = np.flatnonzero(roc_steps(bins, totals, tp, fp, steps))

    # Move each point down to a whole number of spacings, then drop those that ties leave too
    # close to the one before.
    people = np.cumsum((bins.sums.positives.rows + bins.sums.negatives.rows).astype(np.int64))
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
    positives, negatives = totals.positives[cohort], totals.negatives[cohort]
    complete = (left == 0) & (tp[points] + fp[points] >= (positives + negatives) * (1 - 1e-12))
    keep = ((reached - previous >= spacing) & (left >= spacing)) | (complete & changes(points))
    return points[keep]


def score_quantiles(bins: Histograms) -> Array:
    """For each of QUANTILES, the lowest score that so large a share of the rows does not exceed."""
    weights = bins.sums.scored
    total, above = bins.total(weights), bins.running(weights) - weights
    found = (
        bins.starts + bins.total(above <= bins.spread(total * (1 - share) * (1 + 1e-12))) - 1
        for share in QUANTILES.values()
    )
    return np.column_stack([np.where(total > 0, bins.low[index], np.nan) for index in found])

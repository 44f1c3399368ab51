"""The evidence on a gap between two sets of rows that share none."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from evallib.stats.arrays import Array, ratio
from evallib.stats.auc import Auc
from evallib.stats.fisher import fisher_mid_p
from evallib.stats.rates import Estimate, Rate, Z, difference, quotient, wilson

FEWEST_FOR_AUC = 10


@dataclass(frozen=True)
class Gap:
    """A metric in each cohort, beside the same metric in what the cohort is compared with."""

    value: Array
    reference: Array
    difference: Estimate
    ratio: Estimate | None
    p_value: Array
    """One-sided, towards the difference. NaN where there are too few rows to trust the test."""
    denominator: Array
    """The people that `value` is a share of. NaN for AUC."""
    paired: bool = False
    """Whether the two sides are two models on the same rows."""


def cautious_size(side: Rate, other: Rate) -> Array:
    """How many unweighted rows one side of a comparison counts as.

    A small sample looks surest just when it has missed its few heavy rows. So it counts for no more
    than it would at the other side's rate, and each of its rows for no more than a larger side's.
    """
    if not (side.sampled or other.sampled):
        return side.total
    side = side.as_in(other)
    borrowed = np.where(side.rows <= other.rows, side.rows * ratio(other.size, other.rows), np.nan)
    return np.nan_to_num(np.fmin(np.fmin(side.size, side.size_at(other.value)), borrowed))


def rate_gap(own: Rate, reference: Rate) -> Gap:
    """Fisher's exact test, with Newcombe's interval."""
    cells, estimates = [], []
    for side, other in [(own, reference), (reference, own)]:
        size = cautious_size(side, other)
        hits = np.rint(np.nan_to_num(side.value) * size)
        cells += [hits, np.rint(size) - hits]
        estimates.append(wilson(side.value, size))
    gap, ratios = difference(*estimates), quotient(*estimates)
    a, b, c, d = cells
    p_value = fisher_mid_p(*np.where(gap.value > 0, [a, b, c, d], [b, a, d, c]))
    return Gap(own.value, reference.value, gap, ratios, p_value, own.total)


def standardised(own: Rate, reference: Rate, cohort: Array, cohorts: int) -> tuple[Rate, Rate]:
    """Pool rates per cohort and stratum, giving the reference the cohort's own mix of strata.

    `cohort` has the position of each rate's cohort. The reference's rows are reweighted, which
    costs certainty as sampling weights do. Strata that it lacks are left out on both sides.
    """

    def pooled(rate: Rate, weight: Array) -> Rate:
        factors = Rate(weight, weight, weight**2, weight**2, weight > 0, weight, weight)
        scaled, heavy = rate.map(np.multiply, factors), np.zeros((2, cohorts))
        np.maximum.at(heavy[0], cohort, scaled.heavy_hit)
        np.maximum.at(heavy[1], cohort, scaled.heavy_miss)
        return replace(scaled.sum_by(cohort, cohorts), heavy_hit=heavy[0], heavy_miss=heavy[1])

    weight = np.nan_to_num(ratio(own.total, reference.total))
    plain, reweighted = pooled(reference, (weight > 0) * 1.0), pooled(reference, weight)
    # What the reweighting costs is like having fewer rows. It says nothing of the cohort's own.
    fewer_rows = np.nan_to_num(plain.rows * ratio(reweighted.size, plain.size))
    return pooled(own, (weight > 0) * 1.0), replace(reweighted, rows=fewer_rows)


def auc_gap(own: Auc, reference: Auc, weighted: bool) -> Gap:
    """DeLong's test for two independent samples."""

    def cautious_variance(side: Auc, other: Auc) -> Array:
        # A small cohort's own variance is smallest just when luck has lifted its AUC, so it gets
        # at least what the larger side's placements would give at its size.
        borrowed = ratio(other.positives_variance * other.positives_size, side.positives_size)
        borrowed += ratio(other.negatives_variance * other.negatives_size, side.negatives_size)
        borrows = (side is own) | (side.rarer_size < other.rarer_size)
        return np.where(borrows, np.fmax(side.variance, borrowed), side.variance)

    cautious = cautious_variance(own, reference), cautious_variance(reference, own)
    # The logit scale is caution enough for an interval, unless heavy rows may have been missed.
    variances = cautious if weighted else (own.variance, reference.variance)
    estimates = own.estimate(variances[0]), reference.estimate(variances[1])
    gap, error = difference(*estimates), np.sqrt(cautious[0] + cautious[1])
    # Where no placement varies on either side, the interval still says how sure the gap is.
    reach = np.where(gap.value > 0, gap.value - gap.low, gap.high - gap.value)
    beyond_bounds = np.maximum(np.abs(gap.value) - own.bound - reference.bound, 0)
    p_value = scipy.special.ndtr(-ratio(beyond_bounds, np.where(error > 0, error, reach / Z)))
    testable = np.minimum(own.rarer_size, reference.rarer_size) >= FEWEST_FOR_AUC
    p_value, no_people = np.where(testable, p_value, np.nan), np.full(len(p_value), np.nan)
    return Gap(own.value, reference.value, gap, quotient(*estimates), p_value, no_people)

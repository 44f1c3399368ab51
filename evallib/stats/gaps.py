"""The evidence on a gap between two sets of rows that share none."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from evallib.stats import auc
from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import CLASSES, Counts
from evallib.stats.fisher import fisher_p
from evallib.stats.rates import Estimate, Rate, Z, difference, quotient, wilson

FEWEST_FOR_AUC = 10


@dataclass(frozen=True)
class Gap:
    value: Array
    reference: Array
    difference: Estimate
    ratio: Estimate
    p_value: Array
    """NaN where there are too few rows for the test to be trusted."""
    denominator: Array
    """The people that `value` is a share of. NaN for AUC."""


def rate_gap(own: Rate, reference: Rate) -> Gap:
    cells, estimates = [], []
    for side, other in [(own, reference), (reference, own)]:
        # A small sample looks surest just when it has missed its few heavy rows, so each of its
        # rows counts for no more than a row of the larger side does.
        borrowed = np.where(
            side.rows <= other.rows, side.rows * ratio(other.size, other.rows), np.nan
        )
        size = np.nan_to_num(np.fmin(side.size, borrowed))
        hits = np.rint(np.nan_to_num(side.value) * size)
        cells += [hits, np.rint(size) - hits]
        estimates.append(wilson(side.value, size))
    gap, ratios = difference(*estimates), quotient(*estimates)
    return Gap(own.value, reference.value, gap, ratios, fisher_p(*cells), own.total)


def standardised(own: Rate, reference: Rate, cohort: Array, cohorts: int) -> tuple[Rate, Rate]:
    """From rates per cohort and stratum to rates per cohort, the reference given the cohort's mix.

    That is a reweighting of the reference's rows, so its cost in certainty is counted as for
    sampling weights. Strata that the reference lacks are left out on both sides.
    """

    def pooled(rate: Rate, weight: Array) -> Rate:
        sums = [weight * rate.hits, weight * rate.misses]
        sums += [
            weight**2 * rate.hits_squared,
            weight**2 * rate.misses_squared,
            (weight > 0) * rate.rows,
        ]
        unseen = np.zeros(cohorts)
        np.maximum.at(unseen, cohort, weight * rate.unseen_weight)
        hits, misses, hits_squared, misses_squared, rows = (
            np.bincount(cohort, x, cohorts) for x in sums
        )
        return Rate(hits, misses, hits_squared, misses_squared, rows, unseen)

    weight = np.nan_to_num(ratio(own.total, reference.total))
    plain, reweighted = pooled(reference, (weight > 0) * 1.0), pooled(reference, weight)
    # What the reweighting costs is like having fewer rows. It says nothing of the cohort's own.
    fewer_rows = np.nan_to_num(plain.rows * ratio(reweighted.size, plain.size))
    return pooled(own, (weight > 0) * 1.0), replace(reweighted, rows=fewer_rows)


@dataclass(frozen=True)
class Ranking:
    """One side of a gap in AUC."""

    auc: Array
    bound: Array
    variances: dict[str, Array]
    sizes: dict[str, Array]

    @classmethod
    def of(cls, c: Counts) -> "Ranking":
        return cls(
            auc.area(c),
            auc.error_bound(c),
            {kind: auc.class_variance(c, kind) for kind in CLASSES},
            {kind: c.size(cells) for kind, cells in CLASSES.items()},
        )

    @classmethod
    def of_rest(cls, own: Counts, placed: Counts, parents: Array, families: Array) -> "Ranking":
        """Each parent without the cohort. `placed` sums the cohort's placements in its parent."""
        parent = own.take(parents)

        def siblings(values: Array) -> Array:
            values = np.nan_to_num(values).astype(float)
            return np.bincount(families, values)[families] - values

        rest = parent.without(own)
        rest = Counts(
            rest.sums | {n: siblings(v) for n, v in placed.sums.items() if "_placed" in n}
        )
        # Every pair that the rest's positives win, less those against the cohort's negatives.
        won = siblings(placed["positives_won"]) - (placed["negatives_won"] - own["pairs_won"])
        variances = {}
        for kind, other in [("positives", parent.negatives), ("negatives", parent.positives)]:
            # Placements among the parent's rows stand in for those among the rest's. They are a
            # poor guide where the cohort is most of its parent, so the siblings' own set a floor.
            scatter = auc.mean_placement_variance(rest, kind, siblings(placed[f"{kind}_won"]))
            weight = own.total(CLASSES[kind])
            within = siblings(auc.class_variance(own, kind) * weight**2)
            within = ratio(within, rest.total(CLASSES[kind]) ** 2)
            only_one = siblings(own.n > 0) == 1
            variances[kind] = np.where(
                only_one, within, np.maximum(within, ratio(scatter, other**2))
            )
        return cls(
            np.clip(ratio(won, rest.positives * rest.negatives), 0, 1),
            np.zeros(len(own)),
            variances,
            {kind: rest.size(cells) for kind, cells in CLASSES.items()},
        )

    @property
    def rarer(self) -> Array:
        return np.minimum(*self.sizes.values())

    @property
    def variance(self) -> Array:
        return self.variances["positives"] + self.variances["negatives"]

    def estimate(self, variance: Array) -> Estimate:
        return auc.interval(self.auc, np.sqrt(variance), self.rarer, self.bound)


def auc_gap(own: Ranking, reference: Ranking, weighted: bool) -> Gap:
    def cautious_variance(side: Ranking, other: Ranking) -> Array:
        # A small cohort's own variance is smallest just when luck has lifted its AUC, so it gets
        # at least what the larger side's placements would give at its size.
        borrowed = sum(ratio(other.variances[k] * other.sizes[k], side.sizes[k]) for k in CLASSES)
        borrows = (side is own) | (side.rarer < other.rarer)
        return np.where(borrows, np.fmax(side.variance, borrowed), side.variance)

    cautious = cautious_variance(own, reference), cautious_variance(reference, own)
    # The logit scale is caution enough for an interval, unless heavy rows may have been missed.
    variances = cautious if weighted else (own.variance, reference.variance)
    estimates = own.estimate(variances[0]), reference.estimate(variances[1])
    gap, error = difference(*estimates), np.sqrt(cautious[0] + cautious[1])
    # Where no placement varies on either side, the interval still says how sure the gap is.
    reach = np.where(gap.value > 0, gap.value - gap.low, gap.high - gap.value)
    beyond_bounds = np.maximum(np.abs(gap.value) - own.bound - reference.bound, 0)
    p_value = 2 * ndtr(-ratio(beyond_bounds, np.where(error > 0, error, reach / Z)))
    testable = np.minimum(own.rarer, reference.rarer) >= FEWEST_FOR_AUC
    return Gap(
        own.auc,
        reference.auc,
        gap,
        quotient(*estimates),
        np.where(testable, p_value, np.nan),
        np.full(len(p_value), np.nan),
    )

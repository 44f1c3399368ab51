"""The evidence on a gap between two sets of rows that share none."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from evallib.stats import auc
from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import CLASSES, Counts
from evallib.stats.fisher import fisher_p
from evallib.stats.rates import Estimate, Rate, Z, difference, quotient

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
    cells = []
    for rate in (own, reference):
        size = np.nan_to_num(rate.size)
        hits = np.rint(np.nan_to_num(rate.value) * size)
        cells += [hits, np.rint(size) - hits]
    return Gap(
        own.value,
        reference.value,
        difference(own.estimate, reference.estimate),
        quotient(own.estimate, reference.estimate),
        fisher_p(*cells),
        own.total,
    )


def standardised(own: Rate, reference: Rate, cohort: Array, cohorts: int) -> tuple[Rate, Rate]:
    """From rates per cohort and stratum to rates per cohort, the reference given the cohort's mix.

    That is a reweighting of the reference's rows, so its cost in certainty is counted as for
    sampling weights. Strata that the reference lacks are left out on both sides.
    """

    def pooled(rate: Rate, weight: Array) -> Rate:
        sums = [rate.hits, rate.misses, weight * rate.hits_squared, weight * rate.misses_squared]
        return Rate(*(np.bincount(cohort, weight * values, cohorts) for values in sums))

    shared = reference.total > 0
    return pooled(own, shared * 1.0), pooled(
        reference, np.nan_to_num(ratio(own.total, reference.total))
    )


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
        # Every pair that the rest wins among the parent's, less those against the cohort's negatives.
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

    def estimate(self, variance: Array) -> Estimate:
        return auc.interval(self.auc, np.sqrt(variance), self.rarer, self.bound)


def auc_gap(own: Ranking, reference: Ranking) -> Gap:
    def cautious(side: Ranking, other: Ranking) -> Array:
        # A small cohort's own variance is smallest just when luck has lifted its AUC, so it gets
        # at least what the larger side's placements would give at its size.
        borrowed = sum(ratio(other.variances[k] * other.sizes[k], side.sizes[k]) for k in CLASSES)
        variance = side.variances["positives"] + side.variances["negatives"]
        return np.where(
            (side is own) | (side.rarer < other.rarer), np.fmax(variance, borrowed), variance
        )

    variances = cautious(own, reference), cautious(reference, own)
    estimates = own.estimate(variances[0]), reference.estimate(variances[1])
    gap, error = own.auc - reference.auc, np.sqrt(variances[0] + variances[1])
    bound = own.bound + reference.bound
    testable = np.minimum(own.rarer, reference.rarer) >= FEWEST_FOR_AUC
    # Too few rows, or none that vary, give no error to go by: the sides' own intervals serve.
    normal, fallback = testable & (error > 0), difference(*estimates)
    low = np.where(normal, np.maximum(gap - Z * error - bound, -1), fallback.low)
    high = np.where(normal, np.minimum(gap + Z * error + bound, 1), fallback.high)
    error = np.where(error > 0, error, np.where(gap > 0, gap - low, high - gap) / Z)
    p_value = 2 * ndtr(-ratio(np.maximum(np.abs(gap) - bound, 0), error))
    return Gap(
        own.auc,
        reference.auc,
        Estimate(gap, low, high),
        quotient(*estimates),
        np.where(testable, p_value, np.nan),
        np.full(len(gap), np.nan),
    )

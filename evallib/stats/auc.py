"""AUC and average precision, with how sure they are, from each cohort's ranking sums."""

from dataclasses import dataclass

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.cohorts import Cohorts
from evallib.stats.counts import Cells, Placed, Placements, RankingSums
from evallib.stats.rates import Estimate, Tally, Z, wilson
from evallib.stats.records import Records


@dataclass(frozen=True)
class Auc(Records):
    """Each cohort's AUC, with each class's effective size and its part of DeLong's variance."""

    value: Array
    bound: Array
    """The most that binning can have moved the value."""
    positives_variance: Array
    negatives_variance: Array
    positives_size: Array
    negatives_size: Array

    @classmethod
    def of(cls, cells: Cells, placed: Placed) -> "Auc":
        positives, negatives = cells.positives, cells.negatives
        in_doubt = placed.pairs_in_doubt if isinstance(placed, RankingSums) else 0
        return cls(
            area(placed.positives.pairs_won, cells),
            ratio(in_doubt, positives.weight * negatives.weight),
            ratio(_variance_of_mean(positives, placed.positives), negatives.weight**2),
            ratio(_variance_of_mean(negatives, placed.negatives), positives.weight**2),
            positives.effective_size,
            negatives.effective_size,
        )

    @classmethod
    def of_rest(cls, own: Cells, within: Placed, in_parent: Placed, cohorts: Cohorts) -> "Auc":
        """The AUC of each cohort's parent without the cohort.

        The cohort's rows are placed among themselves in `within`, and among all the rows of the
        parent in `in_parent`.
        """
        groups, alone = cohorts.sibling_groups, cls.of(own, within)

        def of_siblings(values: Array) -> Array:
            values = np.nan_to_num(values).astype(float)
            return np.bincount(groups, values)[groups] - values

        parent, theirs = own.take(cohorts.parents), in_parent.map(of_siblings)
        rest, one_sibling = parent.without(own), of_siblings(own.n > 0) == 1

        def variance(kind: str, own_part: Array, other_class: Tally) -> Array:
            # Placements among the parent's rows stand in for those among the rest's. They are a
            # poor guide where the cohort is most of its parent, so the siblings' own set a floor.
            pooled = of_siblings(own_part * getattr(own, kind).weight ** 2)
            pooled = ratio(pooled, getattr(rest, kind).weight ** 2)
            spread = _variance_of_mean(getattr(rest, kind), getattr(theirs, kind))
            floored = np.maximum(pooled, ratio(spread, other_class.weight**2))
            return np.where(one_sibling, pooled, floored)

        # Every pair that the rest's positives win, less those against the cohort's negatives.
        against_own = in_parent.negatives.pairs_won - within.positives.pairs_won
        return cls(
            area(theirs.positives.pairs_won - against_own, rest),
            np.zeros(len(own)),
            variance("positives", alone.positives_variance, parent.negatives),
            variance("negatives", alone.negatives_variance, parent.positives),
            rest.positives.effective_size,
            rest.negatives.effective_size,
        )

    def mean_of_siblings(self, groups: Array, counted: Array) -> "Auc":
        """The mean AUC of each cohort's counted siblings, each weighed by its rarer class."""
        weight = np.where(counted & ~np.isnan(self.variance), self.rarer_size, 0)

        def summed(values: Array | float, power: int) -> Array:
            weighed = np.nan_to_num(values * weight**power) * (weight > 0)
            return np.bincount(groups, weighed)[groups] - weighed

        total = np.where(summed(1, 0) > 0, summed(1, 1), 0)
        means = (ratio(summed(x, 1), total) for x in (self.value, self.bound))
        parts = self.positives_variance, self.negatives_variance
        variances = (ratio(summed(x, 2), total**2) for x in parts)
        sizes = (summed(x, 0) for x in (self.positives_size, self.negatives_size))
        return Auc(*means, *variances, *sizes)

    @property
    def variance(self) -> Array:
        return self.positives_variance + self.negatives_variance

    @property
    def rarer_size(self) -> Array:
        return np.minimum(self.positives_size, self.negatives_size)

    def estimate(self, variance: Array | None = None) -> Estimate:
        """DeLong's interval on the logit scale, which keeps it inside [0, 1].

        A perfectly separated cohort has no DeLong error. No AUC varies more than a proportion over
        its rarer class (Birnbaum and Klose, 1957), so Wilson's interval on that class stands in.
        """
        auc, error = self.value, np.sqrt(self.variance if variance is None else variance)
        usable = (error > 0) & (auc > 0) & (auc < 1)
        stretch = np.exp(np.minimum(ratio(Z * error, auc * (1 - auc)), 50))
        cautious = wilson(auc, self.rarer_size)
        low = np.where(usable, ratio(auc, auc + (1 - auc) * stretch), cautious.low)
        high = np.where(usable, ratio(auc, auc + (1 - auc) / stretch), cautious.high)
        return _widened(Estimate(auc, low, high), self.bound)


def area(pairs_won: Array, cells: Cells) -> Array:
    return np.clip(ratio(pairs_won, cells.positives.weight * cells.negatives.weight), 0, 1)


def average_precision(cells: Cells, ranking: RankingSums) -> Estimate:
    # Boyd, Eng and Page (2013): the area varies like a proportion over the positives.
    value = np.clip(ratio(ranking.precision_sum, cells.positives.weight), 0, 1)
    return _widened(wilson(value, cells.positives.effective_size), precision_bound(cells, ranking))


def precision_bound(cells: Cells, ranking: RankingSums) -> Array:
    """The most that binning can have moved average precision."""
    return ratio(ranking.precision_in_doubt, cells.positives.weight)


def _variance_of_mean(rows: Tally, sums: Placements) -> Array:
    """The variance of the mean placement of one class's rows."""
    mean = ratio(sums.pairs_won, rows.weight)
    scatter = sums.placed_squared - 2 * mean * sums.placed + mean**2 * rows.squares
    scatter = np.where(scatter > 1e-14 * sums.placed_squared, scatter, 0 * scatter)
    # Without weights the divisor is n(n - 1), and a class of one row has no variance.
    several = (rows.rows > 1) & (rows.weight**2 > rows.squares)
    return ratio(scatter, np.where(several, rows.weight**2 - rows.squares, 0))


def _widened(found: Estimate, bound: Array) -> Estimate:
    value, low, high = found
    return Estimate(value, np.maximum(low - bound, 0), np.minimum(high + bound, 1))

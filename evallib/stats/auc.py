"""AUC and average precision, with how sure they are, from each cohort's ranking sums."""

from dataclasses import dataclass

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.cohorts import Cohorts
from evallib.stats.counts import Cells, InParent, Placed, Placements, RankingSums
from evallib.stats.rates import Estimate, Tally, Z, wilson
from evallib.stats.records import Records

_STRAY_PART = 0.5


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
    unseen: Array
    """How much one more row would count for, if it were ranked among the other class."""

    @classmethod
    def of(cls, cells: Cells, placed: Placed) -> "Auc":
        positives, negatives = cells.positives, cells.negatives
        in_doubt = placed.pairs_in_doubt if isinstance(placed, RankingSums) else 0
        low, high = (_stray_weight(*_typical_weights(cells, placed), own) for own in (0, 1))
        return cls(
            area(placed.positives.pairs_won, cells),
            ratio(in_doubt, positives.weight * negatives.weight),
            ratio(_variance_of_mean(positives, placed.positives), negatives.weight**2),
            ratio(_variance_of_mean(negatives, placed.negatives), positives.weight**2),
            positives.effective_size,
            negatives.effective_size,
            ratio(low, low + positives.weight) + ratio(high, high + negatives.weight),
        )

    @classmethod
    def of_rest(
        cls, own: Cells, within: Placed, in_parent: InParent, cohorts: Cohorts, overlapping: Array
    ) -> "Auc":
        """The AUC of each cohort's parent without the cohort.

        The cohort's rows are placed among themselves in `within`, and among all the rows of the
        parent in `in_parent`. `overlapping` marks the cohorts that share rows with their siblings.
        """
        groups, alone = cohorts.sibling_groups, cls.of(own, within)

        def of_siblings(values: Array) -> Array:
            values = np.nan_to_num(values).astype(float)
            return np.bincount(groups, values)[groups] - values

        parent, theirs = own.take(cohorts.parents), in_parent.whole.map(np.subtract, in_parent.own)
        rest, one_sibling = parent.without(own), (of_siblings(own.n > 0) == 1) & ~overlapping

        def variance(kind: str, own_part: Array, other_class: Tally) -> Array:
            # Placements among the parent's rows stand in for those among the rest's. They are a
            # poor guide where the cohort is most of its parent, so the siblings' own set a floor.
            pooled = of_siblings(own_part * getattr(own, kind).weight ** 2)
            size = getattr(rest, kind).weight
            counted = np.where(overlapping, of_siblings(getattr(own, kind).weight), size)
            pooled = ratio(pooled, size * counted)
            spread = _variance_of_mean(getattr(rest, kind), getattr(theirs, kind))
            floored = np.maximum(pooled, ratio(spread, other_class.weight**2))
            return np.where(one_sibling, pooled, floored)

        # Every pair that the rest's positives win, less those against the cohort's negatives.
        against_own = in_parent.own.negatives.pairs_won - in_parent.own_won
        found = cls(
            area(theirs.positives.pairs_won - against_own, rest),
            ratio(in_parent.in_doubt, rest.positives.weight * rest.negatives.weight),
            variance("positives", alone.positives_variance, parent.negatives),
            variance("negatives", alone.negatives_variance, parent.positives),
            rest.positives.effective_size,
            rest.negatives.effective_size,
            ratio(1, rest.positives.effective_size) + ratio(1, rest.negatives.effective_size),
        )
        if in_parent.rest is None:
            return found
        return cls.of(rest, in_parent.rest).where(in_parent.dominant, found)

    def mean_of_siblings(self, groups: Array, counted: Array) -> "Auc":
        """The mean AUC of each cohort's counted siblings."""
        own = AucSums.of(self, counted)
        return own.sum_by(groups).take(groups).map(np.subtract, own).mean()

    @property
    def variance(self) -> Array:
        return self.positives_variance + self.negatives_variance

    @property
    def rarer_size(self) -> Array:
        return np.minimum(self.positives_size, self.negatives_size)

    def estimate(self, variance: Array | None = None) -> Estimate:
        """DeLong's interval on the logit scale, which keeps it inside [0, 1].

        A few badly ranked rows make most of an AUC's shortfall, and a sample that happens to lack
        them looks both better and surer. So the interval also covers the one that would be found
        with part of such a row added, as Fay and Feuer (1997) do for weighted rates.
        """
        auc, variance = self.value, self.variance if variance is None else variance
        part = np.minimum(_STRAY_PART * self.unseen, 1)
        moved = part * (0.5 - auc)
        plain = _on_logit_scale(auc, variance, self.rarer_size)
        added = _on_logit_scale(auc + moved, (1 - part) ** 2 * variance + moved**2, self.rarer_size)
        low, high = np.fmin(plain.low, added.low), np.fmax(plain.high, added.high)
        return _widened(Estimate(auc, low, high), self.bound)


@dataclass(frozen=True)
class AucSums(Records):
    """AUCs of separate rows in a form that adds up, each weighed by the size of its rarer class."""

    count: Array
    weight: Array
    weighed: Auc

    @classmethod
    def of(cls, auc: Auc, counted: Array) -> "AucSums":
        w = np.where(counted & ~np.isnan(auc.variance), auc.rarer_size, 0)
        factors = Auc(w, w, w**2, w**2, w > 0, w > 0, w)
        return cls((w > 0) * 1.0, w, auc.map(lambda x, y: np.nan_to_num(x * y), factors))

    def mean(self) -> Auc:
        w = np.where(self.count > 0.5, self.weight, 0)
        return self.weighed.map(ratio, Auc(w, w, w**2, w**2, w > 0, w > 0, w * self.count))


def _on_logit_scale(auc: Array, variance: Array, rarer_size: Array) -> Estimate:
    """A perfectly separated cohort has no DeLong error, so Wilson's interval stands in.

    No AUC varies more than a proportion over its rarer class (Birnbaum and Klose, 1957).
    """
    usable = (variance > 0) & (auc > 0) & (auc < 1)
    stretch = np.exp(np.minimum(ratio(Z * np.sqrt(variance), auc * (1 - auc)), 50))
    cautious = wilson(auc, rarer_size)
    low = np.where(usable, ratio(auc, auc + (1 - auc) * stretch), cautious.low)
    high = np.where(usable, ratio(auc, auc + (1 - auc) / stretch), cautious.high)
    return Estimate(auc, low, high)


def _typical_weights(cells: Cells, placed: Placed) -> tuple[list[Array], list[Array]]:
    """For positives and for negatives: a row's weight, and that of one ranked among the others."""
    classes, sums = (cells.positives, cells.negatives), (placed.positives, placed.negatives)
    usual = [ratio(rows.squares, rows.weight) for rows in classes]
    astray = [
        ratio(other.weight * rows.squares - own.placed, other.weight * rows.weight - own.pairs_won)
        for rows, other, own in zip(classes, classes[::-1], sums, strict=True)
    ]
    any_astray = area(placed.positives.pairs_won, cells) < 1 - 1e-9
    return usual, [np.where(any_astray, x, np.nan) for x in astray]


def _stray_weight(usual: list[Array], astray: list[Array], own: int) -> Array:
    """What a row of one class would weigh far among the other, whether or not one was sampled.

    Each class's weight is taken to change along the scores as the other class's is seen to.
    """
    guess = np.fmax(astray[own], usual[own] * ratio(usual[1 - own], astray[1 - own]))
    return np.fmax(usual[own], np.fmin(guess, np.fmax(*usual)))


def area(pairs_won: Array, cells: Cells) -> Array:
    return np.clip(ratio(pairs_won, cells.positives.weight * cells.negatives.weight), 0, 1)


def average_precision(cells: Cells, ranking: RankingSums) -> Estimate:
    # Boyd, Eng and Page (2013): the area varies like a proportion over the positives.
    value = np.clip(ratio(ranking.precision_sum, cells.positives.weight), 0, 1)
    # Under sampling weights, a few heavy rows astray sway it more than their number suggests.
    usual, astray = _typical_weights(cells, ranking)
    low, high = _stray_weight(usual, astray, 0), np.where(np.isnan(astray[1]), usual[1], astray[1])
    size = ratio(cells.positives.weight, np.fmax(np.sqrt(low * usual[0]), high))
    size = np.fmin(size, cells.positives.effective_size)
    return _widened(wilson(value, size), precision_bound(cells, ranking))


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

"""AUC and average precision, with how sure they are, from each cohort's ranking sums."""

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import CLASSES, Counts
from evallib.stats.rates import Estimate, Z, wilson


def area(c: Counts) -> Array:
    return np.clip(ratio(c["pairs_won"], c.positives * c.negatives), 0, 1)


def error_bound(c: Counts) -> Array:
    return ratio(c["pairs_in_doubt"], c.positives * c.negatives)


def precision_error_bound(c: Counts) -> Array:
    return ratio(c["precision_in_doubt"], c.positives)


def class_variance(c: Counts, kind: str) -> Array:
    """One class's part of DeLong's variance."""
    other = c.negatives if kind == "positives" else c.positives
    return ratio(mean_placement_variance(c, kind, c["pairs_won"]), other**2)


def mean_placement_variance(c: Counts, kind: str, pairs_won: Array) -> Array:
    """The variance of a class's mean placement, where its placements sum to `pairs_won`."""
    own, squared = c.total(CLASSES[kind]), c.total(CLASSES[kind], "_squared")
    mean = ratio(pairs_won, own)
    scatter = c[f"{kind}_placed_squared"] - 2 * mean * c[f"{kind}_placed"] + mean**2 * squared
    scatter = np.where(scatter > 1e-14 * c[f"{kind}_placed_squared"], scatter, 0 * scatter)
    # Without weights the divisor is n(n - 1), and a class of one has no variance.
    several = (c.total(CLASSES[kind], "_rows") > 1) & (own**2 > squared)
    return ratio(scatter, np.where(several, own**2 - squared, 0))


def standard_error(c: Counts) -> Array:
    return np.sqrt(class_variance(c, "positives") + class_variance(c, "negatives"))


def auc_estimate(c: Counts) -> Estimate:
    return interval(area(c), standard_error(c), rarer_class(c), error_bound(c))


def rarer_class(c: Counts) -> Array:
    return np.minimum(*(c.size(cells) for cells in CLASSES.values()))


def interval(auc: Array, error: Array, rarer: Array, bound: Array) -> Estimate:
    """DeLong's interval on the logit scale, which keeps it inside [0, 1].

    A perfectly separated cohort has no DeLong error. No AUC varies more than a proportion over
    its rarer class (Birnbaum and Klose, 1957), so Wilson's interval on that class stands in.
    """
    usable = (error > 0) & (auc > 0) & (auc < 1)
    stretch = np.exp(np.minimum(ratio(Z * error, auc * (1 - auc)), 50))
    cautious = wilson(auc, rarer)
    low = np.where(usable, ratio(auc, auc + (1 - auc) * stretch), cautious.low)
    high = np.where(usable, ratio(auc, auc + (1 - auc) / stretch), cautious.high)
    return Estimate(auc, np.maximum(low - bound, 0), np.minimum(high + bound, 1))


def average_precision_estimate(c: Counts) -> Estimate:
    # Boyd, Eng and Page (2013): the area varies like a proportion over the positives.
    value = np.clip(ratio(c["precision_sum"], c.positives), 0, 1)
    _, low, high = wilson(value, c.size(CLASSES["positives"]))
    bound = precision_error_bound(c)
    return Estimate(value, np.maximum(low - bound, 0), np.minimum(high + bound, 1))

"""The evidence on a gap between two models that scored the same rows."""

import numpy as np
import scipy

from evallib.stats.arrays import ratio
from evallib.stats.auc import Auc, area
from evallib.stats.counts import Paired
from evallib.stats.gaps import FEWEST_FOR_AUC, Gap
from evallib.stats.rates import Estimate, Rate, Z


def mcnemar_gap(baseline: Rate, candidate: Rate, switched: Rate) -> Gap:
    """McNemar's exact test, with the interval of Bonett and Price (2012).

    The hits of `switched` are those that the candidate gained, and its misses those that it lost.
    Overall comes first.
    """
    switched = switched.as_in(switched.take(slice(0, 1)))
    size = np.nan_to_num(np.fmin(switched.size, switched.size_at(0.5)))
    fewer = np.nan_to_num(np.minimum(switched.value, 1 - switched.value)) * size
    tail = scipy.special.betainc(np.maximum(size - fewer, 1e-9), fewer + 1, 0.5)
    p_value = np.where(size > 0, tail, 0.5)

    # The interval adds one row that gained and one that lost.
    squared = candidate.hits_squared + candidate.misses_squared
    row = ratio(squared, candidate.total)
    total, net = candidate.total + 2 * row, switched.hits - switched.misses
    centre = net / total
    scatter = (
        (switched.hits_squared + row**2) * (1 - centre) ** 2
        + (switched.misses_squared + row**2) * (1 + centre) ** 2
        + np.maximum(squared - switched.hits_squared - switched.misses_squared, 0) * centre**2
    )
    gap, half = ratio(net, candidate.total), Z * np.sqrt(scatter) / total
    interval = Estimate(gap, np.clip(centre - half, -1, gap), np.clip(centre + half, gap, 1))
    return Gap(
        candidate.value, baseline.value, interval, None, p_value, candidate.total, paired=True
    )


def delong_gap(paired: Paired) -> Gap:
    """DeLong's paired test, which takes the variance of each row's change in placement."""
    before = area(paired.baseline_won, paired.baseline)
    after = area(paired.baseline_won + paired.change.positives.pairs_won, paired.candidate)
    change, gap = Auc.of(paired.candidate, paired.change), after - before
    # Where no row's placement varies, one more row of the rarer class could still move the gap.
    varies = change.variance > 1e-24  # sums of weights leave rounding behind
    error = np.where(varies, np.sqrt(change.variance), ratio(1, change.rarer_size))
    p_value = scipy.special.ndtr(-np.abs(gap) / error)
    p_value = np.where(change.rarer_size >= FEWEST_FOR_AUC, p_value, np.nan)
    interval = Estimate(gap, np.maximum(gap - Z * error, -1), np.minimum(gap + Z * error, 1))
    return Gap(after, before, interval, None, p_value, np.full(len(gap), np.nan), paired=True)

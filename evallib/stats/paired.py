"""The evidence on a gap between two models that scored the same rows."""

import numpy as np
from scipy.special import betainc, ndtr

from evallib.stats import auc
from evallib.stats.arrays import ratio
from evallib.stats.counts import CELLS, Counts
from evallib.stats.gaps import FEWEST_FOR_AUC, Gap
from evallib.stats.rates import Estimate, Rate, Z, quotient

# For each metric, the cells that it is taken over, and those of them that count as hits.
_HITS = {
    "recall": {"tp": True, "fn": False},
    "specificity": {"tn": True, "fp": False},
    "accuracy": {"tp": True, "tn": True, "fp": False, "fn": False},
    "selection_rate": {cell: flagged for cell, (_, flagged) in CELLS.items()},
}


def switches(metric: str, moved: Counts) -> Rate:
    """Hits gained and hits lost. `moved` holds the rows that changed cell, by their new cell."""
    cells = _HITS[metric]
    return moved.rate([c for c in cells if cells[c]], [c for c in cells if not cells[c]])


def mcnemar_gap(baseline: Rate, candidate: Rate, switched: Rate) -> Gap:
    """McNemar's exact test, with the interval of Bonett and Price (2012)."""
    size = np.nan_to_num(switched.size)
    fewer = np.nan_to_num(np.minimum(switched.value, 1 - switched.value)) * size
    p_value = np.where(size > 0, 2 * betainc(np.maximum(size - fewer, 1e-9), fewer + 1, 0.5), 1)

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
    ratios = quotient(candidate.estimate, baseline.estimate)
    return Gap(
        candidate.value, baseline.value, interval, ratios, np.minimum(p_value, 1), candidate.total
    )


def delong_gap(baseline: Counts, candidate: Counts) -> Gap:
    """DeLong's paired test. The candidate's `placed` sums are of each row's change in placement."""
    change = Counts(candidate.sums | {"pairs_won": candidate["pairs_won"] - baseline["pairs_won"]})
    gap, error = auc.area(candidate) - auc.area(baseline), auc.standard_error(change)
    # Where no row's placement varies, one more row of the rarer class could still move the gap.
    rarer = auc.rarer_class(candidate)
    error = np.where(error > 0, error, ratio(1, rarer))
    p_value = np.where(rarer >= FEWEST_FOR_AUC, 2 * ndtr(-np.abs(gap) / error), np.nan)
    interval = Estimate(gap, np.maximum(gap - Z * error, -1), np.minimum(gap + Z * error, 1))
    unknown = np.full(len(gap), np.nan)
    return Gap(
        auc.area(candidate),
        auc.area(baseline),
        interval,
        Estimate(*[unknown] * 3),
        p_value,
        unknown,
    )

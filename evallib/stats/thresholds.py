"""Confusion cells at a threshold, and choosing the threshold that meets a rule."""

from typing import TYPE_CHECKING

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import CELLS, Counts
from evallib.stats.histograms import Histograms
from evallib.stats.ranking import Surroundings, flagged_at_each_bin, scored

if TYPE_CHECKING:
    from evallib.config.models import Cost, ThresholdRule

_SLACK = 1 + 1e-12


def cells_at(zones: dict[str, Array], cuts: Array, threshold: float | None) -> dict[str, Array]:
    """From cohort-by-zone sums to the sums of `Counts`. Without a threshold, no row is flagged."""
    first = len(cuts) + 1 if threshold is None else int(np.searchsorted(cuts, threshold)) + 1
    sums = {}
    for name, matrix in zones.items():
        outcome, _, kind = name.partition("_")
        cells = {cell: flagged for cell, (of, flagged) in CELLS.items() if of == outcome}
        for cell, flagged in cells.items():
            side = matrix[:, first:] if flagged else matrix[:, :first]
            sums[f"{cell}_{kind}" if kind else cell] = side.sum(axis=1)
        if not cells and name != "rows":
            sums[name] = matrix.sum(axis=1)
    return sums


def best_in(bins: Histograms, around: Surroundings, rule: "ThresholdRule") -> dict[str, Array]:
    """The thresholds among these exact bins that might be the best of all, with their merit."""
    tp, fp = flagged_at_each_bin(bins, around)
    weight = scored(bins)
    flagged = bins.running(weight) + bins.spread(around.scored_above)
    merit = _merit(rule, tp, fp, flagged, around)
    counted = weight if rule.top else bins.sums["positives"] + bins.sums["negatives"]
    merit = np.where(counted > 0, merit, -np.inf)
    best = merit >= merit.max() - 1e-12 * abs(merit.max()) if merit.max() > -np.inf else merit > 0
    candidates = np.flatnonzero(best)[:1]
    thresholds, merits = bins.low[candidates], merit[candidates]
    if (weight > 0).any() and not around.scored_above.all():
        # Flagging no one is a choice too: a threshold just above the highest score.
        none = np.zeros(1)
        thresholds = np.append(thresholds, np.nextafter(bins.low[weight > 0].max(), np.inf))
        merits = np.append(merits, _merit(rule, none, none, none, around))
    return {"threshold": thresholds, "merit": merits}


def best_of(thresholds: Array, merits: Array) -> float | None:
    """The highest threshold of the greatest merit, or None if none meets the rule."""
    if not (merits > -np.inf).any():
        return None
    return float(thresholds[merits >= merits.max() - 1e-12 * abs(merits.max())].max())


def _merit(
    rule: "ThresholdRule", tp: Array, fp: Array, flagged: Array, around: Surroundings
) -> Array:
    """Higher is better, and minus infinity breaks the rule."""
    positives, negatives = around.positives[0], around.negatives[0]
    if rule.recall is not None:
        merit = np.where(ratio(tp, positives) * _SLACK >= rule.recall, -(tp + fp), np.nan)
    elif rule.precision is not None:
        merit = np.where(ratio(tp, tp + fp) * _SLACK >= rule.precision, tp + fp, np.nan)
    elif rule.fpr is not None:
        merit = np.where(ratio(fp, negatives) <= rule.fpr * _SLACK, tp + fp, np.nan)
    elif rule.top:
        number = float(rule.top.removesuffix("%"))
        most = number / 100 * around.scored[0] if rule.top.endswith("%") else number
        merit = np.where(flagged <= most * _SLACK, flagged, np.nan)
    elif rule.cost:
        merit = tp * rule.cost.fn - fp * rule.cost.fp if positives + negatives else tp * np.nan
    elif rule.maximize == "f1":
        merit = ratio(2 * tp, (tp + fp + positives) * (positives > 0))
    else:
        merit = ratio(tp, positives) - ratio(fp, negatives)
    return np.where(np.isnan(merit), -np.inf, merit)


def net_benefit(c: Counts, cost: "Cost") -> tuple[Array, Array]:
    """Vickers and Elkin (2006), for the model and for flagging everyone. Flagging no one has 0."""
    odds, weight = cost.fp / cost.fn, c.positives + c.negatives
    return ratio(c["tp"] - odds * c["fp"], weight), ratio(c.positives - odds * c.negatives, weight)

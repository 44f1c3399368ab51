"""Rough intervals for the figures that tables give without one. Gates allow for noise by them."""

from collections.abc import Callable

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import CONFUSION, Counts
from evallib.stats.limits import around
from evallib.stats.rates import Estimate, Z, wilson


def _size(counts: Counts) -> Array:
    kish = counts.cells.total(*CONFUSION).effective_size
    return np.fmin(kish, CATALOGUE["prevalence"].rate(counts.cells).size)


def _weight(counts: Counts) -> Array:
    return counts.cells.total(*CONFUSION).weight


def _brier(value: Array, counts: Counts) -> Estimate:
    # A loss between 0 and 1 varies no more than a proportion with the same mean.
    return wilson(value, _size(counts))


def _log_loss(value: Array, counts: Counts) -> Estimate:
    assert counts.probability is not None
    # One loss alone shows no spread, so its mean square stands in for the variance.
    mean_square = ratio(counts.probability.log_loss_squared, _weight(counts))
    return around(value, ratio(mean_square, _size(counts)))


def _ece(value: Array, counts: Counts) -> Estimate:
    """Noise only ever adds to the error, so what it would give on its own is taken off."""
    assert counts.miscalibration is not None
    weight, found = _weight(counts), counts.miscalibration
    centre = np.maximum(value - ratio(found.by_chance, weight), 0)
    half = Z * ratio(np.sqrt(found.variance), weight)
    return Estimate(centre, centre - half, value + half)


def _observed_over_expected(value: Array, counts: Counts) -> Estimate:
    assert counts.probability is not None
    promised = ratio(counts.probability.expected, _weight(counts))
    return Estimate(
        *(ratio(x, promised) for x in CATALOGUE["prevalence"].rate(counts.cells).estimate)
    )


OF_CALIBRATION: dict[str, Callable[[Array, Counts], Estimate]] = {
    "brier": _brier,
    "log_loss": _log_loss,
    "ece": _ece,
    "observed_over_expected": _observed_over_expected,
}


def of_net_benefit(value: Array, counts: Counts, odds: float) -> Estimate:
    """Each row adds 1, takes off `odds`, or does neither."""
    gains, losses = (ratio(x.weight, _weight(counts)) for x in (counts.cells.tp, counts.cells.fp))
    size = _size(counts)
    return around(value, ratio(gains + odds**2 * losses + ratio(1 + odds**2, size), size))


def of_score_shift(value: Array, rows_now: Array, rows_then: Array) -> Estimate:
    """A quantile's error is under the spread over the root of the rows, even for skewed scores."""
    return around(value, (1 + np.abs(value)) ** 2 * (ratio(1, rows_now) + ratio(1, rows_then)))


def of_volume_ratio(rows_now: Array, rows_then: Array) -> Estimate:
    """Two Poisson counts: given their sum, the first is binomial."""
    both = np.where(rows_then > 0, rows_now + rows_then, np.nan)
    return Estimate(*(ratio(x, 1 - x) for x in wilson(rows_now / both, both)))

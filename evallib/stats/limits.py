"""Whether figures are beyond a limit by more than chance, when many cohorts are tested."""

import numpy as np
import scipy

from evallib.stats.arrays import Array, ratio
from evallib.stats.rates import Estimate, Z
from evallib.stats.verdicts import benjamini_hochberg

_ROUNDING = 1e-10
"""Sums of weights are not exact, and a value on a limit must pass."""


def overshoot(values: Array, least: float | None, most: float | None) -> Array:
    """How far each value is beyond the limits. It is negative within them, and NaN if unknown."""
    under = -np.inf if least is None else least - values
    over = -np.inf if most is None else values - most
    return np.maximum(under, over) - _ROUNDING


def surely_beyond(
    found: Estimate, least: float | None, most: float | None, alpha: float, choices: int = 1
) -> Array:
    """Mark the values that chance did not put beyond the limits.

    Each one's error is read from its interval, on the side of the limit. For a single cohort and
    an alpha of 0.05, that asks for the whole interval to be beyond it. `choices` is the number of
    figures that each one was picked from.
    """
    known, under = ~np.isnan(found.value), least is not None and found.value < least
    reach = np.where(under, found.high - found.value, found.value - found.low)
    deviations = Z * overshoot(found.value, least, most) / np.maximum(reach, 1e-100)
    p_values = np.nan_to_num(2 * choices * scipy.special.ndtr(-deviations), nan=1)
    beyond = np.zeros(len(known), dtype=bool)
    beyond[known] = benjamini_hochberg(p_values[known]) < alpha
    return beyond


def surest_extreme(found: Estimate, side: int, alpha: float) -> Estimate:
    """The cohort that is most surely high (side 1) or low (side -1), as a single record.

    Among many, the very highest value is usually a small cohort's luck.
    """
    stretch = -scipy.special.ndtri(alpha / 2 / len(found.value)) / Z
    cautious = found.value + stretch * ((found.low if side > 0 else found.high) - found.value)
    at = np.argmax(np.nan_to_num(side * cautious, nan=-np.inf))
    return Estimate(*(part[at : at + 1] for part in found))


def around(value: Array, variance: Array) -> Estimate:
    """The plain normal interval."""
    return Estimate(value, value - Z * np.sqrt(variance), value + Z * np.sqrt(variance))


def vanished_beyond_chance(rows_then: Array, total_then: float, total_now: float) -> Array:
    """Mark the cohorts of an earlier run that were too large to have no rows now by chance."""
    each_row_then = ratio(total_then, total_then + total_now)
    return each_row_then**rows_then < 0.01 / len(rows_then)

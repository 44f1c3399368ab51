"""Whether probabilities come true as often as they say, in ten bands of equal width."""

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import Miscalibration, Sums

EDGES = np.linspace(0, 1, 11)
CUTS = np.nextafter(EDGES[1:-1], 2)
"""A band includes its upper edge, as in scikit-learn's `calibration_curve`."""


def surprise_at(probability: Array) -> Array:
    """The log loss of each probability that was given to what then happened."""
    least = float(np.finfo(float).eps)
    return -np.log(probability.clip(least, 1 - least))


def by_band(between: Sums, cuts: Array) -> Sums:
    """Merge the columns of `Histograms.between(cuts)` into one for each band."""
    firsts = np.append(0, np.searchsorted(cuts, CUTS) + 1)
    return between.map(lambda matrix: np.add.reduceat(matrix, firsts, axis=1))


def miscalibration(bands: Sums) -> Miscalibration:
    assert bands.probability is not None
    positives, negatives, expected = bands.positives, bands.negatives, bands.probability.expected
    p = np.nan_to_num(ratio(expected, positives.weight + negatives.weight)).clip(0, 1)
    promised = p * (1 - p) * (positives.squares + negatives.squares)
    # One surprise in a band of a few rows is likelier than the promised variance would make it.
    variance = np.maximum(promised, (1 - p) ** 2 * positives.squares + p**2 * negatives.squares)
    parts = np.abs(positives.weight - expected), np.sqrt(2 / np.pi * promised), variance
    return Miscalibration(*(part.sum(axis=1) for part in parts))

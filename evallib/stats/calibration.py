"""Whether probabilities come true as often as they say, in ten bands of equal width."""

import numpy as np

from evallib.stats.arrays import Array
from evallib.stats.counts import Sums

EDGES = np.linspace(0, 1, 11)
CUTS = np.nextafter(EDGES[1:-1], 2)
"""A band includes its upper edge, as in scikit-learn's `calibration_curve`."""


def by_band(between: Sums, cuts: Array) -> Sums:
    """Merge the columns of `Histograms.between(cuts)` into one for each band."""
    firsts = np.append(0, np.searchsorted(cuts, CUTS) + 1)
    return between.map(lambda matrix: np.add.reduceat(matrix, firsts, axis=1))


def miscalibration(bands: Sums) -> Array:
    assert bands.probability is not None
    return np.abs(bands.positives.weight - bands.probability.expected).sum(axis=1)

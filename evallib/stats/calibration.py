"""Whether probabilities come true as often as they say, in ten bands of equal width."""

import numpy as np

from evallib.stats.arrays import Array

EDGES = np.linspace(0, 1, 11)
CUTS = np.nextafter(EDGES[1:-1], 2)
"""A band includes its upper edge, as in scikit-learn's `calibration_curve`."""


def bands(zones: dict[str, Array], cuts: Array) -> dict[str, Array]:
    """From cohort-by-zone sums to cohort-by-band sums."""
    firsts = np.append(0, np.searchsorted(cuts, CUTS) + 1)
    kept = (name for name in zones if name.startswith(("positives", "negatives", "expected")))
    return {name: np.add.reduceat(zones[name], firsts, axis=1) for name in kept}


def miscalibration(banded: dict[str, Array]) -> Array:
    """The expected calibration error, times the cohort's weight."""
    return np.abs(banded["positives"] - banded["expected"]).sum(axis=1)


def occupied(banded: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    """The cohort and the sums of each band that holds rows."""
    cohort, band = np.nonzero(banded["positives"] + banded["negatives"])
    return cohort, {"band": band} | {name: sums[cohort, band] for name, sums in banded.items()}

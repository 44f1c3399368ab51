"""Fisher's exact test for many tables at once. scipy's takes one table at a time."""

import numpy as np
import scipy

from evallib.stats.arrays import Array

NORMAL_BEYOND = 1000.0
"""From this standard deviation on (millions of rows in each cell), the normal curve is used."""

_TERMS_AT_ONCE = 1 << 16


def fisher_mid_p(a: Array, b: Array, c: Array, d: Array) -> Array:
    """For each table [[a, b], [c, d]] of whole numbers, the chance of so large an `a` or larger.

    The observed table counts half (Lancaster, 1961). Counted whole, it makes the test needlessly
    cautious in small cohorts.
    """
    own, hits, total = a + b, a + c, np.maximum(a + b + c + d, 2)
    mean = own * hits / total
    deviation = np.sqrt(mean * (1 - hits / total) * (total - own) / (total - 1))
    distance, above = np.abs(a - mean), a >= mean
    tail = scipy.special.ndtr(-distance / np.maximum(deviation, 1e-300))

    # Only the smaller tail is summed, and far enough to leave under 1e-9 of it.
    cells = np.where(above, [a, b, c, d], [b, a, d, c])
    reach = np.sqrt(distance**2 + 60 * deviation**2) - distance + 12
    widths = np.ceil(2 ** (np.ceil(4 * np.log2(reach)) / 4)).astype(np.int64)
    widths[(deviation == 0) | (deviation >= NORMAL_BEYOND)] = 0
    for width in np.unique(widths[widths > 0]):
        tables = np.flatnonzero(widths == width)
        for block in np.array_split(tables, -(-len(tables) * width // _TERMS_AT_ONCE)):
            tail[block] = _upper_tail(cells[:, block], int(width))
    return np.where(deviation == 0, 0.5, np.where(above, tail, 1 - tail))


def _upper_tail(cells: Array, width: int) -> Array:
    a, b, c, d = cells
    margins = np.array([a + b, c + d, a + c, b + d])
    factorials = [scipy.special.gammaln(x + 1) for x in (margins, cells, a + b + c + d)]
    observed = np.exp(factorials[0].sum(axis=0) - factorials[1].sum(axis=0) - factorials[2])
    # Each next table's probability relative to the last, which is zero once a cell is empty.
    step = np.arange(width, dtype=float)
    odds = b[:, None] - step
    odds *= c[:, None] - step
    odds /= (a[:, None] + (step + 1)) * (d[:, None] + (step + 1))
    return observed * (0.5 + np.cumprod(odds, axis=1, out=odds).sum(axis=1))

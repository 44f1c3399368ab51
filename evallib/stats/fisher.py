"""Fisher's exact test for many tables at once. scipy's takes one table at a time."""

import numpy as np
import scipy

from evallib.stats.arrays import Array

NORMAL_BEYOND = 1000.0
"""From this standard deviation on (millions of rows in each cell), the normal curve is used."""

_TERMS_AT_ONCE = 1 << 16
_UNDERFLOW_DEVIATIONS = 40


def fisher_p(a: Array, b: Array, c: Array, d: Array) -> Array:
    """The two-sided p-value of each table [[a, b], [c, d]] of whole numbers."""
    own, hits, total = a + b, a + c, np.maximum(a + b + c + d, 2)
    mean = own * hits / total
    deviation = np.sqrt(mean * (1 - hits / total) * (total - own) / (total - 1))
    distance = np.abs(a - mean)
    p = np.minimum(2 * scipy.special.ndtr((0.5 - distance) / np.maximum(deviation, 1e-300)), 1)

    # Far enough from the mode to pass the observed table and leave under 1e-9 of its tail.
    reach = np.sqrt(distance**2 + 42 * deviation**2) + 8
    reach = np.minimum(reach, _UNDERFLOW_DEVIATIONS * deviation + 200)
    widths = np.ceil(2 ** (np.ceil(4 * np.log2(reach)) / 4)).astype(np.int64)
    widths[(deviation == 0) | (deviation >= NORMAL_BEYOND)] = 0
    for width in np.unique(widths[widths > 0]):
        tables = np.flatnonzero(widths == width)
        for block in np.array_split(tables, -(-len(tables) * width // _TERMS_AT_ONCE)):
            p[block] = _exact(a[block], own[block], hits[block], total[block], int(width))
    return np.where(deviation == 0, 1.0, p)


def _exact(observed: Array, own: Array, hits: Array, total: Array, width: int) -> Array:
    """Add up the tables that are no likelier than the observed one, walking out from the mode."""
    a = np.floor((own + 1) * (hits + 1) / (total + 2))
    b, c, d = own - a, hits - a, total - own - hits + a
    up, down = _likelihoods(b, c, a, d, width), _likelihoods(a, d, b, c, width)
    away = np.abs(observed - a).astype(np.int64)
    place = np.arange(len(a)), np.clip(away - 1, 0, width - 1)
    seen = np.where(away == 0, 1.0, np.where(observed > a, up[place], down[place]))
    limit = np.where(away > width, 0, seen * (1 + 1e-10))
    tails = sum(np.einsum("ij,ij->i", side, side <= limit[:, None]) for side in (up, down))
    return np.minimum((tails + (limit >= 1)) / (1 + up.sum(axis=1) + down.sum(axis=1)), 1)


def _likelihoods(
    shrink_1: Array, shrink_2: Array, grow_1: Array, grow_2: Array, width: int
) -> Array:
    """Each next table's probability relative to the mode's, as one diagonal shrinks."""
    step = np.arange(width, dtype=float)
    odds = shrink_1[:, None] - step
    odds *= shrink_2[:, None] - step
    odds /= (grow_1[:, None] + (step + 1)) * (grow_2[:, None] + (step + 1))
    return np.cumprod(odds, axis=1, out=odds)  # zero for good once a cell is empty

"""How much noise a guarantee takes, and drawing it.

The method is that of Canonne, Kamath and Steinke (2020): discrete Gaussian noise, accounted for as
zero-concentrated differential privacy, whose parameter rho adds up over releases.
"""

import secrets

import numpy as np

from evallib.stats.arrays import Array

DELTA = 1e-6
_ORDERS = 1 + np.geomspace(1e-3, 1e5, 20_001)
_SLACK = np.log1p(-1 / _ORDERS) - np.log(DELTA * _ORDERS) / (_ORDERS - 1)
"""At each Renyi order, what epsilon exceeds rho times the order by."""


def epsilon_of(rho: float) -> float:
    return float(np.min(_ORDERS * rho + _SLACK))


def rho_of(epsilon: float) -> float:
    return float(np.max((epsilon - _SLACK) / _ORDERS))


def deviation_for(rho: float, tables: int) -> float:
    """The noise for so many tables of counts, each of which holds every person once.

    Changing one person's label takes 1 from one cell of each table and adds 1 to another.
    """
    return float(np.sqrt(tables / rho))


def discrete_gaussian(deviation: float, count: int) -> Array:
    """Draw from the system's random source, which no seed can repeat."""
    sizes = np.arange(int(12 * deviation) + 2)
    chances = np.exp(-0.5 * (sizes / deviation) ** 2) * np.where(sizes, 2, 1)
    # Summed from the far end, so that the rarest sizes keep their precision.
    at_least = np.cumsum(chances[::-1]) / chances.sum()
    bits = np.frombuffer(secrets.token_bytes(8 * count), dtype=np.uint64)
    found = np.searchsorted(at_least, (bits >> np.uint64(1)) / 2.0**63, side="right")
    return np.maximum(len(sizes) - 1 - found, 0) * np.where(bits & np.uint64(1), 1, -1)

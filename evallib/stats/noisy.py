"""Rates and gaps from counts to which noise has been added."""

from dataclasses import dataclass, replace

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.gaps import Gap, rate_gap
from evallib.stats.rates import Estimate, Rate, Tally, Z


@dataclass(frozen=True)
class NoisyRate:
    """Counts of hits and of misses, which may be negative, with the variances of their noise."""

    hits: Array
    misses: Array
    hits_noise: Array | float
    misses_noise: Array | float

    @property
    def total(self) -> Array:
        return self.hits.clip(0) + self.misses.clip(0)

    @property
    def value(self) -> Array:
        return ratio(self.hits.clip(0), self.total)

    @property
    def estimate(self) -> Estimate:
        """Wilson's interval, with the noise added to the variance at each rate that it tries."""
        other = NoisyRate(self.misses, self.hits, self.misses_noise, self.hits_noise)
        low, high = self._lowest(), 1 - other._lowest()
        return Estimate(self.value, low.clip(0, self.value), high.clip(self.value, 1))

    def _lowest(self) -> Array:
        n = self.hits + self.misses
        a = n**2 + Z**2 * (n - self.hits_noise - self.misses_noise)
        b = self.hits * n + Z**2 * (n / 2 - self.hits_noise)
        c = self.hits**2 - Z**2 * self.hits_noise
        # The first root of a p² - 2 b p + c. There is none where the hits could be noise alone.
        root = ratio(c, b + np.sqrt(np.maximum(b**2 - a * c, 0)))
        return np.where((self.hits > 0) & (c > 0), np.nan_to_num(root), 0)

    def as_if_exact(self, p: Array) -> Rate:
        """Fewer exact counts, which at the rate p would be as unsure as these."""
        n = self.total
        noise = (1 - p) ** 2 * self.hits_noise + p**2 * self.misses_noise
        kept = np.nan_to_num(ratio(n * p * (1 - p), n * p * (1 - p) + noise))
        return Rate.of(Tally(self.hits.clip(0) * kept), Tally(self.misses.clip(0) * kept))


def noisy_gap(own: NoisyRate, reference: NoisyRate) -> Gap:
    """The usual test, on counts that are shrunk to allow for their noise."""
    both = own.total + reference.total
    pooled = (own.hits.clip(0) + reference.hits.clip(0) + 0.5) / (both + 1)
    gap = rate_gap(own.as_if_exact(pooled), reference.as_if_exact(pooled))
    return replace(gap, denominator=own.total)

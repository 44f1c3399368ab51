"""Proportions and their 95% intervals."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.records import Records

Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Tally(Records):
    """How much some rows weigh. Without weights, that is their number."""

    weight: Array
    sampled_squares: Array | None = None
    sampled_rows: Array | None = None
    """These two are gathered only for sampling weights. Otherwise both equal the weight."""

    @property
    def squares(self) -> Array:
        """The sum of the squared sampling weights."""
        return self.weight if self.sampled_squares is None else self.sampled_squares

    @property
    def rows(self) -> Array:
        """The number of observations, in which a row with a count weight of w is w."""
        return self.weight if self.sampled_rows is None else self.sampled_rows

    @property
    def effective_size(self) -> Array:
        """Kish's effective number of rows."""
        return np.nan_to_num(ratio(self.weight**2, self.squares))

    def __add__(self, other: "Tally") -> "Tally":
        return self.map(np.add, other)

    def __sub__(self, part: "Tally") -> "Tally":
        # Row counts are exact, so they tell when what is left of a weight is only rounding.
        any_left = self.rows > part.rows
        return self.map(lambda whole, own: np.maximum(whole - own, 0) * any_left, part)


@dataclass(frozen=True)
class Rate(Records):
    """Weights of hits and misses, and the sums of their squares that tell how sure the rate is."""

    hits: Array
    misses: Array
    hits_squared: Array
    misses_squared: Array
    rows: Array
    unseen_weight: Array
    """What a row on the empty side would weigh, where the rate is 0 or 1."""

    @classmethod
    def of(cls, hits: Tally, misses: Tally, unseen_weight: Array | None = None) -> "Rate":
        unseen = np.zeros(len(hits)) if unseen_weight is None else unseen_weight
        squares, rows = (hits.squares, misses.squares), hits.rows + misses.rows
        return cls(hits.weight, misses.weight, *squares, rows, unseen)

    @property
    def total(self) -> Array:
        return self.hits + self.misses

    @cached_property
    def value(self) -> Array:
        return ratio(self.hits, self.total)

    @property
    def sampled(self) -> bool:
        """Whether any row has a sampling weight."""
        squared = self.hits_squared + self.misses_squared
        return not (np.array_equal(self.rows, self.total) and np.array_equal(squared, self.total))

    @cached_property
    def size(self) -> Array:
        """How many unweighted rows would make the rate as sure as it is."""
        if not self.sampled:
            return self.total
        p, squared = self.value, self.hits_squared + self.misses_squared
        scatter = (1 - p) ** 2 * self.hits_squared + p**2 * self.misses_squared
        # Forty flagged positives and no sampled miss prove little if a miss would weigh five.
        at_the_edge = ratio(self.total, np.fmax(ratio(squared, self.total), self.unseen_weight))
        return np.where(p * (1 - p) > 0, ratio(p * (1 - p) * self.total**2, scatter), at_the_edge)

    @cached_property
    def estimate(self) -> Estimate:
        return wilson(self.value, self.size)


def wilson(p: Array, n: Array) -> Estimate:
    # Wilson (1927). The plain normal interval has zero width at 0 or n hits, which would make
    # the smallest cohorts look the most certain.
    centre = (n * p + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(n * p * (1 - p) + Z**2 / 4) / (n + Z**2)
    return Estimate(p, np.clip(centre - half, 0, p), np.clip(centre + half, p, 1))


def difference(a: Estimate, b: Estimate) -> Estimate:
    """Newcombe (1998): recover each side's variance from its own interval, and add them."""
    gap = a.value - b.value
    return Estimate(
        gap,
        gap - np.hypot(a.value - a.low, b.high - b.value),
        gap + np.hypot(a.high - a.value, b.value - b.low),
    )


def quotient(a: Estimate, b: Estimate) -> Estimate:
    """Donner and Zou (2012): the ratios r at which Newcombe's interval for a - r b touches zero."""
    product = a.value * b.value

    def root(x: Array, y: Array) -> Array:
        return product + np.sqrt(np.maximum(product**2 - x * y, 0))

    a_low, b_high = a.low * (2 * a.value - a.low), b.high * (2 * b.value - b.high)
    a_high, b_low = a.high * (2 * a.value - a.high), b.low * (2 * b.value - b.low)
    value = ratio(a.value, b.value)
    low = np.where(a.value == 0, 0, ratio(a_low, root(a_low, b_high)))
    high = ratio(root(a_high, b_low), b_low)
    return Estimate(value, np.where(np.isnan(value), np.nan, low), high)

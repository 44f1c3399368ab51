"""Finding the few slices that account for a model's excess errors.

A slice's evidence is the binomial likelihood ratio of its errors against those expected, as in
Kulldorff's scan statistic (1997). It must pay for the number of slices that could have been named,
which bounds the chance of a false one and prefers short descriptions. Once a slice is kept, each
row is expected to err like the rows that share its slices so far, so its echoes score nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from math import prod
from typing import NamedTuple

import numpy as np

from evallib.stats.arrays import Array, pick, ratio
from evallib.stats.categorical import renumber
from evallib.stats.conditions import Axis
from evallib.stats.gaps import cautious_size, standardised
from evallib.stats.rates import Rate
from evallib.stats.slices import Slice

MOST_SLICES = 12
_DEPTH_SHARES = (0.6, 0.3, 0.1)
"""How alpha is divided among slices of one, two and three conditions."""
_EXTENDED = 16
"""How many of the best pairs are tried with a third condition."""
SMALL = 0.2
"""A slice of up to this share may be kept for erring less, or it would make all others weak."""

Choice = tuple[tuple[int, int], ...]
"""A slice as positions: of each axis, and of a condition on it."""


class Candidate(NamedTuple):
    conditions: Slice
    multiplicity: float
    """The slices of its depth, over that depth's share of alpha."""


class Finding(NamedTuple):
    """A candidate that holds up beside the others."""

    position: int
    rise: float
    p_value: float
    """Corrected for the whole search."""


def search(axes: Sequence[Axis], errors: Rate, alpha: float) -> list[Candidate]:
    """The slices whose errors chance does not explain. `errors` has a record for each code."""
    if not axes or not errors.hits.any() or not errors.misses.any():
        return []
    sums, multiplicity = _Sums.of(errors), _multiplicities(axes)
    costs = np.log(multiplicity / alpha)
    # A column with an order may be bounded on both sides.
    pairs = combinations_with_replacement(range(len(axes)), 2)
    crossed: list[tuple[int, ...]] = [(at,) for at in range(len(axes))]
    crossed += [(a, b) for a, b in pairs if a != b or axes[a].covers is not None]
    tables = [_Table(axes, own, sums) for own in crossed]

    found: list[Candidate] = []
    pattern = np.zeros(len(errors), dtype=np.int64)
    while len(found) < MOST_SLICES:
        expected = _Expected(errors, pattern)
        scored = [table.best(expected) for table in tables]
        best_pairs = sorted((x for x in scored if len(x[1]) == 2), reverse=True)[:_EXTENDED]
        scored += [_extended(axes, pair, sums, expected) for _, pair in best_pairs]
        evidence, choice = max(scored, key=lambda x: round(x[0] - costs[len(x[1]) - 1], 6))
        if evidence <= costs[len(choice) - 1]:
            break
        pattern |= _inside(axes, choice).astype(np.int64) << len(found)
        conditions = tuple(axes[axis].condition(at) for axis, at in sorted(choice))
        found.append(Candidate(conditions, multiplicity[len(choice) - 1]))
    return found


def appraise(candidates: Sequence[Candidate], errors: Rate, alpha: float) -> list[Finding]:
    """Drop the candidates that the others explain, the weakest first, and measure the rest.

    `errors` has a record for each pattern of membership, in which bit k is for candidate k.
    """
    patterns, sums, kept = np.arange(len(errors)), _Sums.of(errors), list(range(len(candidates)))

    def given_the_others(position: int) -> Finding:
        inside = (patterns >> position) & 1
        others = patterns & sum(1 << at for at in kept if at != position)
        expected = _Expected(errors, others).rate * errors.total
        evidence = sums.evidence((sums.each @ inside)[:, None], np.array([expected @ inside]))[0]
        within, without = (
            errors.map(partial(np.multiply, x)).sum_by(others) for x in (inside, 1 - inside)
        )
        own, outside = standardised(within, without, np.zeros(others.max() + 1, dtype=int), 1)
        p_value = np.exp(-evidence) * candidates[position].multiplicity
        return Finding(position, float(own.value[0] - outside.value[0]), float(p_value))

    while findings := [given_the_others(position) for position in kept]:
        if (weakest := max(findings, key=lambda finding: finding.p_value)).p_value < alpha:
            break
        kept.remove(weakest.position)
    return findings


@dataclass(frozen=True)
class _Sums:
    each: Array
    """A column per record: its weight, its errors and, under sampling, the rest of its `Rate`."""
    whole: Rate

    @classmethod
    def of(cls, errors: Rate) -> "_Sums":
        each = [errors.total, errors.hits]
        each += [errors.hits_squared, errors.misses_squared, errors.rows] if errors.sampled else []
        whole = errors.sum_by(np.zeros(len(errors), dtype=int))
        return cls(np.array(each), replace(whole, heavy_hit=np.zeros(1), heavy_miss=np.zeros(1)))

    def evidence(self, sums: Array, expected: Array) -> Array:
        """The log likelihood ratio of slices with these sums, and of their complements."""
        weight, errors, whole = sums[0], sums[1], self.whole
        tiny = 1e-12 * whole.total

        def against(errors: Array, weight: Array, expected: Array) -> Array:
            sides = np.array([errors, weight - errors, expected, weight - expected]).clip(tiny)
            return (sides[:2] * np.log(sides[:2] / sides[2:])).sum(axis=0)

        inside = against(errors, weight, expected)
        outside = against(whole.hits - errors, whole.total - weight, whole.hits - expected)
        if len(sums) == 2:
            return inside + outside
        own = Rate(
            errors, (weight - errors).clip(0), sums[2], sums[3], sums[4], 0 * weight, 0 * weight
        )
        worth = np.nan_to_num(ratio(cautious_size(own, whole), weight))
        return inside * worth + outside * whole.size / whole.total

    def best(self, sums: Array, expected: Array) -> tuple[float, int]:
        """The most evidence that any of some slices has, and that slice's position."""
        fewer = sums[1] < expected
        # Of two slices that are each other's complement, the weak one is the one to name.
        evidence = self.evidence(sums, expected) - fewer
        evidence[fewer & (sums[0] > SMALL * self.whole.total)] = -np.inf
        at = int(np.argmax(evidence.round(6)))
        return float(evidence[at]), at


class _Expected:
    """Each record's expected error rate: that of all the records with its pattern."""

    def __init__(self, errors: Rate, pattern: Array) -> None:
        rates = np.nan_to_num(
            ratio(*(np.bincount(pattern, x) for x in (errors.hits, errors.total)))
        )
        self.rate, self.usual = rates[pattern], rates[0]
        self.unusual = np.flatnonzero(pattern)
        self.beyond_usual = ((self.rate - self.usual) * errors.total)[self.unusual]


class _Table:
    """The sums of every slice that puts a condition on each of one or two axes."""

    def __init__(self, axes: Sequence[Axis], crossed: tuple[int, ...], sums: _Sums) -> None:
        self.crossed, self.axes, self.all = crossed, [axes[at] for at in crossed], sums
        self.used: Array | None = None
        codes, size = self._codes(slice(None)), prod(axis.size for axis in self.axes)
        if size > len(codes) and all(axis.covers is None for axis in self.axes):
            self.used, codes = renumber(codes, size)
        self.sums = np.array([self._summed(codes, each) for each in sums.each])

    def best(self, expected: _Expected) -> tuple[float, Choice]:
        # Only the records inside earlier slices need adding up anew, and they are usually few.
        codes = self._codes(expected.unusual)
        codes = codes if self.used is None else np.searchsorted(self.used, codes)
        due = self.sums[0] * expected.usual + self._summed(codes, expected.beyond_usual)
        evidence, at = self.all.best(self.sums, due)
        place = at if self.used is None else self.used[at]
        conditions = np.unravel_index(place, [len(axis) for axis in self.axes])
        return evidence, tuple(zip(self.crossed, map(int, conditions), strict=True))

    def _codes(self, among: Array | slice) -> Array:
        first, *second = (pick(axis.codes, among) for axis in self.axes)
        return first * self.axes[1].size + second[0] if second else first

    def _summed(self, codes: Array, values: Array) -> Array:
        if self.used is not None:
            return np.bincount(codes, values, len(self.used))
        table = np.bincount(codes, values, prod(axis.size for axis in self.axes))
        table = self.axes[0].by_condition(table.reshape(self.axes[0].size, -1))
        return (self.axes[1].by_condition(table.T).T if self.axes[1:] else table).ravel()


def _extended(
    axes: Sequence[Axis], pair: Choice, sums: _Sums, expected: _Expected
) -> tuple[float, Choice]:
    """A pair with the best third condition."""
    among = np.flatnonzero(_inside(axes, pair))
    values = [*sums.each.take(among, axis=1), expected.rate[among] * sums.each[0, among]]
    tables = []
    for axis in axes:
        codes = axis.codes.take(among)
        tables.append(
            axis.by_condition(np.array([np.bincount(codes, x, axis.size) for x in values]).T)
        )
    summed, firsts = np.concatenate(tables).T, np.cumsum([0, *map(len, axes)])
    evidence, at = sums.best(summed[:-1], summed[-1])
    third = int(np.searchsorted(firsts, at, side="right")) - 1
    return evidence, (*pair, (third, at - int(firsts[third])))


def _inside(axes: Sequence[Axis], choice: Choice) -> Array:
    return np.all([axes[axis].meets(at) for axis, at in choice], axis=0)


def _multiplicities(axes: Sequence[Axis]) -> Array:
    """For each depth, how many slices there can be, over its share of alpha."""
    counts = np.array([1.0, 0, 0, 0])
    for axis in axes:
        ranges = 0 if axis.covers is None else len(axis) ** 2 / 4
        counts = np.convolve(counts, [1, len(axis), ranges])[:4]
    # With few columns, a third condition can only repeat one, and must not make a pair cheaper.
    return np.maximum.accumulate(counts[1:] / _DEPTH_SHARES)

"""Replacing the rows of large cohorts with bins, by counting them into a grid.

This is only ever for speed. The bins nest inside the final ones, so no result depends on which
rows were combined, or where.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evallib.counting.binning import (
    UNSCORED,
    Binning,
    Bins,
    Parts,
    ScoredRows,
    by_outcome,
    by_type,
    keyed_by,
)
from evallib.stats.arrays import Array, blocks, frequencies, marked, members_of
from evallib.stats.counts import YES, Sums
from evallib.stats.grid import Grid
from evallib.stats.histograms import FEWEST_BINS
from evallib.stats.keys import Keys, Level
from evallib.stats.rates import Tally
from evallib.stats.records import Records

_STRIDE = 31
"""One row in so many is enough to tell which cohorts may be large."""


@dataclass(frozen=True)
class _Filled(Records):
    """The cells of a grid that hold rows, cohort by cohort."""

    cohort: Array
    cell: Array
    low: Array
    high: Array
    rows: Array
    sums: Sums


def combine(binning: Binning, parts: Parts) -> Parts:
    """Fewer records that make the same histograms, at their keys' level and any wider one."""
    combined: list[ScoredRows | Bins] = []
    for records in by_type(parts):
        if isinstance(records, Bins):
            combined.append(binning.coarsen([records]))
        else:
            [(_, fewer)] = combine_levels(binning, records, [records.keys.level])
            combined += fewer
    return combined


def combine_levels(
    binning: Binning, rows: ScoredRows, levels: Sequence[Level]
) -> Iterator[tuple[Level, Parts]]:
    """For each level, its large cohorts as bins in the order of their scores, and others' rows."""
    some = rows.keys.take(slice(None, None, _STRIDE))
    hopeful = [level for level in levels if _share_in_large(binning, some.only(level))]
    yield from ((level, keyed_by([rows], level)) for level in levels if level not in hopeful)
    if not hopeful:
        return
    grid = Grid.of(rows.score, binning.cuts)
    for joint, members in _pools(some, hopeful, len(rows) // (4 * grid.cells)):
        yield from _combine_pool(binning, keyed_by([rows], joint)[0], grid, members)


def mostly_large(binning: Binning, rows: ScoredRows, levels: Sequence[Level]) -> bool:
    """Whether at each level, most of the rows seem to be in large cohorts."""
    some = rows.keys.take(slice(None, None, _STRIDE))
    return all(_share_in_large(binning, some.only(level)) > 0.5 for level in levels)


def _share_in_large(binning: Binning, some: Keys) -> float:
    sizes = frequencies(*some.codes())
    return sizes[sizes * _STRIDE > 0.9 * binning.exact_rows].sum() / max(len(some), 1)


def _pools(keys: Keys, levels: Sequence[Level], most: int) -> list[tuple[Level, list[Level]]]:
    """Pool levels that cross into so few cohorts that their rows can be counted once for all."""

    def cohorts(level: Level) -> int:
        return len(keys.only(level).distinct()[0])

    pools: list[tuple[Level, list[Level]]] = []
    for level in sorted(levels, key=cohorts, reverse=True):
        for index, (dimensions, members) in enumerate(pools):
            joint = tuple(dict.fromkeys(dimensions + level))
            if joint == dimensions or cohorts(joint) <= most:
                pools[index] = joint, [*members, level]
                break
        else:
            pools.append((level, [level]))
    return pools


def _combine_pool(
    binning: Binning, rows: ScoredRows, grid: Grid, levels: Sequence[Level]
) -> Iterator[tuple[Level, Parts]]:
    codes, count = rows.keys.codes()
    used = np.flatnonzero(sizes := frequencies(codes, count))
    crossed, sizes = rows.keys.with_codes(used, codes), sizes.take(used)

    def rows_of(chosen: Array) -> Array | slice:
        by_code = np.full(count, chosen.all())
        by_code[used] = chosen
        return members_of(by_code, codes)

    cohorts = {level: crossed.only(level).distinct() for level in levels}
    large = {x: np.bincount(own, sizes) > binning.exact_rows for x, (_, own) in cohorts.items()}
    wanted = np.any([large[level][own] for level, (_, own) in cohorts.items()], axis=0)
    finest = _fill(binning, rows, codes, used[wanted], count, grid)
    crossing = np.flatnonzero(wanted).take(finest.cohort)
    for level, (keys, own) in cohorts.items():
        filled = replace(finest, cohort=own.take(crossing))
        if len(keys) < len(crossed):
            chosen = np.flatnonzero(large[level])
            filled = _fill(binning, filled, filled.cohort, chosen, len(keys), grid)
            filled = replace(filled, cohort=chosen.take(filled.cohort))
        # A cohort's final bins are no finer than the cells if it fills enough of them.
        enough = frequencies(filled.cohort, len(keys)) > FEWEST_BINS + len(binning.cuts)
        tied = np.bincount(filled.cohort, filled.low < filled.high, len(keys)) == 0
        done = large[level] & (enough | tied)
        filled = filled.take(marked(done.take(filled.cohort)))
        bins = Bins(keys.take(filled.cohort), filled.low, filled.high, filled.rows, filled.sums)
        parts: list[ScoredRows | Bins] = [bins] if len(bins) else []
        [at_level] = keyed_by([rows], level)
        if (crowded := large[level] & ~done).any():
            parts.append(binning.coarsen([at_level.take(rows_of(crowded[own]))]))
        if not large[level].all():
            parts.append(at_level.take(rows_of(~large[level][own])))
        yield level, parts


def _fill(
    binning: Binning,
    records: ScoredRows | _Filled,
    codes: Array,
    wanted: Array,
    count: int,
    grid: Grid,
) -> _Filled:
    """Count records into a row of cells for each wanted code. The rest share one further row.

    The cohorts that it gives are positions in `wanted`.
    """
    size, row_of = (len(wanted) + 1) * grid.cells, np.full(count, len(wanted))
    row_of[wanted] = np.arange(len(wanted))
    offsets, low, high = row_of * grid.cells, np.full(size, np.inf), np.full(size, -np.inf)
    if isinstance(records, _Filled):
        cell, lows, highs = records.cell, records.low, records.high
        totals: _Sums | _Counts = _Sums(records.rows, records.sums, size)
    else:
        cell, lows, highs = grid.cell, records.score, records.score
        plain = records.weight is None and not binning.probability
        totals = (
            _Counts(records.outcome, size) if plain else _Sums(None, binning.measure(records), size)
        )
    for block in blocks(len(codes)):
        at = offsets.take(codes[block])
        at += cell[block]
        np.minimum.at(low, at, lows[block])
        np.maximum.at(high, at, highs[block])
        totals.add(block, at)
    held = np.flatnonzero((low <= high)[: -grid.cells])
    row = held // grid.cells
    return _Filled(row, held - row * grid.cells, low.take(held), high.take(held), *totals.at(held))


class _Sums:
    """What some records add up to in each place, as far as they have been added."""

    def __init__(self, rows: Array | None, sums: Sums, size: int) -> None:
        self.given, self.rows = (rows, sums), np.zeros(size, dtype=np.int64)
        self.sums = sums.map(lambda values: np.zeros(size, np.result_type(values, np.int64)))

    def add(self, block: slice, at: Array) -> None:
        def add(total: Array, values: Array) -> Array:
            np.add.at(total, at, values[block].astype(total.dtype, copy=False))
            return total

        rows, sums = self.given
        np.add.at(self.rows, at, 1 if rows is None else rows[block])
        self.sums.map(add, sums)

    def at(self, places: Array) -> tuple[Array, Sums]:
        return self.rows.take(places), self.sums.take(places)


class _Counts:
    """The same, but faster, for rows that add nothing but one to their outcome's count."""

    def __init__(self, outcome: Array, size: int) -> None:
        self.outcome, self.highest = outcome, int(outcome.max(initial=YES))
        self.outcomes = 1 + (YES if self.highest == YES else UNSCORED)
        self.counts = np.zeros((size, self.outcomes), dtype=np.int32)

    def add(self, block: slice, at: Array) -> None:
        at *= self.outcomes
        at += self.outcome[block]
        np.add.at(self.counts.reshape(-1), at, np.int32(1))

    def at(self, places: Array) -> tuple[Array, Sums]:
        each = np.ascontiguousarray(self.counts.take(places, axis=0).T, dtype=np.int64)
        return each.sum(axis=0), by_outcome(lambda code: Tally(each[code]), self.highest)

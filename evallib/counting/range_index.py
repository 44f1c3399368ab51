"""Finding which of its cohort's ranges of scores each row falls in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evallib.stats.arrays import Array, blocks, changes, find, lookup, members_of, run_lengths
from evallib.stats.categorical import code_type
from evallib.stats.grid import Grid
from evallib.stats.keys import Keys

_ROWS_FOR_A_TABLE = 20_000
"""With this many rows to a cohort, a table of the grid's cells is quicker than searching."""


@dataclass(frozen=True)
class Scores:
    """Scores with their grid, which is made once however often they are looked up."""

    values: Array

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.values, np.empty(0))

    @cached_property
    def highest(self) -> Array:
        """In each cell."""
        highest = np.full(self.grid.cells, -np.inf)
        for block in blocks(len(self.values)):
            np.maximum.at(highest, self.grid.cell[block].astype(np.intp), self.values[block])
        return highest

    def take(self, index: Array | slice) -> "Scores":
        return self if isinstance(index, slice) else Scores(self.values.take(index))


def among(ids: Array, keys: Keys) -> tuple[Array | slice, Array]:
    """The records whose cohorts have one of some ids, and the position of each one's id."""
    cohorts, cohort = keys.distinct()
    found = find(ids, cohorts.ids())
    members = members_of(found >= 0, cohort)
    return members, lookup(found.astype(code_type(len(ids) + 1)), cohort[members])


def not_among(ids: Array, keys: Keys) -> Array | slice:
    """The records whose cohorts have none of the ids."""
    cohorts, cohort = keys.distinct()
    return members_of(~np.isin(cohorts.ids(), ids), cohort)


class RangeIndex:
    """Made from each range's cohort id and lowest score."""

    def __init__(self, ids: Array, lows: Array) -> None:
        self.order = np.lexsort((lows, ids))
        ids, self.lows = ids[self.order], lows[self.order]
        self.firsts = np.flatnonzero(changes(ids))
        self.ids, self.counts = ids[self.firsts], run_lengths(self.firsts, len(ids))
        self.lows[self.firsts] = -np.inf

    def locate(self, cohorts: Array, scores: Scores) -> Array:
        """The last range to start at or under each score, or else the cohort's first.

        `cohorts` has each row's position in `ids`.
        """
        present = np.flatnonzero(np.bincount(cohorts[::64], minlength=len(self.ids)))
        if len(cohorts) <= _ROWS_FOR_A_TABLE * len(present):
            return self.order.take(self._search(cohorts, scores.values))

        # Guess the range of each cell's highest score, and search where that starts too high.
        cells, found = scores.grid.cells, np.empty(len(cohorts), dtype=np.int32)
        guesses = np.zeros((len(present) + 1, cells), dtype=np.int32)
        for row, cohort in enumerate(present, 1):
            lows = self.lows[self.firsts[cohort] :][: self.counts[cohort]]
            guesses[row] = self.firsts[cohort] + np.searchsorted(lows, scores.highest, "right") - 1
        offsets = np.zeros(len(self.ids), dtype=np.intp)
        offsets[present] = np.arange(1, len(present) + 1) * cells
        ranges, lows = self.order.astype(np.int32).take(guesses), self.lows.take(guesses)
        lows[0] = np.nan  # for the cohorts that were too rare to be noticed
        for block in blocks(len(cohorts)):
            own, values = cohorts[block], scores.values[block]
            at = offsets.take(own) + scores.grid.cell[block]
            ranges.take(at, out=found[block], mode="clip")
            wrong = np.flatnonzero(~(lows.take(at) <= values))
            found[block][wrong] = self.order.take(self._search(own[wrong], values[wrong]))
        return found

    def _search(self, cohorts: Array, scores: Array) -> Array:
        found, left = self.firsts.take(cohorts), self.counts.take(cohorts)
        for _ in range(int(self.counts.max(initial=1) - 1).bit_length()):  # halving, in each cohort
            half = left >> 1
            found += half * (self.lows.take(found + half) <= scores)
            left -= half
        return found

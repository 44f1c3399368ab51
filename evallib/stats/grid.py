"""Sorting scores into cells by their bits, with no sort."""

from dataclasses import dataclass

import numpy as np

from evallib.stats.arrays import Array, blocks, frequencies
from evallib.stats.histograms import (
    EXACT_ROWS,
    FEWEST_BINS,
    cuts_reached,
    ignorable_bits,
    mirrored_keys,
)

_MOST_CELLS = 1 << 16


@dataclass(frozen=True)
class Grid:
    """Cells from the highest scores down, cut as bins are: by leading bits, and at the cuts."""

    cell: Array
    """Each score's."""
    cells: int

    @classmethod
    def of(cls, scores: Array, cuts: Array) -> "Grid":
        """Fine enough, as a rule, for the smallest cohort that is binned.

        The first 16 bits of the keys divide all doubles into stretches. Those that hold no score
        are left out, and the others are divided by up to 16 more bits.
        """
        leading = np.empty(len(scores), dtype="<u4")
        for block in blocks(len(scores)):
            leading[block] = mirrored_keys(scores[block]) >> 32
        leading ^= (1 << 31) - 1  # which counts down from the highest key, through zero
        stretch = leading.view("<u2")[1::2]
        held = frequencies(stretch, 1 << 16) > 0
        stretches = int(held.sum())

        some = mirrored_keys(np.sort(scores[:: max(len(scores) // EXACT_ROWS, 1)]))
        wanted = 48 - ignorable_bits(some, FEWEST_BINS * 9 // 8)
        bits = max(min(wanted, (_MOST_CELLS // stretches).bit_length() - 1), 0)
        left_out = (np.cumsum(~held) << bits).astype(np.uint32)
        for block in blocks(len(scores)):
            skipped, cell = left_out.take(stretch[block]), leading[block]
            cell >>= 16 - bits
            cell -= skipped
            cell += len(cuts) - cuts_reached(scores[block], cuts)
        return cls(leading, (stretches << bits) + len(cuts))

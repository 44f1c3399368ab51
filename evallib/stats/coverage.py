"""Whether enough labels have arrived, and evenly enough, to judge a cohort."""

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import CONFUSION, UNLABELLED, Cells
from evallib.stats.gaps import rate_gap
from evallib.stats.rates import Rate

_CHANCE = 0.01


def coverage(c: Cells) -> Rate:
    return c.rate(CONFUSION, UNLABELLED)


def coverage_by_flag(c: Cells) -> tuple[Rate, Rate]:
    """The share that has a label among the flagged rows, and among the unflagged ones."""
    return c.rate(["tp", "fp"], UNLABELLED[:1]), c.rate(["fn", "tn"], UNLABELLED[1:])


def is_provisional(c: Cells, overall: Cells, min_coverage: float, max_gap: float) -> Array:
    """Whether label coverage is low, or differs between flagged and unflagged rows.

    In a small cohort one late label makes a wide gap, so the gap must also be more than chance,
    in the cohort or in the input as a whole.
    """
    if not coverage(c).misses.any():
        return np.zeros(len(c), dtype=bool)

    def lopsided(counts: Cells) -> tuple[Array, Array]:
        flagged, unflagged = coverage_by_flag(counts)
        wide = np.abs(flagged.value - unflagged.value) > max_gap
        surely = wide.copy()
        surely[wide] = rate_gap(*coverage_by_flag(counts.take(wide))).p_value < _CHANCE
        return wide, surely

    wide, surely = lopsided(c)
    return (coverage(c).value < min_coverage) | surely | (wide & lopsided(overall)[1])


def recall_range(c: Cells) -> tuple[Array, Array]:
    """The least and the most that recall can be once every label has arrived."""
    found, missed = (c.tp + c.flagged_unlabelled).weight, (c.fn + c.unflagged_unlabelled).weight
    least, most = ratio(c.tp.weight, c.tp.weight + missed), ratio(found, found + c.fn.weight)
    return np.where(np.isnan(least), most, least), np.where(np.isnan(most), least, most)

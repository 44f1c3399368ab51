"""Whether enough labels have arrived, and evenly enough, to judge a cohort."""

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import CONFUSION, UNLABELLED, Cells
from evallib.stats.gaps import rate_gap
from evallib.stats.rates import Rate

_CHANCE = 0.01
_TOO_MANY_TO_FIND = 20
"""A model with a recall of 80% finds all of this many positives about once in a hundred runs."""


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
        surely[wide] = 2 * rate_gap(*coverage_by_flag(counts.take(wide))).p_value < _CHANCE
        return wide, surely

    wide, surely = lopsided(c)
    return (coverage(c).value < min_coverage) | surely | (wide & lopsided(overall)[1])


def only_flagged_were_tested(c: Cells) -> Array:
    """Mark cohorts that look as if their unflagged rows were coded negative without a test.

    The sign is many positives, and not one of them unflagged. If overall shows it, every cohort is
    marked. A cohort on its own must have more positives than luck explains at the others' recall.
    """
    found = c.tp.rows
    spotless = (c.fn.rows == 0) & (c.tn.rows > 0) & (found >= _TOO_MANY_TO_FIND)
    if spotless[0]:
        return np.ones(len(c), dtype=bool)
    elsewhere = ratio(found[0] - found[spotless], c.positives.rows[0] - found[spotless])
    spotless[spotless] = elsewhere ** found[spotless] < _CHANCE / len(c)
    return spotless


def recall_range(c: Cells) -> tuple[Array, Array]:
    """The least and the most that recall can be once every label has arrived."""
    found, missed = (c.tp + c.flagged_unlabelled).weight, (c.fn + c.unflagged_unlabelled).weight
    least, most = ratio(c.tp.weight, c.tp.weight + missed), ratio(found, found + c.fn.weight)
    return np.where(np.isnan(least), most, least), np.where(np.isnan(most), least, most)

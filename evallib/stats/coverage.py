"""Whether enough labels have arrived, and evenly enough, to judge a cohort."""

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import Counts
from evallib.stats.gaps import rate_gap
from evallib.stats.rates import Rate

_CHANCE = 0.01


def coverage(c: Counts) -> Rate:
    return c.rate(["tp", "fp", "fn", "tn"], ["flagged_unlabelled", "unflagged_unlabelled"])


def coverage_by_flag(c: Counts) -> tuple[Rate, Rate]:
    return c.rate(["tp", "fp"], ["flagged_unlabelled"]), c.rate(
        ["fn", "tn"], ["unflagged_unlabelled"]
    )


def is_provisional(c: Counts, overall: Counts, min_coverage: float, max_gap: float) -> Array:
    """Coverage is low, or it differs between flagged and unflagged rows.

    In a small cohort one late label makes a wide gap, so the gap must also be more than chance,
    in the cohort or in the input as a whole.
    """
    if not coverage(c).misses.any():
        return np.zeros(len(c), dtype=bool)

    def lopsided(counts: Counts) -> tuple[Array, Array]:
        flagged, unflagged = coverage_by_flag(counts)
        wide = np.abs(flagged.value - unflagged.value) > max_gap
        surely = wide.copy()
        surely[wide] = (
            rate_gap(*coverage_by_flag(counts.take(np.flatnonzero(wide)))).p_value < _CHANCE
        )
        return wide, surely

    wide, surely = lopsided(c)
    return (coverage(c).value < min_coverage) | surely | (wide & lopsided(overall)[1])


def recall_range(c: Counts) -> tuple[Array, Array]:
    """The least and the most that recall can be once every label has arrived."""
    found, missed = c["tp"] + c["flagged_unlabelled"], c["fn"] + c["unflagged_unlabelled"]
    least, most = ratio(c["tp"], c["tp"] + missed), ratio(found, found + c["fn"])
    return np.where(np.isnan(least), most, least), np.where(np.isnan(most), least, most)

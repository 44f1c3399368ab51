"""The DeLong placement of each row among the rows of its cohort."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evallib.counting.binning import Bins
from evallib.stats import ranking
from evallib.stats.arrays import Array, changes
from evallib.stats.counts import Placed, Placements, Sums
from evallib.stats.keys import Keys, Level
from evallib.stats.ranking import Totals
from evallib.stats.rates import Tally


def place(
    ranked: Bins, level: Level, adjust: Callable[[Totals, Keys], Totals] | None = None
) -> list[Array]:
    """The placement that a positive and a negative would have in each of some single-score bins.

    Where a group of bins is only a range of its cohort's scores, `adjust` corrects its totals.
    """
    weights = Sums(Tally(ranked.sums.positives.weight), Tally(ranked.sums.negatives.weight))
    parts, order = replace(ranked, high=None, rows=None, sums=weights).grouped(level)
    opens = changes(parts.low)
    bins = parts.merge(opens)
    totals = Totals.of_whole(bins.sums.map(bins.total))
    if adjust:
        totals = adjust(totals, ranked.keys.take(order[parts.starts]))
    placed = ranking.placements(bins, totals, *ranking.flagged_at_each_bin(bins, totals))
    bin_of = np.empty(len(order), dtype=np.int64)
    bin_of[order] = np.cumsum(opens.astype(np.int64)) - 1
    return [values.take(bin_of) for values in placed]


def sum_placements(sums: Sums, placed: list[Array], cohort: Array) -> Placed:
    """Add up the placements that `place` gave, for each cohort."""
    sides = []
    for rows, placement in zip((sums.positives, sums.negatives), placed, strict=True):
        won = rows.weight * placement
        weighted = won if rows.sampled_squares is None else rows.squares * placement
        sides.append(Placements(won, weighted, weighted * placement).sum_by(cohort))
    return Placed(*sides)

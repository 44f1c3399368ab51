"""Each entry's DeLong placement among the other entries of its cohort."""

from collections.abc import Callable, Sequence

import numpy as np

from evallib.counting.binning import group
from evallib.counting.entries import Entries
from evallib.stats import ranking
from evallib.stats.arrays import Array, changes
from evallib.stats.ranking import Surroundings


def place(
    ranked: Entries,
    level: Sequence[str],
    adjust: Callable[[Surroundings, Array], Surroundings] = lambda around, _: around,
) -> dict[str, Array]:
    """Placements for each class, in the order of `ranked`, whose scores must be unbinned.

    `adjust` gets each group's surroundings as a whole cohort, and the position of one entry.
    """
    columns = {name: ranked[name] for name in ("low", "positives", "negatives")}
    parts, order = group(Entries(ranked.keys, columns), level)
    opens = changes(parts.low)
    bins = parts.merge(opens)
    positives, negatives = bins.total(bins.sums["positives"]), bins.total(bins.sums["negatives"])
    around = Surroundings.whole(positives, negatives, positives + negatives)
    around = adjust(around, order[parts.starts])
    placed = ranking.placements(bins, around, *ranking.flagged_at_each_bin(bins, around))
    bin_of = np.empty(len(order), dtype=np.int64)
    bin_of[order] = np.cumsum(opens.astype(np.int64)) - 1
    return {kind: values.take(bin_of) for kind, values in placed.items()}


def placement_sums(entries: Entries, placed: dict[str, Array], cohort: Array) -> dict[str, Array]:
    sums = {}
    for kind, placement in placed.items():
        weighted = entries[kind] * placement
        sums[f"{kind}_won"] = np.bincount(cohort, weighted)
        if f"{kind}_squared" in entries.columns:
            weighted = entries[f"{kind}_squared"] * placement
        sums[f"{kind}_placed"] = np.bincount(cohort, weighted)
        sums[f"{kind}_placed_squared"] = np.bincount(cohort, weighted * placement)
    return sums

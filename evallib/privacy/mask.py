"""Which cohorts are hidden: those that would expose people, and enough others to cover them."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from evallib.privacy.layers import Dimensions, Layer, arrange
from evallib.privacy.lines import cover_lines
from evallib.privacy.needs import Need
from evallib.stats.arrays import Array
from evallib.stats.keys import Keys


def hidden_cohorts(
    levels: Sequence[Keys], needs: list[Need], subtotals: Iterable[Dimensions] = ()
) -> Array:
    """Mark cohorts to hide, in the order of `levels` and `needs`.

    Each level is keyed by all the dimensions that its cohorts have one value of.
    """
    positions = np.split(np.arange(len(needs[0].rows)), np.cumsum([len(x) for x in levels[:-1]]))
    listed = [
        Layer(cohorts, [need.take(at) for need in needs])
        for cohorts, at in zip(levels, positions, strict=True)
    ]
    layers = arrange(listed, subtotals)
    # Hiding cells never weakens a coarser layer, so one sweep does, unless a margin gives way.
    while not all(_protect(layer, layers) for layer in layers.values()):
        pass
    kept = [layers[layer.dimensions] for layer in listed]
    return np.concatenate(
        [
            same.hidden if same is layer else same.hidden[layer.within(same)]
            for layer, same in zip(listed, kept, strict=True)
        ]
    )


def _protect(layer: Layer, layers: dict[Dimensions, Layer]) -> bool:
    """False if a coarser layer had to change."""
    for margin in layer.margins:
        # The parts of a hidden cohort would add up to it, or to most of it.
        layer.hidden |= margin.hidden[layer.within(margin)]
    if len(layer.margins) == 1:
        cover_lines(layer, layer.margins[0])
    elif layer.margins and layer.hidden.any():
        return _protect_grids(layer, layers)
    return True


def _protect_grids(layer: Layer, layers: dict[Dimensions, Layer]) -> bool:
    from evallib.privacy.grids import Grid  # its part of scipy takes a while to import

    pairs = list(combinations(layer.margins, 2))
    totals = [layers[a.dimensions & b.dimensions] for a, b in pairs]
    settled = -1
    while settled < (settled := int(layer.hidden.sum())):
        if len(pairs) > 1:
            # With three margins, cuts are not all that a reader can work out. Whole slices are
            # hidden, which leaves no more to go by than the margins themselves.
            finest = max(totals, key=len)
            part = layer.within(finest if len(finest) > 1 else max(layer.margins, key=len))
            layer.hidden |= (np.bincount(part, layer.hidden) > 0)[part]
        grids = [Grid(layer, pair, total) for pair, total in zip(pairs, totals, strict=True)]
        if not all(grid.cover() for grid in grids):
            return False
    layer.pools = grids[0].pools()
    return True

"""Protecting a layer that adds up to one other, as classes do to their school."""

import numpy as np

from evallib.privacy.layers import Layer
from evallib.stats.arrays import Array, changes


def cover_lines(layer: Layer, margin: Layer) -> None:
    """Hide siblings until what a shown parent leaves over is two cohorts or more, and safe."""
    parent = layer.within(margin)
    holds_hidden = np.bincount(parent, layer.hidden, len(margin)) > 0
    affected = np.flatnonzero((holds_hidden & ~margin.hidden)[parent])
    for need in layer.needs:
        cells = affected[need.among[affected] > 0]
        if need.may_be_zero:  # a shown parent's empty cell is empty in every child, and known
            cells = cells[np.bincount(parent, need.rows)[parent[cells]] > 0]
        while len(cells):
            line, hidden, rows = parent[cells], layer.hidden[cells], need.rows[cells]
            members = np.bincount(line, hidden)[line]
            thin = (members > 0) & (np.bincount(line, hidden * rows)[line] < need.least)
            offered = np.flatnonzero(~hidden & np.where(thin, rows > 0, members == 1))
            layer.hidden[cells[cheapest(offered, line, layer.price[cells])]] = True
            cells = cells[np.isin(line, line[offered])]
    layer.pools = np.where(layer.hidden, len(layer) + margin.pools[parent], np.arange(len(layer)))


def cheapest(offered: Array, groups: Array, *prices: Array) -> Array:
    """Of the offered positions, each group's cheapest. Later prices settle ties."""
    order = offered[np.lexsort([key[offered] for key in (*reversed(prices), groups)])]
    return order[changes(groups[order])]

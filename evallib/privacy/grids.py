"""Protecting a layer that adds up two ways, as school/sex does to school and to sex.

As in Gusfield (1988), the two margins' cohorts are the nodes of a graph, and the hidden cells are
its edges. A reader can work out the sum across any cut and nothing else, so no cut may be one
edge, or too few people.
"""

import numpy as np

from evallib.privacy import graphs
from evallib.privacy.layers import Layer
from evallib.privacy.lines import cheapest
from evallib.privacy.needs import Need
from evallib.stats.arrays import Array


class Grid:
    def __init__(self, layer: Layer, sides: tuple[Layer, Layer], total: Layer) -> None:
        """`total` is the finest layer that both sides add up to."""
        self.layer, self.sides = layer, sides
        self.places = np.array([layer.within(side) for side in sides])
        # Hidden cohorts of a margin that are known only as a sum act as one node.
        numbers = [
            np.unique(side.pools * len(total) + side.within(total), return_inverse=True)[1]
            for side in sides
        ]
        self.ends = np.array([numbers[0][self.places[0]], numbers[1][self.places[1]]])
        self.ends[1] += len(sides[0])
        self.nodes = len(sides[0]) + len(sides[1])
        part = layer.within(total)
        self.affected = ((np.bincount(part, layer.hidden) > 0) & ~total.hidden)[part]

    def cover(self) -> bool:
        """Hide cells until every need is met. False if a margin had to give way instead."""
        if not self.affected.any():
            return True
        return all(self._cover(need) for need in self.layer.needs)

    def pools(self) -> Array:
        hidden = self.layer.hidden
        joined = graphs.components(self.ends[:, hidden], self.nodes)
        return np.where(hidden, len(hidden) + joined[self.ends[0]], np.arange(len(hidden)))

    def _cover(self, need: Need) -> bool:
        live = self.affected & (need.among > 0)
        if need.may_be_zero:  # cells that the margins show to be empty are no cover
            joined = graphs.components(self.ends[:, live & (need.rows > 0)], self.nodes)
            live &= np.equal(*joined[self.ends])
        on_a_cycle = None
        while (hidden := live & self.layer.hidden).any():
            ends, useful = self.ends[:, hidden], need.rows > 0
            exposed = graphs.thinly_held(ends, need.rows[hidden], need.least, self.nodes)
            if exposed.max() < 0:
                exposed, useful = graphs.dangling(ends, self.nodes), live
            if exposed.max() < 0:
                break
            if on_a_cycle is None:
                on_a_cycle = live.copy()
                on_a_cycle[live] = ~graphs.bridges(self.ends[:, live], self.nodes)
            helped = self._widen(exposed, hidden, np.flatnonzero(on_a_cycle & useful & ~hidden))
            if not len(helped):
                return not self._hide_margins(exposed, hidden)
        return True

    def _widen(self, exposed: Array, hidden: Array, shown: Array) -> Array:
        """Hide one more outward edge of each exposed group, if it can be, closing a cycle."""
        ends = self.ends[:, shown]
        groups = exposed[ends]
        joined = graphs.components(self.ends[:, hidden], self.nodes)
        touched = np.bincount(self.ends[:, hidden].ravel(), minlength=self.nodes) > 0
        detour = 2 - touched[ends].all(axis=0) - np.equal(*joined[ends])
        offered = np.flatnonzero((groups >= 0) & (groups[0] != groups[1]))
        prices = (np.tile(price, 2) for price in (detour, self.layer.price[shown]))
        chosen = np.tile(shown, 2)[cheapest(offered, groups.ravel(), *prices)]
        self.layer.hidden[chosen] = True
        return chosen

    def _hide_margins(self, exposed: Array, hidden: Array) -> bool:
        """Where margins alone give a cell away, hide one of them. False if none is left."""
        groups = exposed[self.ends]
        shown = ~np.array([x.hidden[at] for x, at in zip(self.sides, self.places, strict=True)])
        price = np.array([x.price[at] for x, at in zip(self.sides, self.places, strict=True)])
        owner = np.broadcast_to(groups.max(axis=0), groups.shape)
        at_the_cut = shown & hidden & (groups[0] != groups[1])
        offered = np.flatnonzero(at_the_cut if at_the_cut.any() else shown & (groups >= 0))
        chosen = cheapest(offered, owner.ravel(), price.ravel())
        for index, side in enumerate(self.sides):
            side.hidden[self.places.ravel()[chosen[chosen // len(hidden) == index]]] = True
        return len(chosen) > 0

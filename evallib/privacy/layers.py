"""The levels as ways of dividing the same people, and which of them add up to which."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from evallib.privacy.needs import Need, any_unmet
from evallib.stats.arrays import Array, find
from evallib.stats.keys import Keys

Dimensions = frozenset[str]


@dataclass(eq=False)
class Layer:
    """The cohorts of one set of dimensions, in whatever order the config lists those."""

    cohorts: Keys
    needs: list[Need]
    margins: list["Layer"] = field(default_factory=list)
    """The finest of the layers that this one adds up to."""
    _places: dict[Dimensions, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.dimensions = frozenset(self.cohorts.level)
        self.hidden = any_unmet(self.needs)
        # Hidden cohorts that a reader knows only as a sum share a number here.
        self.pools = np.arange(len(self))

    def __len__(self) -> int:
        return len(self.cohorts)

    @cached_property
    def ids(self) -> Array:
        return self.cohorts.only(sorted(self.dimensions)).ids()

    @cached_property
    def price(self) -> Array:
        """The order in which cohorts are given up: those that cover most needs, then the small."""
        lacks = sum(need.rows < need.least for need in self.needs)
        size = sum(need.among for need in self.needs)
        return lacks * (np.max(size) + 1) + size

    def place(self, cohorts: Keys) -> Array:
        """The cohort of this layer that holds each of some finer ones."""
        return find(self.ids, cohorts.only(sorted(self.dimensions)).ids())

    def within(self, coarser: "Layer") -> Array:
        if coarser.dimensions not in self._places:
            self._places[coarser.dimensions] = coarser.place(self.cohorts)
        return self._places[coarser.dimensions]

    def summed_to(self, dimensions: Dimensions) -> "Layer":
        cohorts, pool = self.cohorts.only(sorted(dimensions)).distinct()
        return Layer(cohorts, [need.pooled(pool) for need in self.needs])


def arrange(listed: Sequence[Layer], subtotals: Iterable[Dimensions]) -> dict[Dimensions, Layer]:
    """Every layer, coarsest first.

    Those that no level lists are added where a reader can work them out: school/sex and
    ethnicity/sex both add up to sex. `subtotals` are further ones that other figures give away.
    """
    layers = {layer.dimensions: layer for layer in reversed(listed)}
    wanted = set(subtotals)
    while wanted := (wanted | {a & b for a, b in combinations(layers, 2)}) - set(layers):
        for dimensions in sorted(wanted, key=sorted):
            finer = min((x for x in layers.values() if dimensions < x.dimensions), key=len)
            layers[dimensions] = finer.summed_to(dimensions)
    ordered = {key: layers[key] for key in sorted(layers, key=lambda x: (len(x), sorted(x)))}
    for dimensions, layer in ordered.items():
        coarser = [other for other in ordered if other < dimensions]
        layer.margins = [ordered[x] for x in coarser if not any(x < other for other in coarser)]
    return ordered

"""The usual pass: every model and every level from one scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from evallib.coded import Coded
from evallib.config.root import Level
from evallib.counting.binning import Binning, row_entries
from evallib.counting.entries import Entries
from evallib.counting.routing import Output, Topic
from evallib.counting.summaries import Summariser
from evallib.inputs.rows import Rows

LARGEST_SHARE = 0.05
"""Levels travel together only if no value of the dimension they share holds more of the rows."""


@dataclass(frozen=True)
class Family:
    """Levels whose rows are shipped once, since they all have the dimensions of `key`."""

    key: Level
    levels: tuple[Level, ...]

    @property
    def dimensions(self) -> Level:
        return tuple(dict.fromkeys(name for level in self.levels for name in level))


def plan_families(levels: Sequence[Level], sample: Rows | None) -> list[Family]:
    """The plan changes only the speed. Any plan gives the same results."""
    dimensions = sample.dimensions if sample else {}
    spread = [
        name
        for name, key in dimensions.items()
        if np.bincount(key.codes).max() <= LARGEST_SHARE * len(key)
    ]
    spread.sort(key=lambda name: -sum(name in level for level in levels))
    grouped: dict[Level, list[Level]] = {}
    for level in levels:
        key = next(((name,) for name in spread if name in level), level)
        grouped.setdefault(key, []).append(level)
    return [Family(key, tuple(members)) for key, members in grouped.items()]


@dataclass(frozen=True)
class FamilyRoute:
    model: str
    family: Family
    binning: Binning
    summariser: Summariser
    cells_only: frozenset[Level]

    @property
    def key(self) -> Level:
        return self.family.key

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        return self.binning.shrink([part.keyed_by(self.family.dimensions) for part in parts])

    def finish(self, parts: Sequence[Entries]) -> Iterator[Output]:
        ranked = self.binning.rank(parts)
        for level in self.family.levels:
            bins, examples = self.binning.histograms(ranked, level)
            summarise = (
                self.summariser.cells if level in self.cells_only else self.summariser.cohorts
            )
            for kind, entries in summarise(bins, ranked.keys_at(examples, level)):
                yield Topic(kind, self.model, level), entries


@dataclass(frozen=True)
class CohortPass:
    families: list[Family]
    models: dict[str, tuple[Binning, Summariser]]
    cells_only: frozenset[Level]

    @cached_property
    def routes(self) -> list[FamilyRoute]:
        return [
            FamilyRoute(model, family, binning, summariser, self.cells_only)
            for model, (binning, summariser) in self.models.items()
            for family in self.families
        ]

    def split(self, rows: Rows) -> Iterator[tuple[int, Entries]]:
        for position, (model, (binning, _)) in enumerate(self.models.items()):
            entries = row_entries(rows, model)
            room = len(rows) / (2 * binning.exact_rows)
            for dimensions, members in self._share_sorting(rows.dimensions, room):
                parts = [entries.keyed_by(dimensions)]
                if len(members) > 1:
                    parts = binning.shrink(parts)
                for member in members:
                    route = position * len(self.families) + member
                    yield from ((route, part) for part in self.routes[route].shrink(parts))

    def _share_sorting(self, keys: dict[str, Coded], room: float) -> list[tuple[Level, list[int]]]:
        """Pool families that have few cohorts between them, so that their rows are sorted once."""

        def cells(dimensions: Level) -> int:
            return prod(len(keys[name].values) for name in dimensions)

        pools: list[tuple[Level, list[int]]] = []
        for member, family in sorted(
            enumerate(self.families), key=lambda f: -cells(f[1].dimensions)
        ):
            for index, (dimensions, members) in enumerate(pools):
                joint = tuple(dict.fromkeys(dimensions + family.dimensions))
                if cells(joint) <= room:
                    pools[index] = joint, [*members, member]
                    break
            else:
                pools.append((family.dimensions, [member]))
        return pools

"""The main pass: every model and every level from one scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from evallib.counting.binning import Parts, ScoredRows, keyed_by, one_per_value
from evallib.counting.passes import Aggregation, Pass
from evallib.counting.scanner import Scanner
from evallib.counting.summaries import Summariser
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.histograms import EXACT_ROWS
from evallib.stats.keys import Keys, Level


@dataclass(frozen=True)
class LevelGroup:
    """Levels whose rows are shuffled only once, since they all have the dimensions of `key`."""

    key: Level
    levels: tuple[Level, ...]
    listed: str | None
    """The dimension that is a list, which all of the levels have or none."""

    @property
    def dimensions(self) -> Level:
        return tuple(dict.fromkeys(name for level in self.levels for name in level))


def group_levels(scanner: Scanner, levels: Sequence[Level]) -> list[LevelGroup]:
    """Group levels by a dimension that spreads the sample's rows well. This only affects speed."""
    sample, largest = scanner.sample[0], scanner.config.tuning.largest_share
    columns = {} if sample is None else sample.keys.dimensions
    spread = [name for name, x in columns.items() if np.bincount(x.codes).max() <= largest * len(x)]
    spread.sort(key=lambda name: -sum(name in level for level in levels))
    grouped: dict[tuple[Level, str | None], list[Level]] = {}
    for level in levels:
        key = next(((name,) for name in spread if name in level), level)
        grouped.setdefault((key, scanner.config.list_in(level)), []).append(level)
    return [LevelGroup(key, tuple(members), listed) for (key, listed), members in grouped.items()]


@dataclass(frozen=True)
class CohortAggregation(Aggregation):
    """One model's histograms for a group of levels."""

    summariser: Summariser
    group: LevelGroup
    cells_only: Sequence[Level]

    @property
    def key(self) -> Level:
        return self.group.key

    def map(self, rows: Rows) -> Parts:
        return self.combine([ScoredRows.of(rows, self.summariser.classifier)])

    def combine(self, parts: Parts) -> Parts:
        keyed = keyed_by(parts, self.group.dimensions)
        return self.summariser.binning.combine([one_per_value(x, self.group.listed) for x in keyed])

    def reduce(self, parts: Parts) -> Iterator[Output]:
        binning = self.summariser.binning
        ranked = binning.rank(parts)
        for level in self.group.levels:
            bins, keys = binning.histograms(ranked, level)
            for records in self.summariser.cohorts(bins, keys, level in self.cells_only):
                yield Output(self.summariser.model, level, records)


@dataclass(frozen=True)
class CohortPass(Pass):
    def map(self, rows: Rows) -> Iterator[tuple[int, Any]]:
        """Gives what each aggregation's own `map` would, with less sorting."""
        by_model: dict[str, dict[int, CohortAggregation]] = {}
        for at, aggregation in enumerate(self.aggregations):
            if isinstance(aggregation, CohortAggregation):
                by_model.setdefault(aggregation.summariser.model, {})[at] = aggregation
            else:
                yield from ((at, records) for records in aggregation.map(rows))
        for own in by_model.values():
            scored = ScoredRows.of(rows, next(iter(own.values())).summariser.classifier)
            for dimensions, members in _pools(scored.keys, own) if len(scored) else ():
                parts = keyed_by([scored], dimensions)
                if len(members) > 1:
                    parts = own[members[0]].summariser.binning.combine(parts)
                for member in members:
                    yield from ((member, part) for part in own[member].combine(parts))


def _pools(keys: Keys, aggregations: dict[int, CohortAggregation]) -> list[tuple[Level, list[int]]]:
    """Pool aggregations with so few cohorts between them that their rows can be binned together."""

    def cohorts(dimensions: Level) -> int:
        return prod(len(keys[name].values) for name in dimensions)

    pools: list[tuple[Level, list[int]]] = []
    for member in sorted(aggregations, key=lambda at: -cohorts(aggregations[at].group.dimensions)):
        own = aggregations[member].group.dimensions
        for index, (dimensions, members) in enumerate(pools):
            joint = tuple(dict.fromkeys(dimensions + own))
            if cohorts(joint) <= len(keys) / (2 * EXACT_ROWS):
                pools[index] = joint, [*members, member]
                break
        else:
            pools.append((own, [member]))
    return pools

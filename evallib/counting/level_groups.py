"""Which rows are shuffled together, and for which levels. No result depends on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.counting.binning import Keyed, one_per_value
from evallib.counting.passes import Aggregation, deal
from evallib.counting.scanner import Scanner
from evallib.stats.arrays import Array, frequencies, members_of
from evallib.stats.histograms import EXACT_ROWS
from evallib.stats.keys import Keys, Level
from evallib.stats.lists import exploded

_LARGEST = 64


@dataclass(frozen=True)
class Share:
    """Some of the rows: those that have one of some values in a dimension, or all the others."""

    listed: str | None
    """The dimension that is a list. A row counts once for each value that it has there."""
    dimension: str | None = None
    values: tuple[str, ...] = ()
    inside: bool = False

    def of(self, records: Keyed) -> Keyed:
        records = one_per_value(records, self.listed)
        return records.take(self.among(records.keys))

    def among(self, keys: Keys) -> Array | slice:
        """An index of the share's records, where each has one value in every dimension."""
        if self.dimension is None:
            return slice(None)
        column = keys[self.dimension]
        named = np.asarray(pc.is_in(column.values, pa.array(self.values, column.values.type)))
        return members_of(named == self.inside, column.codes)


@dataclass(frozen=True)
class LevelGroup:
    """Levels whose rows are shuffled only once, since they all have the dimensions of `key`."""

    key: Level
    levels: tuple[Level, ...]
    share: Share
    largest: tuple[str, ...] = ()
    """The values of a key of one dimension that seem to have the most rows, in that order."""

    @property
    def dimensions(self) -> Level:
        return dimensions_of(self.levels)


class GroupAggregation(Aggregation):
    """An aggregation of a group of levels, whose largest parts go to different reduce tasks."""

    group: LevelGroup

    def buckets_of(self, records: Keyed, buckets: int) -> Array | None:
        key, largest = self.group.key, self.group.largest
        return deal(records.keys.only(key), buckets, largest) if key else None


def dimensions_of(levels: Sequence[Level]) -> Level:
    return tuple(dict.fromkeys(name for level in levels for name in level))


def group_levels(scanner: Scanner, levels: Sequence[Level]) -> list[LevelGroup]:
    """Groups that hold each cohort of the levels once."""
    by_list: dict[str | None, list[Level]] = {}
    for level in levels:
        by_list.setdefault(scanner.config.list_in(level), []).append(level)
    return [group for x, own in by_list.items() for group in _groups(scanner, own, x)]


def _groups(scanner: Scanner, levels: list[Level], listed: str | None) -> Iterator[LevelGroup]:
    """One task takes all of a school's levels, unless the school is better taken level by level."""
    rows, most = scanner.sample[0], scanner.config.tuning.sample_rows
    keys = None if rows is None else rows.keys.take(slice(None, None, len(rows) // most + 1))
    while keys and (savings := _savings(scanner, exploded(keys, listed)[0], levels)):
        dimension = max(savings, key=lambda name: savings[name][0])
        own, apart = [level for level in levels if dimension in level], savings[dimension][1]
        others = Share(listed, dimension, apart) if apart else Share(listed)
        yield LevelGroup((dimension,), tuple(own), others, savings[dimension][2])
        for level in own if apart else ():
            yield LevelGroup(level, (level,), Share(listed, dimension, apart, inside=True))
        levels = [level for level in levels if level not in own]
    yield from (LevelGroup(level, (level,), Share(listed)) for level in levels)


def _savings(
    scanner: Scanner, sample: Keys, levels: Sequence[Level]
) -> dict[str, tuple[float, tuple[str, ...], tuple[str, ...]]]:
    """For each dimension worth grouping by, the rows spared, the values left out, and the largest.

    Alone, a level shuffles only the rows that a map task cannot bin. A value is left out if its
    levels would then shuffle fewer rows than it has, or if it has too many for one task.
    """
    chunk = scanner.config.tuning.chunk_rows
    binned_from = EXACT_ROWS * len(sample) / min(chunk, scanner.source.rows or chunk)
    unbinned = {}
    for level in levels:
        codes, count = sample.only(level).codes()
        unbinned[level] = (frequencies(codes, count) <= binned_from).take(codes)
    found = {}
    for name in dimensions_of(levels):
        column = sample[name]
        sizes = frequencies(column.codes, len(column.values))
        shuffles = np.sum([unbinned[level] for level in levels if name in level], axis=0)
        spared = np.bincount(column.codes, shuffles, len(sizes)) - sizes
        apart = (spared < 0) | (sizes > scanner.share_of_a_task * len(sample))
        if (total := spared[~apart].sum()) > 0:
            largest = np.argsort(-sizes[~apart], kind="stable")[:_LARGEST]
            listed = column.values.filter(apart), column.values.filter(~apart).take(largest)
            found[name] = total, tuple(listed[0].to_pylist()), tuple(listed[1].to_pylist())
    return found

"""The cohorts that a run found, in the order that its tables list them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.coded import Coded
from evallib.config.root import Config, Level
from evallib.counting.entries import Entries
from evallib.inputs.values import MISSING, band_names
from evallib.stats.arrays import Array, find


@dataclass(frozen=True)
class Cohorts:
    """Each level's keys and `id` column. Arrays over all cohorts follow the levels' order."""

    levels: dict[Level, Entries]

    @classmethod
    def in_order(cls, config: Config, found: dict[Level, Entries]) -> "Cohorts":
        levels = {}
        for level, entries in found.items():
            ranks = [
                _ranks(entries.keys[n], config.read_dimensions[n].bins) for n in reversed(level)
            ]
            order = np.lexsort(ranks) if level else np.arange(1)
            levels[level] = Entries(entries.keys, {"id": entries.ids(level)}).take(order)
        return cls(levels)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def ids(self) -> Array:
        return np.concatenate([entries["id"] for entries in self.levels.values()])

    @cached_property
    def positions(self) -> dict[Level, Array]:
        ends = np.cumsum([len(entries) for entries in self.levels.values()])
        return dict(zip(self.levels, np.split(np.arange(len(self)), ends[:-1]), strict=True))

    @cached_property
    def parents(self) -> Array:
        """The position of each cohort's parent. Overall is its own."""
        ids = [entries.ids(level[:-1]) for level, entries in self.levels.items()]
        return find(self.ids, np.concatenate(ids))

    @cached_property
    def families(self) -> Array:
        """A number that the cohorts of one level under one parent share."""
        level = np.repeat(np.arange(len(self.levels)), [len(e) for e in self.levels.values()])
        return np.unique(level * len(self) + self.parents, return_inverse=True)[1]

    def holding(self, level: Level, dimension: str, value: str) -> Array:
        """Mark the level's cohorts that have a value in a dimension."""
        key = self.levels[level].keys[dimension]
        return pc.equal(key.values, value).to_numpy(zero_copy_only=False).take(key.codes)


def _ranks(key: Coded, bins: tuple[float, ...]) -> Array:
    """Bands in their own order; otherwise whole numbers by size, then text, then (missing)."""
    if bins:
        return pc.index_in(key.values, pa.array([*band_names(bins), MISSING])).to_numpy()[key.codes]
    digits = pc.if_else(pc.utf8_is_decimal(key.values), pc.utf8_length(key.values), None)
    by = pa.table({"missing": pc.equal(key.values, MISSING), "digits": digits, "text": key.values})
    order = pc.sort_indices(by, [(name, "ascending") for name in by.column_names]).to_numpy()
    return np.argsort(order)[key.codes]

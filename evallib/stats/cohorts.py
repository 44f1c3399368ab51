"""The cohorts that a run found, in the order that its tables list them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.stats.arrays import Array, find
from evallib.stats.categorical import Categorical
from evallib.stats.keys import MISSING, Keys, Level


@dataclass(frozen=True)
class Cohorts:
    """An array "per cohort" lists one level after another, so overall is at position 0."""

    levels: dict[Level, Keys]

    def __len__(self) -> int:
        return sum(map(len, self.levels.values()))

    @cached_property
    def ids(self) -> Array:
        return np.concatenate([keys.ids() for keys in self.levels.values()])

    @cached_property
    def positions(self) -> dict[Level, Array]:
        ends = np.cumsum([len(keys) for keys in self.levels.values()])
        return dict(zip(self.levels, np.split(np.arange(len(self)), ends[:-1]), strict=True))

    @cached_property
    def parents(self) -> Array:
        """The position of each cohort's parent. Overall is its own parent."""
        ids = [keys.only(level[:-1]).ids() for level, keys in self.levels.items()]
        return find(self.ids, np.concatenate(ids))

    @cached_property
    def sibling_groups(self) -> Array:
        """A number that siblings share: the cohorts of one level that have the same parent."""
        level = self.by_level(range(len(self.levels)))
        return np.unique(level * len(self) + self.parents, return_inverse=True)[1]

    def by_level(self, values: Sequence[float]) -> Array:
        """From one value per level to one per cohort."""
        return np.repeat(values, [len(keys) for keys in self.levels.values()])


def listing_order(keys: Keys, bands: Mapping[str, Sequence[str]]) -> Array:
    """The order of a level's cohorts. `bands` names each dimension's bands, if it has any."""
    ranks = [_ranks(keys[name], bands[name]) for name in reversed(keys.level)]
    return np.lexsort(ranks) if ranks else np.arange(1)


def _ranks(column: Categorical, bands: Sequence[str]) -> Array:
    """Bands keep their own order. Otherwise numbers go by size, so 5A is before 10A."""
    values = column.values
    if bands:
        return pc.index_in(values, pa.array([*bands, MISSING])).to_numpy()[column.codes]
    padded = pc.replace_substring_regex(values, "[0-9]+", "0" * 20 + r"\0")
    padded = pc.replace_substring_regex(padded, "0*([0-9]{20,})", r"\1")
    by = pa.table({"missing": pc.equal(values, MISSING), "padded": padded, "text": values})
    order = pc.sort_indices(by, [(name, "ascending") for name in by.column_names]).to_numpy()
    return np.argsort(order)[column.codes]

"""Slices: the rows that meet a few conditions on the searched columns."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.stats.arrays import Array, lookup
from evallib.stats.counts import NO, UNKNOWN, YES, Cells
from evallib.stats.keys import Keys
from evallib.stats.lists import listing
from evallib.stats.rates import Rate, Tally
from evallib.stats.records import Records

Kind = Literal["misses", "false_alarms"]
ERROR_RATES: dict[Kind, str] = {"misses": "fnr", "false_alarms": "fpr"}
"""The kinds of error that are searched for, each with the metric that is its rate."""
Place = tuple[int, int]
"""A classifier, as the position of its model and that of the class that it flags."""
_COMPARE = {"=": operator.eq, "<=": operator.le, ">": operator.gt}


@dataclass(frozen=True)
class Numbers(Records):
    """The value that each record has in some columns of numbers. A missing one is NaN."""

    columns: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def map(self, change: Callable[..., Array], *others: "Numbers") -> "Numbers":
        return Numbers({name: change(values) for name, values in self.columns.items()})

    @classmethod
    def concat(cls, parts: Sequence["Numbers"]) -> "Numbers":
        return cls({name: np.concatenate([x[name] for x in parts]) for name in parts[0].columns})


class OneOf(NamedTuple):
    """A category has one of some values. There are several only for neighbouring bands."""

    column: str
    values: tuple[str, ...]

    def holds(self, keys: Keys, _: Numbers) -> Array:
        column = keys[self.column]
        listed = pc.is_in(column.values, pa.array(self.values)).to_numpy(zero_copy_only=False)
        return lookup(listed, column.codes)


class Bound(NamedTuple):
    """A number is `=`, `<=` or `>` a value. Being equal to NaN stands for being missing."""

    column: str
    relation: str
    value: float

    def holds(self, _: Keys, numbers: Numbers) -> Array:
        return self.meets(numbers[self.column])

    def meets(self, own: Array) -> Array:
        return np.isnan(own) if np.isnan(self.value) else _COMPARE[self.relation](own, self.value)


class Has(NamedTuple):
    """A list holds a value."""

    column: str
    value: str

    def holds(self, keys: Keys, _: Numbers) -> Array:
        return listing(keys[self.column], self.value)


Condition = OneOf | Bound | Has
Slice = tuple[Condition, ...]


def members(conditions: Slice, keys: Keys, numbers: Numbers) -> Array:
    """Mark the records that meet every condition."""
    inside = np.ones(len(keys), dtype=bool)
    for condition in conditions:
        inside &= condition.holds(keys, numbers)
    return inside


@dataclass(frozen=True)
class Combinations(Records):
    """Sums of the rows that agree in their label and in every searched column."""

    id: Array
    """A hash of those values. Where there are too many combinations, the lowest are kept."""
    label: Array
    """A position among the classes. The methods take it as NO, YES or UNKNOWN."""
    keys: Keys
    numbers: Numbers
    called: Tally
    """With further axes for the models, and for the class that each gives: NO and YES, if two."""

    def inside(self, conditions: Slice) -> Array:
        return members(conditions, self.keys, self.numbers)

    def sides(self, classifier: Place) -> tuple[Tally, Tally]:
        """One classifier's flagged rows, and its unflagged ones."""
        model, position = classifier
        own = self.called.map(lambda x: x[:, model])
        rest = own.map(lambda x: np.delete(x, position, axis=1).sum(axis=1, dtype=float))
        return own.column(position), rest

    def errors(self, classifier: Place, kind: Kind) -> tuple["Combinations", Rate]:
        """The combinations in which a kind of error can happen, and its rate in each."""
        own = self.take(np.flatnonzero(self.label == (YES if kind == "misses" else NO)))
        flagged, unflagged = own.sides(classifier)
        return own, Rate.of(*((unflagged, flagged) if kind == "misses" else (flagged, unflagged)))

    def cells(self, classifier: Place, group: Array, groups: int = 0) -> Cells:
        """One classifier's cells in each group of combinations."""
        groups = max(groups, int(group.max(initial=-1)) + 1)
        place = group.astype(np.int64) * 3 + self.label
        sides = [side.sum_by(place, 3 * groups) for side in self.sides(classifier)]
        (fp, tn), (tp, fn), unlabelled = (
            [side.take(slice(label, None, 3)) for side in sides] for label in (NO, YES, UNKNOWN)
        )
        return Cells(tp, fp, fn, tn, *unlabelled)


@dataclass(frozen=True)
class WeakSpot:
    """A slice with more errors of one kind than a model's other weak spots account for."""

    kind: Kind
    conditions: Slice
    cells: Cells
    """A single record."""
    rise: float
    """Its error rate less that of the rows outside it which share its other weak spots."""
    q_value: float
    called: Array | None = None
    """For the misses of one of several classes, the share of them that is called each class."""


Bands = Mapping[str, list[str]]
"""For each dimension, the names of its bands in order. A dimension without bands has none."""

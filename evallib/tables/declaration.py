"""How a result table is declared. Its schema, its comments and its reference page follow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.rates import Estimate

TEXT, NUMBER, COUNT, FLAG, DATE = pa.string(), pa.float64(), pa.int64(), pa.bool_(), pa.date32()
ALL = "(all)"
"""What a dimension's column holds in a level that leaves the dimension out."""
Values = Mapping[str, Any]
"""Some rows of a table: for each column's name an array, an `Estimate`, one value, or None."""


class Need(Enum):
    """What a table is built from, besides the counts that every run has."""

    DETAILS = auto()  # curves, listed thresholds, calibration bands and score quantiles
    PARENTS = auto()  # each cohort's rows ranked within its parent
    PAIRS = auto()  # two models' scores side by side
    MASK = auto()  # which cohorts a wide audience may not see
    EVERY_TABLE = auto()  # all the tables that come before it


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    type: pa.DataType = NUMBER
    interval: bool = False
    """Whether `<name>_lo` and `<name>_hi` follow it."""

    @classmethod
    def of_metric(cls, name: str) -> "Column":
        return cls(name, CATALOGUE[name].question, interval=CATALOGUE[name].interval)

    @property
    def fields(self) -> list[pa.Field]:
        ends = {"_lo": "lower", "_hi": "upper"} if self.interval else {}
        comments = {
            x: f"The {end} end of the 95% interval of {self.name}." for x, end in ends.items()
        }
        comments = {"": self.meaning} | comments
        return [
            pa.field(self.name + x, self.type, True, {"comment": y}) for x, y in comments.items()
        ]


RUN_COLUMNS = [
    Column("evaluation", "The config's name.", TEXT),
    Column("as_of_date", "The date that the run is for.", DATE),
    Column("run_id", "The run that wrote the row.", TEXT),
]
MODEL = Column("model", "The model's name in the config.", TEXT)
LEVEL = Column("cohort_level", "The cohort's dimensions, as in school/class, or overall.", TEXT)
COHORT_COLUMNS = [
    LEVEL,
    Column("cohort_name", "The cohort's values, as in school=North, class=3B.", TEXT),
    Column("cohort_id", "A hash of the level and its values, the same in every run.", TEXT),
    Column("parent_cohort_id", "The cohort without its last dimension. NULL for overall.", TEXT),
]
COHORT = Column("cohort", "A position, written as COHORT_COLUMNS and the dimensions.", COUNT)
_DIMENSION = f"The cohort's value of this dimension, or {ALL} if its level has none."


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    summary: str
    row_per: str
    columns: Sequence[Column]
    """Those that follow RUN_COLUMNS."""
    build: Callable[..., Iterable[Values]]
    """Takes the run's `Evidence`; or with `detail`, such records and their model's threshold."""
    needs: Sequence["Need | Table"] = ()
    detail: Any = None
    """For a table with many rows per cohort: the kind of `Detail` that it is made from."""
    has_overall: bool = True
    """If not, the rows that `build` gives for overall are left out."""
    applies: Callable[[Any], object] = lambda _: True
    requires: str | None = None
    """Whether a run with some `Evidence` has the table, and what that takes, in words."""

    def schema(self, dimensions: Mapping[str, str]) -> pa.Schema:
        """The written columns. One that a held dimension has the name of is `result_<name>`."""
        described = [*COHORT_COLUMNS, *(Column(x, _DIMENSION, TEXT) for x in dimensions.values())]
        taken = {name.casefold() for name in dimensions.values()}
        fields = []
        for column in (*RUN_COLUMNS, *self.columns):
            if column is COHORT:
                fields += [field for x in described for field in x.fields]
            else:
                fields += [
                    x.with_name(f"result_{x.name}") if x.name in taken else x for x in column.fields
                ]
        return pa.schema(fields)

    def compact(self, values: Values) -> pa.Table:
        """Rows as they are kept in memory: with text as dictionaries, and cohorts as positions."""
        given = dict(values)
        for column in (x for x in self.columns if x.interval and f"{x.name}_lo" not in given):
            names, found = [field.name for field in column.fields], given[column.name]
            ends = (
                [None] * 3
                if found is None
                else [np.where(np.isnan(found.value), np.nan, x) for x in found]
            )
            given |= zip(names, ends, strict=True)
        types = {field.name: field.type for column in self.columns for field in column.fields}
        if unmatched := given.keys() ^ types.keys():
            raise KeyError(f"{self.name} is declared and built with other columns: {unmatched}")
        length = len(given[COHORT.name]) if COHORT.name in given else 1
        rows = pa.table(
            {name: _to_arrow(given[name], kind, length) for name, kind in types.items()}
        )
        return rows if self.has_overall else rows.slice(1)


def _to_arrow(given: Any, kind: pa.DataType, length: int) -> pa.Array | pa.ChunkedArray:
    """NaN becomes NULL, and a single value fills the column."""
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return given
    if isinstance(given, Estimate | np.ndarray):
        given = given.value if isinstance(given, Estimate) else given
        unknown = np.isnan(given)
        known = np.rint(np.nan_to_num(given)).astype(np.int64) if kind == COUNT else given
        return pa.array(known, kind, mask=unknown if unknown.any() else None)
    if kind == TEXT:
        return choose(np.full(length, -1 if given is None else 0), [given or ""])
    return pa.repeat(pa.scalar(given, kind), length)


def choose(codes: Array, texts: Sequence[str] | pa.Array) -> pa.DictionaryArray:
    """A column of texts by position, with NULL for a negative position."""
    positions = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(positions, pa.array(texts, TEXT))

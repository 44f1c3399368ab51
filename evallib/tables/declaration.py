"""How a result table is declared. Its schema, its comments and its reference page follow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import pyarrow as pa

from evallib.tables.columns import (
    COHORT,
    COHORT_COLUMNS,
    DIMENSION,
    LABEL_CLASS,
    MODEL,
    RUN_COLUMNS,
    Column,
)

Values = Mapping[str, Any]
"""Some rows of a table: for each column's name, what `Column.arrays` takes."""


class Need(Enum):
    """What a table is built from, besides the counts that every run has."""

    DETAILS = auto()  # curves, listed thresholds, calibration bands and score quantiles
    PARENTS = auto()  # each cohort's rows ranked within its parent
    PAIRS = auto()  # two models' scores side by side
    SPOTS = auto()  # the search for weak spots
    EVERY_TABLE = auto()  # all the tables that come before it


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    summary: str
    row_per: str
    columns: Sequence[Column]
    """Those that follow RUN_COLUMNS."""
    build: Callable[..., Iterable[Values]]
    """Takes the run's `Evidence`; or with `detail`, such records, a threshold and the classes."""
    needs: Sequence["Need | Table"] = ()
    detail: Any = None
    """For a table with many rows per cohort: the kind of `Detail` that it is made from."""
    has_overall: bool = True
    """If not, the rows that `build` gives for overall are left out."""
    applies: Callable[[Any], object] = lambda _: True
    requires: str | None = None
    """Whether a run with some `Evidence` has the table, and what that takes, in words."""
    lasting: bool = False
    """Whether its rows belong to their date rather than to a run, so that a rerun leaves them."""

    with_classes: bool = False
    """Whether only a run with `label.classes` has it."""

    @property
    def by_classifier(self) -> bool:
        return any(column is MODEL for column in self.columns)

    def written(self, classes: bool) -> list[Column]:
        """The columns after RUN_COLUMNS in a run with `label.classes`, or without."""
        every = (x for own in self.columns for x in ([own, LABEL_CLASS] if own is MODEL else [own]))
        return [column for column in every if classes or not column.with_classes]

    @property
    def meets_dimensions(self) -> bool:
        """Whether its columns stand beside those of dimensions, which must then be named apart."""
        return COHORT in self.columns

    def schema(self, dimensions: Mapping[str, str], classes: bool = False) -> pa.Schema:
        """The written columns. One that a held dimension has the name of is `result_<name>`."""
        described = [*COHORT_COLUMNS, *(replace(DIMENSION, name=x) for x in dimensions.values())]
        beside = dimensions.values() if self.meets_dimensions else ()
        taken, fields = {name.casefold() for name in beside}, []
        for column in (*RUN_COLUMNS, *self.written(classes)):
            own = [x.with_name(f"result_{x.name}") if x.name in taken else x for x in column.fields]
            fields += [x.fields[0] for x in described] if column is COHORT else own
        return pa.schema(fields)

    def compact(self, values: Values, classes: bool = False) -> pa.Table:
        """Rows as they are kept in memory: with text as dictionaries, and cohorts as positions."""
        if unmatched := values.keys() ^ {column.name for column in self.columns}:
            raise KeyError(f"{self.name} is declared and built with other columns: {unmatched}")
        length = len(values[COHORT.name]) if COHORT.name in values else 1
        columns = [column for column in self.columns if classes or not column.with_classes]
        arrays = [x for column in columns for x in column.arrays(values[column.name], length)]
        rows = pa.table(arrays, [field.name for column in columns for field in column.fields])
        return rows if self.has_overall else rows.slice(1)

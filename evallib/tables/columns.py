"""How a column is declared and filled, and the columns that several tables have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.rates import Estimate

TEXT, NUMBER, COUNT, FLAG, DATE = pa.string(), pa.float64(), pa.int64(), pa.bool_(), pa.date32()
MOMENT = pa.timestamp("us", "UTC")
ALL = "(all)"
"""What a dimension's column holds in a level that leaves the dimension out."""


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    type: pa.DataType = NUMBER
    interval: bool = False
    """Whether `<name>_lo` and `<name>_hi` follow it."""
    with_classes: bool = False
    """Whether only a run with `label.classes` has it."""

    @classmethod
    def of_metric(cls, name: str) -> "Column":
        return cls(name, CATALOGUE[name].question, interval=CATALOGUE[name].interval)

    @property
    def fields(self) -> list[pa.Field]:
        comments = {self.name: self.meaning}
        for suffix, end in [("lo", "lower"), ("hi", "upper")] if self.interval else []:
            comments[f"{self.name}_{suffix}"] = f"The {end} end of the 95% interval of {self.name}."
        return [pa.field(name, self.type, metadata={"comment": x}) for name, x in comments.items()]

    def arrays(self, given: Any, length: int) -> list[pa.Array | pa.ChunkedArray]:
        """An array for each of `fields`, from arrays, an `Estimate` or a value for every row."""
        if isinstance(given, Estimate):
            undefined = np.isnan(given.value)
            return [self._numbers(x, undefined) for x in given[: 3 if self.interval else 1]]
        parts = given if isinstance(given, list) else [given] * 3
        return [self._array(part, length) for part in parts[: 3 if self.interval else 1]]

    def _numbers(self, given: Array, undefined: Array | bool = False) -> pa.Array:
        unknown = np.isnan(given) | undefined  # NaN is written as NULL
        known = np.rint(np.nan_to_num(given)).astype(np.int64) if self.type == COUNT else given
        return pa.array(known, self.type, mask=unknown if unknown.any() else None)

    def _array(self, given: Any, length: int) -> pa.Array | pa.ChunkedArray:
        if isinstance(given, pa.Array | pa.ChunkedArray):
            return given
        if isinstance(given, np.ndarray):
            return self._numbers(given)
        if self.type == TEXT:
            return choose(np.full(length, -1 if given is None else 0), [given or ""])
        return pa.repeat(pa.scalar(given, self.type), length)


RUN_COLUMNS = [
    Column("evaluation", "The config's name.", TEXT),
    Column("as_of_date", "The date that the run is for.", DATE),
    Column("run_id", "The run that wrote the row.", TEXT),
]
MODEL = Column("model", "The model's name in the config.", TEXT)
LABEL_CLASS = Column(
    "label_class", "The class that is taken against the rest.", TEXT, with_classes=True
)
"""It follows MODEL, whose values in compact rows are the names of classifiers."""
WHOLE_MODEL = replace(MODEL)
"""The same column in a table whose rows are about all of a model's classes."""
CONFUSED_WITH = Column(
    "confused_with",
    "The class that more than half of the misses are called, if any.",
    TEXT,
    with_classes=True,
)
LEVEL = Column("cohort_level", "The cohort's dimensions, as in school/class, or overall.", TEXT)
COHORT_COLUMNS = [
    LEVEL,
    Column("cohort_name", "The cohort's values, as in school=North, class=3B.", TEXT),
    Column("cohort_id", "A hash of the level and its values, the same in every run.", TEXT),
    Column("parent_cohort_id", "The cohort without its last dimension. NULL for overall.", TEXT),
]
COHORT = Column("cohort", "A position, written as COHORT_COLUMNS and the dimensions.", COUNT)
DIMENSION = Column("", f"The cohort's value of this dimension, or {ALL} if it has none.", TEXT)
THRESHOLD = Column("threshold", "The score from which a row is flagged.")
N = Column(
    "n", "Rows with a score and, if the run has labels, a label; or their count weights.", COUNT
)
N_POSITIVE = Column("n_positive", "The part of n that is really positive.", COUNT)
CONFUSION_COLUMNS = [
    Column("tp", "Flagged and really positive."),
    Column("fp", "Flagged but really negative: a false alarm."),
    Column("fn", "Not flagged but really positive: a miss."),
    Column("tn", "Not flagged and really negative."),
]


def choose(codes: Array, texts: Sequence[str] | pa.Array) -> pa.DictionaryArray:
    """A column of texts by position, with NULL for a negative position."""
    positions = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(positions, pa.array(texts, TEXT))

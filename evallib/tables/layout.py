"""The columns that every cohort table starts with, and turning numpy into Arrow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.root import Level, level_name
from evallib.counting.entries import Entries
from evallib.stats.arrays import Array
from evallib.stats.rates import Estimate

ALL = "(all)"


@dataclass(frozen=True)
class Layout:
    evaluation: str
    as_of_date: date
    run_id: str
    dimensions: dict[str, str]
    """Each dimension's column."""

    def describe(self, level: Level, cohorts: Entries) -> pa.Table:
        """The columns that say which cohort each entry is."""
        count = len(cohorts)
        values = {name: cohorts.keys[name].text() for name in level}
        words = [word for name in level for word in (", ", f"{name}=", values[name])][1:]
        return pa.table(
            {
                "cohort_level": repeat(level_name(level), count),
                "cohort_name": pc.binary_join_element_wise(*words, "")
                if level
                else repeat("overall", count),
                "cohort_id": hexadecimal(cohorts.ids(level)),
                "parent_cohort_id": hexadecimal(cohorts.ids(level[:-1]))
                if level
                else repeat(None, count),
            }
            | {
                column: values[name] if name in values else repeat(ALL, count)
                for name, column in self.dimensions.items()
            }
        )

    def dress(self, bare: pa.Table, described: pa.Table) -> pa.Table:
        """Add the run's columns, and put each cohort's description in place of its position."""
        columns = {
            "evaluation": repeat(self.evaluation, len(bare)),
            "as_of_date": pa.repeat(pa.scalar(self.as_of_date), len(bare)),
            "run_id": repeat(self.run_id, len(bare)),
        }
        for name, column in zip(bare.column_names, bare.columns, strict=True):
            if name == "cohort":
                cohorts = described.take(column)
                columns |= zip(cohorts.column_names, cohorts.columns, strict=True)
            else:
                columns[name] = (
                    column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column
                )
        return pa.table(columns)


def bare_table(length: int, columns: Mapping[str, Any]) -> pa.Table:
    """An estimate becomes three columns, NaN becomes NULL, and one text fills a column."""
    arrays = {}
    for name, values in columns.items():
        if isinstance(values, Estimate):
            unknown = np.isnan(values.value)
            for suffix, part in zip(("", "_lo", "_hi"), values, strict=True):
                arrays[name + suffix] = _floats(part, unknown | np.isnan(part))
        elif isinstance(values, np.ndarray):
            arrays[name] = (
                _floats(values, np.isnan(values)) if values.dtype.kind == "f" else pa.array(values)
            )
        elif isinstance(values, str):
            arrays[name] = choose(np.zeros(length, dtype=np.int32), [values])
        else:
            arrays[name] = values
    return pa.table(arrays)


def _floats(values: Array, unknown: Array) -> pa.Array:
    return pa.array(values, mask=unknown if unknown.any() else None)


def choose(codes: Array, texts: Sequence[str] | pa.Array) -> pa.DictionaryArray:
    """Texts by position, with NULL for a negative one."""
    positions = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(positions, pa.array(texts, pa.string()))


def first_that_holds(reasons: Sequence[tuple[Array, str]]) -> pa.DictionaryArray:
    codes = np.select([holds for holds, _ in reasons], range(len(reasons)), -1)
    return choose(codes, [text for _, text in reasons])


def whole(values: Array) -> pa.Array:
    return pa.array(np.rint(np.nan_to_num(values)).astype(np.int64), mask=np.isnan(values))


def unknown(length: int) -> Array:
    return np.full(length, np.nan)


def repeat(text: str | None, length: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), length)


def hexadecimal(ids: Array) -> pa.Array:
    digits = pa.py_buffer(ids.astype(">u8").tobytes().hex().encode())
    return pa.Array.from_buffers(pa.binary(16), len(ids), [None, digits]).cast(pa.string())

"""One row for each entity, so that a pupil screened three times is not three pupils."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError, quoted
from evallib.inputs import ids, values
from evallib.inputs.cells import replaced
from evallib.inputs.columns import DATE, ORDER, SKIP, InputColumn, order_column
from evallib.inputs.dates import DATE_LIKE, Calendar
from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical, joint_codes, scramble
from evallib.stats.keys import MISSING


@dataclass(frozen=True)
class Repeats:
    entity: Sequence[InputColumn]
    calendar: Calendar

    def in_sorted(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Mark repeats in a partition sorted by entity, where an entity may span several tables."""
        held: list[pa.Table] = []
        for table in filter(len, tables):
            last = [pc.equal(table[x.alias], table[x.alias][-1]) for x in self.entity]
            same = np.all([x.fill_null(False).to_numpy() for x in last], axis=0)
            if cut := len(table) - int(same.sum()):
                yield from self.among(iter([*held, table.slice(0, cut)]))
                held = []
            held.append(table.slice(cut))
        yield from self.among(iter(held))

    def among(self, given: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Mark repeats to be skipped, in tables that together hold all rows of their entities."""
        tables = list(filter(len, given))
        if not tables:
            return
        keys = [
            Categorical.concat([ids.comparable(x[y.alias], y) for x in tables]) for y in self.entity
        ]
        skips = [x[SKIP] if SKIP in x.column_names else pa.nulls(len(x), "string") for x in tables]
        counted = np.concatenate([np.asarray(skip.is_null()) for skip in skips])
        for key in keys:  # rows without an id are not all one person
            counted &= ~key.equals(MISSING)
        entities, _ = joint_codes(keys, len(counted))
        rows = np.flatnonzero(counted)
        rows = rows[np.bincount(entities[rows])[entities[rows]] > 1]
        if not len(rows):
            yield from tables
            return
        for column, key in zip(self.entity, keys, strict=True):
            if rounded := ids.rounded_among(key.take(rows).trimmed().values.sort()):
                raise InputError(f"{column} repeats {rounded!r}, {ids.WHY_ROUNDED}")
        if self.calendar.source.repeats == "error":
            raise self._refusal([key.take(rows).text() for key in keys])
        dropped = np.zeros(len(counted), dtype=bool)
        dropped[self._losers(tables, rows, entities[rows])] = True
        ends = np.cumsum([len(table) for table in tables])
        for table, skip, own in zip(tables, skips, np.split(dropped, ends[:-1]), strict=True):
            yield replaced(table, SKIP, pc.if_else(own, "repeat", skip))

    def _losers(self, tables: list[pa.Table], rows: Array, entities: Array) -> Array:
        """The rows to drop. A tie is settled by a hash of the cells, which favours no outcome."""
        lot = np.zeros(len(rows), dtype=np.uint64)
        ends = np.cumsum([len(table) for table in tables])
        mine = zip(tables, np.split(rows, np.searchsorted(rows, ends[:-1])), ends, strict=True)
        tables = [table.take(own - end + len(table)) for table, own, end in mine if len(own)]
        for name in sorted(set(tables[0].column_names) - {DATE, ORDER, SKIP}):
            lot = scramble(lot + _text(tables, name).hashes())
        order = np.lexsort((lot, np.concatenate([self._merit(x) for x in tables]), entities))
        ranked = entities[order]
        return rows[order[:-1][ranked[:-1] == ranked[1:]]]

    def _merit(self, table: pa.Table) -> Array:
        """Highest for the row to keep, and lowest for a row that has no place in the order."""
        source = self.calendar.source
        column = order_column(source)
        cells = table[column.alias]
        dated = pa.types.is_temporal(cells.type)
        if values.is_text(cells.type):
            dated = pc.any(pc.match_substring_regex(values.filled(cells), DATE_LIKE)).as_py()
        if dated:
            ticks = self.calendar.instants(self.calendar.times(cells, column)).cast(pa.int64())
            numbers = ticks.cast(pa.float64(), safe=False).to_numpy()
        else:
            numbers = values.numbers(cells, str(column))
        return np.nan_to_num(numbers if source.repeats == "latest" else -numbers, nan=-np.inf)

    def _refusal(self, keys: list[pa.Array]) -> InputError:
        examples = pc.binary_join_element_wise(*keys, ", ").unique().sort()[:6].to_pylist()
        return InputError(
            f"input.entity: some values of {quoted(x.name for x in self.entity)} have several "
            f"rows, such as {quoted(examples)}. Set input.repeats to latest or first to evaluate "
            "one row of each, or to keep if the rows are independent."
        )


def _text(tables: list[pa.Table], name: str) -> Categorical:
    return Categorical.concat([values.cohort_values(table[name]) for table in tables])

"""One row for each entity, so that a pupil screened three times is not three pupils."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError, quoted
from evallib.inputs import ids, values
from evallib.inputs.cells import is_array, replaced
from evallib.inputs.chunks import together
from evallib.inputs.columns import DATE, MODEL_NAME, ORDER, SKIP, InputColumn, order_column
from evallib.inputs.dates import DATE_LIKE, Calendar
from evallib.inputs.lists import listed_values
from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical, joint_codes, scramble


def entity_ids(table: pa.Table, entity: Sequence[InputColumn]) -> pa.ChunkedArray:
    return ids.as_one([ids.comparable(table[column.alias], column) for column in entity])


def _skips(table: pa.Table) -> pa.Array | pa.ChunkedArray:
    return table[SKIP] if SKIP in table.column_names else pa.nulls(len(table), "string")


def not_skipped(tables: Sequence[pa.Table]) -> Array:
    return np.concatenate([np.asarray(_skips(table).is_null()) for table in tables])


@dataclass(frozen=True)
class Entities:
    """Whose each row of some tables is."""

    ids: Categorical
    counted: Array
    """Marks the rows that are not skipped and have an id: those without are not all one person."""

    @classmethod
    def of(cls, tables: Sequence[pa.Table], entity: Sequence[InputColumn]) -> "Entities":
        found = pa.chunked_array([x for table in tables for x in entity_ids(table, entity).chunks])
        return cls(Categorical.of(found), not_skipped(tables) & np.asarray(found.is_valid()))


@dataclass(frozen=True)
class Repeats:
    entity: Sequence[InputColumn]
    calendar: Calendar

    def among(self, given: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Mark repeats to be skipped, in tables that together hold all rows of their entities."""
        if not (tables := together(filter(len, given))):
            return
        people = Entities.of(tables, self.entity)
        keys, counted, skips = people.ids, people.counted, list(map(_skips, tables))
        models = [_text(tables, MODEL_NAME)] if self.calendar.source.model_column else []
        entities, _ = joint_codes([keys, *models], len(counted))
        rows = np.flatnonzero(counted)
        rows = rows[np.bincount(entities[rows])[entities[rows]] > 1]
        if not len(rows):
            yield from tables
            return
        repeated = keys.take(rows).trimmed().values
        for at, column in enumerate(self.entity):
            own = pc.list_element(pc.split_pattern(repeated, ids.BETWEEN), at)
            if rounded := ids.rounded_among(own.unique()):
                raise InputError(f"{column} repeats {rounded!r}, {ids.WHY_ROUNDED}")
        if self.calendar.source.repeats == "error":
            raise self._refusal(repeated)
        dropped = np.zeros(len(counted), dtype=bool)
        dropped[self._losers(tables, rows, entities[rows])] = True
        ends = np.cumsum([len(table) for table in tables])
        for table, skip, own in zip(tables, skips, np.split(dropped, ends[:-1]), strict=True):
            yield replaced(table, SKIP, pc.if_else(own, "repeat", skip))

    def _losers(self, tables: list[pa.Table], rows: Array, entities: Array) -> Array:
        """The rows to drop. A tie is settled by a hash of the cells, which favours no outcome."""
        lot = np.zeros(len(rows), dtype=np.uint64)
        # Arrow cannot always take from several chunks at once, if each has its own dictionary.
        tables = [pa.table(batch) for table in tables for batch in table.to_batches()]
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

    def _refusal(self, keys: pa.Array) -> InputError:
        return InputError(
            f"input.entity: some values of {quoted(x.name for x in self.entity)} have several "
            f"rows, such as {quoted(ids.shown(keys))}. Set input.repeats to latest or first to "
            "evaluate one row of each, or to keep if the rows are independent."
        )


def _text(tables: list[pa.Table], name: str) -> Categorical:
    columns = (table[name] for table in tables)
    return Categorical.concat(
        [
            listed_values(x, None, "cohorts") if is_array(x.type) else values.cohort_values(x)
            for x in columns
        ]
    )

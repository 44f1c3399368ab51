"""Settling how an input writes its numbers and dates, once, before any row is decoded.

A value then means the same whichever task or batch it falls in.
"""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from evallib.inputs.cells import replaced, undictionaried
from evallib.inputs.columns import InputColumn
from evallib.inputs.dates import Calendar, orders_shown
from evallib.inputs.decimals import MARK, mark_of, mark_shown, surest, with_points
from evallib.inputs.source import Source, Tables
from evallib.inputs.values import is_text


def settle_decimals(source: Source, columns: Sequence[InputColumn], given: str | None) -> Source:
    """Respell numbers by the config's mark, else by their own file's, else by the sample's."""
    names = [column for column in columns if column.role == "dimension" and not column.numeric]
    columns = [column for column in columns if column.numeric or column.role == "sql"]
    sampled = mark_shown(
        pc.unique(undictionaried(table[column.alias]))
        for table in source.sample
        for column in _in_text(table, columns)
        if not given and mark_of(table, column.alias) not in (".", ",")
    )

    def respelled(table: pa.Table) -> pa.Table:
        for column in _in_text(table, columns):
            cells, mark = table[column.alias], surest(given, mark_of(table, column.alias), sampled)
            if column.numeric:
                cells = with_points(undictionaried(cells), mark, str(column))
            field = pa.field(column.alias, cells.type, metadata={MARK: mark})
            table = table.set_column(table.column_names.index(column.alias), field, cells)
        for column in (x for x in names if mark_of(table, x.alias) is not None):
            mark = "," if surest(given, mark_of(table, column.alias)) == "," else "."
            table = replaced(table, column.alias, _without_point_zero(table[column.alias], mark))
        return table

    return source.each(respelled)


def _without_point_zero(cells: pa.ChunkedArray, mark: str) -> pa.DictionaryArray:
    """pandas writes 7 as 7.0 in any file where the column has an empty cell."""
    coded = pc.dictionary_encode(cells).combine_chunks()
    names = pc.replace_substring_regex(coded.dictionary, rf"^\s*(0|-?[1-9]\d*)[{mark}]0\s*$", r"\1")
    return pa.DictionaryArray.from_arrays(coded.indices, names)


def settle_dates(source: Source, columns: Sequence[InputColumn], calendar: Calendar) -> Calendar:
    """Find whether each column's 01/02/2026 has its day first: by the sample, or by all rows."""
    for column in (x for x in columns if x.role in ("date", "order", "sql")):
        if calendar.is_settled(column):
            continue
        look = partial(_orders_in, column)
        orders = look(iter(source.sample))
        if orders == {None}:
            orders = orders.union(*source.survey("Finding the order of day and month", look))
        calendar = calendar.settled(column, orders)
    return calendar


def _orders_in(column: InputColumn, tables: Tables) -> set[bool | None]:
    texts = (table[column.alias] for table in tables if _in_text(table, [column]))
    return {order for text in texts for order in orders_shown(undictionaried(text))}


def _in_text(table: pa.Table, columns: Sequence[InputColumn]) -> list[InputColumn]:
    """The columns that came as text. For SQL, a stored column of text is to stay text."""
    texts = [column for column in columns if is_text(table[column.alias].type)]
    return [x for x in texts if x.role != "sql" or mark_of(table, x.alias) is not None]

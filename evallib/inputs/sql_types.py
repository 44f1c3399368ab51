"""One type for each column, so that Spark's SQL sees text files as it would see Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError
from evallib.inputs import values
from evallib.inputs.cells import undictionaried
from evallib.inputs.columns import InputColumn
from evallib.inputs.dates import DATE_LIKE, INSTANT, WALL_CLOCK, Calendar, OpenOrder
from evallib.inputs.decimals import mark_of, with_points

Kinds = dict[str, pa.DataType]

_CODE = r"^[-+]?(0\d|\d{19,}$)"
"""Digits that would not survive as a number."""


def kinds_in(
    tables: Iterator[pa.Table], columns: Sequence[InputColumn], calendar: Calendar
) -> Kinds:
    """For each column's alias, the narrowest type of Spark's that fits it in all the tables."""
    each = ({x.alias: _for_spark(_typed(t, x, calendar).type) for x in columns} for t in tables)
    return widest(each)


def widest(found: Iterable[Kinds]) -> Kinds:
    return reduce(
        lambda a, b: {x: _wider(a.get(x, pa.null()), b.get(x, pa.null())) for x in a | b}, found, {}
    )


def conformed(
    table: pa.Table, column: InputColumn, kind: pa.DataType, calendar: Calendar
) -> pa.ChunkedArray:
    """A column in the type that `kinds_in` found for it."""
    cells = table[column.alias]
    if cells.null_count == len(cells):
        return pa.chunked_array([pa.nulls(len(cells), kind)])
    if kind == pa.string() and column.role == "sql" and mark_of(table, column.alias) is not None:
        text = pc.utf8_trim_whitespace(undictionaried(cells))
        return pc.if_else(pc.equal(text, ""), None, text)
    cells = _typed(table, column, calendar)
    if kind == INSTANT and not pa.types.is_null(cells.type):
        return calendar.instants(calendar.times(cells, column))
    if kind == pa.string() and pa.types.is_nested(cells.type):
        return pa.chunked_array([[x and str(x) for x in cells.to_pylist()]], pa.string())
    return cells.cast(kind, safe=False)


def _typed(table: pa.Table, column: InputColumn, calendar: Calendar) -> pa.ChunkedArray:
    cells = undictionaried(table[column.alias])
    if column.role == "sql" and (mark := mark_of(table, column.alias)) is not None:
        coded = pc.dictionary_encode(cells).combine_chunks()
        distinct = pa.chunked_array([coded.dictionary])
        return from_text(distinct, column, mark, calendar).take(coded.indices)
    return cells if cells.null_count < len(cells) else pa.chunked_array([pa.nulls(len(cells))])


def from_text(
    cells: pa.ChunkedArray, column: InputColumn, mark: str, calendar: Calendar
) -> pa.ChunkedArray:
    """Numbers, booleans or dates, if every cell that is filled in is one. `042` stays text."""
    text = values.filled(cells)
    if text.null_count == len(text):
        # `NA` is a name among names, and a gap among numbers: other rows will tell which.
        return pa.chunked_array([pa.nulls(len(text))])
    if _all(text, "(?i)^(true|false)$"):
        return pc.equal(pc.utf8_lower(text), "true")
    if _all(text, DATE_LIKE):
        try:
            times = calendar.times(text, column)
        except OpenOrder:
            raise
        except InputError:
            return cells
        midnight = not times.type.tz and not pc.any(pc.match_substring(text, ":")).as_py()
        return times.cast(pa.date32()) if midnight else times
    if pc.any(pc.match_substring_regex(text, _CODE)).as_py():
        return cells
    if _all(text, r"^-?\d+$"):
        return text.cast(pa.int64())
    if _all(text, r"^[-+−]?[\d.,]"):
        plain = with_points(text, mark, str(column))
        with suppress(InputError):
            return pa.chunked_array([pa.array(values.numbers(plain, ""), from_pandas=True)])
    return cells


def _all(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())


def _for_spark(kind: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has."""
    types = pa.types
    if types.is_timestamp(kind):
        return INSTANT if kind.tz else WALL_CLOCK
    if types.is_date(kind):
        return pa.date32()
    if types.is_unsigned_integer(kind):
        return pa.decimal128(20) if kind == pa.uint64() else pa.int64()
    if types.is_struct(kind):
        return pa.struct((field.name, _for_spark(field.type)) for field in kind)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.list_(_for_spark(kind.value_type))
    if kind == pa.float16():
        return pa.float32()
    same = (types.is_null, types.is_boolean, types.is_integer, types.is_floating, types.is_map)
    return kind if any(test(kind) for test in (*same, types.is_decimal128)) else pa.string()


def _wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    both = {one, other}
    if len(both) == 1 or pa.null() in both:
        return other if one == pa.null() else one
    if both <= {pa.date32(), WALL_CLOCK, INSTANT}:
        return INSTANT if INSTANT in both else WALL_CLOCK
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"x": kind}) for kind in both]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    return pa.string()

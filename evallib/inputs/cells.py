"""From a column of any Arrow type to one that the decoder reads: numbers, text or booleans."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError
from evallib.inputs.columns import InputColumn
from evallib.inputs.values import is_text, value_type

_VECTOR_FIELDS = ["type", "size", "indices", "values"]
"""How Spark ML stores a vector. Type 0 is sparse, and type 1 dense."""


def tidied(table: pa.Table, columns: Iterable[InputColumn], zone: ZoneInfo) -> pa.Table:
    for column in columns:
        table = replaced(table, column.alias, tidy(table[column.alias], column, zone))
    return table


def within(table: pa.Table, path: list[str]) -> pa.ChunkedArray:
    """A column, or a field nested in it. A field that these rows lack, as in JSON, is null."""
    cells = table[path[0]]
    for name in path[1:]:
        if not pa.types.is_struct(cells.type) or cells.type.get_field_index(name) < 0:
            return pa.chunked_array([pa.nulls(len(cells))])
        cells = pc.struct_field(cells, [cells.type.get_field_index(name)])
    return cells


def replaced(table: pa.Table, name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Table:
    if name not in table.column_names:
        return table.append_column(name, cells)
    return table.set_column(table.column_names.index(name), name, cells)


def tidy(cells: pa.ChunkedArray, column: InputColumn, zone: ZoneInfo) -> pa.ChunkedArray:
    """Make a column decodable. Times that will be compared stay times, and SQL gets it as is."""
    kind = value_type(cells.type)
    plain = kind in (pa.string(), pa.bool_(), pa.float32(), pa.float64())
    if column.role == "sql" or plain or pa.types.is_integer(kind):
        return cells
    if is_text(kind) and pa.types.is_dictionary(cells.type) and kind != pa.string_view():
        return cells
    cells = undictionaried(cells)
    if isinstance(kind, pa.BaseExtensionType) and pa.types.is_nested(kind.storage_type):
        return tidy(cells.cast(kind.storage_type), column, zone)
    if _is_list(kind) or (pa.types.is_struct(kind) and [f.name for f in kind] == _VECTOR_FIELDS):
        return tidy(pa.chunked_array([_element(cells.combine_chunks(), column)]), column, zone)
    if kind == pa.float16():
        return cells.cast(pa.float32())
    if pa.types.is_temporal(kind) and column.role in ("date", "order", "key"):
        return cells
    named = column.role in ("dimension", "entity") and not column.numeric
    if pa.types.is_nested(kind) or (pa.types.is_temporal(kind) and not named):
        inner = f", such as '{column.name}.{kind[0].name}'" if pa.types.is_struct(kind) else ""
        raise _unusable(column, kind, inner)
    if pa.types.is_timestamp(kind):
        return _time_names(cells, zone)
    try:
        # Decimals go by way of text as well: Arrow's cast to double is not the nearest double.
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if column.role not in ("entity", "key"):
            raise _unusable(column, kind) from None
        return pa.chunked_array([[_id_text(x) for x in cells.to_pylist()]], pa.string())


def undictionaried(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(cells.type):
        return cells
    kind = pa.string() if is_text(cells.type) else cells.type.value_type
    return pa.chunked_array([x.dictionary.cast(kind).take(x.indices) for x in cells.chunks], kind)


def _id_text(value: object) -> str | None:
    return value.hex() if isinstance(value, bytes) else None if value is None else str(value)


def _unusable(column: InputColumn, kind: pa.DataType, example: str = "") -> InputError:
    return InputError(
        f"{column} has the type {kind}, which cannot be a {column.role}. "
        f"Name a column of numbers or text{example}."
    )


def _is_list(kind: pa.DataType) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in tests)


def _time_names(times: pa.ChunkedArray, zone: ZoneInfo) -> pa.ChunkedArray:
    """Name cohorts by times. Midnight is named by its date, as pandas stores dates so."""
    coded = pc.dictionary_encode(times.combine_chunks())
    distinct = coded.dictionary
    if distinct.type.tz:
        distinct = pc.local_timestamp(distinct.cast(pa.timestamp(distinct.type.unit, zone.key)))
    text = distinct.cast(pa.timestamp("us"), safe=False).cast(pa.string())
    text = pc.replace_substring_regex(text, r"( 00:00:00)?\.000000$", "")
    return pa.chunked_array([pa.DictionaryArray.from_arrays(coded.indices, text)])


def _element(cells: pa.Array, column: InputColumn) -> pa.Array:
    """One element of each array or vector. Of two, the second is the positive class's."""
    vector = pa.types.is_struct(cells.type)
    lists = pc.struct_field(cells, "values") if vector else cells
    held = pc.list_value_length(lists).cast(pa.int64())
    sizes = pc.coalesce(pc.struct_field(cells, "size").cast(pa.int64()), held) if vector else held
    index = column.element
    for size in sorted(sizes.drop_null().unique().to_pylist()):
        if size != 2 if index is None else size <= index:
            name = column.name.rpartition("[")[0] if index is not None else column.name
            raise InputError(
                f"{column} holds arrays of length {size}. Say which element to take, counting "
                f"from 0, as in '{name}[{max(size - 1, 0)}]'."
            )
    index = 1 if index is None else index
    lengths = held.fill_null(0).to_numpy()
    positions, absent = np.cumsum(lengths) - lengths + index, lengths == 0
    elements = pc.list_flatten(lists)
    if vector:
        sparse = pc.equal(pc.struct_field(cells, "type"), 0).fill_null(False).to_numpy(False)
        indices = pc.list_flatten(pc.struct_field(cells, "indices").filter(sparse)).to_numpy()
        owners = np.repeat(np.arange(len(cells)), lengths)
        stored = np.flatnonzero(sparse[owners])[indices == index]
        positions[sparse] = len(elements)  # a zero, put at the end
        positions[owners[stored]] = stored
        elements, absent = pa.concat_arrays([elements, pa.array([0.0])]), absent & ~sparse
    return elements.take(pa.array(positions, mask=absent))

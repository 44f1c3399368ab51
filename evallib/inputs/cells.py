"""From a column of any Arrow type to one that the decoder reads: numbers, text or booleans."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError
from evallib.inputs.columns import InputColumn, matching
from evallib.inputs.values import is_text, value_type

_NOT_TEXT = "[\ufffd\x00-\x08]"
"""What shows in bytes, once decoded as UTF-8, that they were no text."""
_VECTOR_FIELDS = ["type", "size", "indices", "values"]
"""How Spark ML stores a vector. Type 0 is sparse, and type 1 dense."""


def tidied(table: pa.Table, columns: Iterable[InputColumn], zone: ZoneInfo) -> pa.Table:
    for column in columns:
        table = replaced(table, column.alias, tidy(table[column.alias], column, zone))
    return table


def within(table: pa.Table, path: list[str]) -> pa.ChunkedArray:
    """A column, or a field nested in it."""
    return reduce(_field, path[1:], table[path[0]])


def _field(cells: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """A field that these rows lack, as in JSON, is null."""
    names = [field.name for field in cells.type] if pa.types.is_struct(cells.type) else []
    if not (found := matching(name, names)):
        return pa.chunked_array([pa.nulls(len(cells))])
    return pc.struct_field(cells, [names.index(found[0])])


def replaced(table: pa.Table, name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Table:
    if name not in table.column_names:
        return table.append_column(name, cells)
    return table.set_column(table.column_names.index(name), name, cells)


def tidy(cells: pa.ChunkedArray, column: InputColumn, zone: ZoneInfo) -> pa.ChunkedArray:
    """Make a column decodable. What SQL reads, times, lists and scores by class stay so."""
    cells = _in_common_types(cells)
    if column.steps and is_array(cells.type):
        for step in column.steps:
            cells = element(cells, step, column) if isinstance(step, int) else _field(cells, step)
    kind = value_type(cells.type)
    plain = kind in (pa.string(), pa.bool_(), pa.float32(), pa.float64())
    if column.role == "sql" or plain or pa.types.is_integer(kind):
        return cells
    if is_text(kind) and pa.types.is_dictionary(cells.type) and kind != pa.string_view():
        return cells
    cells = undictionaried(cells)
    if kind == pa.float16():
        return cells.cast(pa.float32())
    if column.role == "score" and (
        is_array(kind) or (column.by_class and pa.types.is_nested(kind))
    ):
        return cells
    if column.role == "dimension" and not column.banded and _is_list_of_values(kind):
        lists = cells.combine_chunks().cast(pa.list_(kind.value_type))
        values = tidy(pa.chunked_array([lists.values]), column, zone)
        tidy_lists = lists.from_arrays(
            np.asarray(lists.offsets), undictionaried(values).combine_chunks(), mask=lists.is_null()
        )
        return pa.chunked_array([tidy_lists])
    if pa.types.is_temporal(kind) and column.role in ("date", "order", "key"):
        return cells
    if pa.types.is_decimal(kind) and column.role == "key":  # which `042` then matches as a number
        return cells
    named = column.role in ("dimension", "entity") and not column.numeric
    if pa.types.is_nested(kind) or (pa.types.is_temporal(kind) and not named):
        raise _unusable(column, kind)
    # Decimals go by way of text as well: Arrow's cast to double is not the nearest double.
    return _time_names(cells, zone) if pa.types.is_timestamp(kind) else cells.cast(pa.string())


def _in_common_types(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text for pandas' own types, UUIDs and other bytes, and plain types for other extensions."""
    kind = value_type(cells.type)
    if getattr(kind, "extension_name", "").startswith("pandas."):
        return pa.chunked_array([as_printed(cells.to_pandas())])
    if isinstance(kind, pa.BaseExtensionType):
        return _in_common_types(undictionaried(cells).cast(kind.storage_type))
    if kind not in (pa.binary(), pa.large_binary()) and not pa.types.is_fixed_size_binary(kind):
        return cells
    with suppress(pa.ArrowInvalid):
        if kind != pa.binary(16):
            return undictionaried(cells).cast(pa.string())
    coded = pc.dictionary_encode(undictionaried(cells)).combine_chunks()
    texts = pa.array(map(_bytes_as_text, coded.dictionary.to_pylist()), pa.string())
    return pa.chunked_array([texts.take(coded.indices)])


def as_printed(series: Any) -> pa.Array:
    """A pandas column as the text that pandas shows for it."""
    return pa.array(map(str, series.astype(object)), pa.string()).take(
        pa.array(np.arange(len(series)), mask=series.isna().to_numpy())
    )


def _bytes_as_text(value: bytes) -> str:
    if not re.search(_NOT_TEXT, text := value.decode(errors="replace")):
        return text
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()


def undictionaried(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(cells.type):
        return cells
    kind = pa.string() if is_text(cells.type) else cells.type.value_type
    return pa.chunked_array([x.dictionary.cast(kind).take(x.indices) for x in cells.chunks], kind)


def _unusable(column: InputColumn, kind: pa.DataType) -> InputError:
    inner = "[0]" if is_array(kind) else f".{kind[0].name}" if pa.types.is_struct(kind) else ""
    return InputError(
        f"{column} has the type {kind}, which cannot be a {column.role}. Name a column of numbers "
        f"or text{f', such as {column.name + inner!r}' if inner else ''}."
    )


def is_array(kind: pa.DataType) -> bool:
    """Whether it is a list of any kind, or a Spark ML vector."""
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    vector = pa.types.is_struct(kind) and [field.name for field in kind] == _VECTOR_FIELDS
    return vector or any(test(kind) for test in tests)


def _is_list_of_values(kind: pa.DataType) -> bool:
    return (
        is_array(kind) and hasattr(kind, "value_type") and not pa.types.is_nested(kind.value_type)
    )


def _time_names(times: pa.ChunkedArray, zone: ZoneInfo) -> pa.ChunkedArray:
    """Name cohorts by times. Midnight is named by its date, as pandas stores dates so."""
    coded = pc.dictionary_encode(times.combine_chunks())
    distinct = coded.dictionary
    if distinct.type.tz:
        distinct = pc.local_timestamp(distinct.cast(pa.timestamp(distinct.type.unit, zone.key)))
    text = distinct.cast(pa.timestamp("us"), safe=False).cast(pa.string())
    text = pc.replace_substring_regex(text, r"( 00:00:00)?\.000000$", "")
    return pa.chunked_array([pa.DictionaryArray.from_arrays(coded.indices, text)])


def element(
    arrays: pa.ChunkedArray, index: int, column: InputColumn, length: int | None = None
) -> pa.ChunkedArray:
    """One element of each array or vector, all of which may have to be of one `length`."""
    if not is_array(arrays.type):
        raise _unusable(column, arrays.type)
    cells, vector = arrays.combine_chunks(), pa.types.is_struct(arrays.type)
    lists = pc.struct_field(cells, "values") if vector else cells
    held = pc.list_value_length(lists).cast(pa.int64())
    sizes = pc.coalesce(pc.struct_field(cells, "size").cast(pa.int64()), held) if vector else held
    for size in sorted(sizes.drop_null().unique().to_pylist()):
        if size <= index or size != (length or size):
            raise InputError(
                f"{column} holds arrays of length {size}. Say which element to take, counting "
                f"from 0, as in '{column.name.partition('[')[0]}[{max(size - 1, 0)}]'."
            )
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
    return pa.chunked_array([elements.take(pa.array(positions, mask=absent))])

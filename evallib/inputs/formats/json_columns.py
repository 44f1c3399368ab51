"""From JSON objects to Arrow columns, and whether a schema names all the keys that are wanted."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.inputs.columns import folded

Record = dict[str, Any]


def keys_in(name: str) -> list[str]:
    return re.sub(r"\[\d+\]", "", name).split(".")


def _paths(fields: Iterable[pa.Field]) -> Iterator[list[str]]:
    """The keys that lead to each field, through any lists."""
    for field in fields:
        kind = field.type
        while pa.types.is_list(kind):
            kind = kind.value_type
        yield [field.name]
        yield from ([field.name, *x] for x in _paths(kind if pa.types.is_struct(kind) else ()))


def has_undeclared(text: bytes, declared: pa.Schema, wanted: Iterable[str]) -> bool:
    """Whether the text has a declared key in other letter case, or a nested key that is lacking."""
    paths = list(_paths(declared))
    keys, dotted = {path[-1] for path in paths}, {folded(".".join(path)) for path in paths}
    found = dotted | set(map(folded, keys))
    lacking = [parts[-1] for parts in map(keys_in, wanted) if folded(".".join(parts)) not in found]
    patterns = [f"(?i:{_literal(key)})" for key in lacking] + [
        f"{_literal(key[:at] + letter.swapcase())}(?i:{_literal(key[at + 1 :])})"
        for key in keys
        for at, letter in enumerate(key)
        if letter != letter.swapcase()
    ]
    pattern = rf'"(?:{"|".join(patterns)})"\s*:'
    return bool(pc.match_substring_regex(pa.scalar(text, pa.string()), pattern).as_py())


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(letter):x}}}" for letter in text)


def without_empty_columns(table: pa.Table) -> pa.Table:
    return table.drop_columns([x for x in table.column_names if table[x].null_count == len(table)])


def table_of(records: list[Record], keys: Iterable[str]) -> pa.Table:
    table = pa.table({"": pa.nulls(len(records))}).drop_columns("")
    for key in keys:
        table = table.append_column(key, _column([record.get(key) for record in records]))
    return table


def _column(cells: list[Any]) -> pa.Array:
    """Values of mixed types are read as text. Lists and objects stay what they are."""
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        if not {bool, float} <= kinds:
            return pa.array(cells)
    if list in kinds:
        lists = [x if isinstance(x, list) else [] if x is None else [x] for x in cells]
        ends = pa.array(accumulate(map(len, lists), initial=0), pa.int32())
        absent = pa.array([cell is None for cell in cells])
        return pa.ListArray.from_arrays(ends, _column(list(chain(*lists))), mask=absent)
    if dict in kinds:
        objects = [cell if isinstance(cell, dict) else {} for cell in cells]
        keys = list(dict.fromkeys(chain(*objects))) or [""]
        return pa.StructArray.from_arrays(
            [_column([x.get(y) for x in objects]) for y in keys], keys
        )
    texts = (x if x is None or isinstance(x, str) else json.dumps(x) for x in cells)
    return pa.array([text and mended(text) for text in texts], pa.string())


def mended(text: str) -> str:
    """Half a surrogate pair, as of a truncated emoji, becomes a question mark."""
    return text.encode(errors="replace").decode()

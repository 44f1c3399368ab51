"""JSON Lines, and a JSON array of objects. Any row may have keys that earlier ones lack."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from evallib.inputs.columns import InputColumn, find_path, folded
from evallib.inputs.files import File, Split
from evallib.inputs.formats import FileSet
from evallib.inputs.formats.text import TextFile, count_lines

_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_ROWS_SEEN = 200

Record = dict[str, Any]


class JsonFile(TextFile):
    ragged = True

    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        lines = [line.strip() for line in self.head.split("\n")[: -1 + self.short or None]]
        self.lined = all(line[0] + line[-1] == "{}" for line in lines[:_ROWS_SEEN] if line)
        self.lined &= self.head.lstrip().startswith("{")
        self._first_spelling: dict[str, str] = {}
        self._spelling: dict[str, str] = {}
        records = self._records(self.head, 0, 0, cut=not self.short)
        keys = dict.fromkeys(key for record in records for key in record)
        self.schema = _table(records[:_ROWS_SEEN], keys).schema

    def look_for(self, column: InputColumn) -> list[pa.Field]:
        key = _keys_in(column.name)[-1]
        spellings = {key.casefold(), json.dumps(key)[1:-1].casefold()}
        for text, lines in self._texts(0, self.file.size, self.file_set.tuning.batch_rows):
            lowered = text.decode().casefold()
            if any(f'{spelling}"' in lowered for spelling in spellings):
                table = self._table(text, self.names_for(column), 0, lines)
                if find_path(column, table.schema):
                    return [*table.schema, *self.fields]
        return self.fields

    def names_for(self, column: InputColumn) -> list[str]:
        return [column.name[: end.start()] for end in re.finditer(r"[.\[]|$", column.name)]

    def read(
        self, split: Split, names: list[str], repetitive: set[str], batch_rows: int
    ) -> Iterator[pa.Table]:
        if self.lined or split.start <= 0:
            start, end = self.span(split) if self.lined else (0, self.file.size)
            for text, lines in self._texts(start, end, batch_rows):
                yield self._table(text, names, start, lines)

    def _texts(self, start: int, end: int, batch_rows: int) -> Iterator[tuple[bytes, int]]:
        """Blocks of whole records, each with the number of lines before it."""
        blocks, held, lines = self.blocks(start, end, batch_rows), b"", 0
        for block in blocks if self.lined else ():
            whole, newline, held = (held + block).rpartition(b"\n")
            yield whole, lines
            lines += count_lines(whole + newline)
        yield held + b"".join(blocks), lines

    def _table(self, text: bytes, names: list[str], start: int, lines: int) -> pa.Table:
        """The keys that hold something. pyarrow is fast, but reads only those that it is told."""
        known = {x.name: x.type for x in self.schema if not pa.types.is_null(x.type)}
        # Declaring the types also keeps pyarrow from taking text for times and dropping offsets.
        declared = pa.schema((x, known.get(x, pa.string())) for x in self._spelled(names))
        with suppress(pa.ArrowInvalid):  # a key of another type than before, or broken JSON
            if self.lined and names and not _has_undeclared(text, declared, self.file_set.names):
                table = pyarrow.json.read_json(
                    pa.py_buffer(text),
                    pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                    pyarrow.json.ParseOptions(declared, unexpected_field_behavior="ignore"),
                )
                table.validate(full=True)
                return _without_empty_columns(table)
        records = self._records(text.decode(), start, lines)
        table = _without_empty_columns(_table(records, self._spelled(names)))
        self.schema = pa.schema({x.name: x.type for x in (*self.schema, *table.schema)})
        return table

    def _records(self, text: str, start: int, lines: int, cut: bool = False) -> list[Record]:
        """Parse slowly but leniently, in Python. With `cut`, the last record may be unfinished."""
        records: list[Record] = []
        decoder, at = json.JSONDecoder(object_hook=self._respelled), 0
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            try:
                record, end = decoder.raw_decode(text, at)
                if not isinstance(record, dict):
                    raise json.JSONDecodeError("Expecting an object", text, at)
            except (ValueError, RecursionError) as error:
                if cut:
                    break
                place = at if self.lined else getattr(error, "pos", at)
                why = getattr(error, "msg", "too long a number, or nested too deeply")
                raise self.fault(
                    start,
                    lines + text.count("\n", 0, place),
                    f"this is not JSON ({why}). Write each row as an object, on one line.",
                ) from None
            records.append(record)
            at = end
        return records

    def _respelled(self, record: Record) -> Record:
        """Keys match in any letter case, as columns do, unless one object has both spellings."""
        for key in () if record.keys() <= self._spelling.keys() else record:
            first = self._first_spelling.setdefault(folded(key), _mended(key))
            self._spelling.setdefault(key, _mended(key) if first in record else first)
        return {self._spelling[key]: value for key, value in record.items()}

    def _spelled(self, names: list[str]) -> Iterable[str]:
        """The file's own spellings of some names."""
        found = (self._spelling.get(x) or self._first_spelling.get(folded(x), x) for x in names)
        return dict.fromkeys(found)


def _keys_in(name: str) -> list[str]:
    return re.sub(r"\[\d+\]", "", name).split(".")


def _paths(fields: Iterable[pa.Field]) -> Iterator[list[str]]:
    """The keys that lead to each field, through any lists."""
    for field in fields:
        kind = field.type
        while pa.types.is_list(kind):
            kind = kind.value_type
        yield [field.name]
        yield from ([field.name, *x] for x in _paths(kind if pa.types.is_struct(kind) else ()))


def _has_undeclared(text: bytes, declared: pa.Schema, wanted: Iterable[str]) -> bool:
    """Whether the text has a declared key in other letter case, or a nested key that is lacking."""
    paths = list(_paths(declared))
    keys, dotted = {path[-1] for path in paths}, {folded(".".join(path)) for path in paths}
    found = dotted | set(map(folded, keys))
    lacking = [parts[-1] for parts in map(_keys_in, wanted) if folded(".".join(parts)) not in found]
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


def _without_empty_columns(table: pa.Table) -> pa.Table:
    return table.drop_columns([x for x in table.column_names if table[x].null_count == len(table)])


def _table(records: list[Record], keys: Iterable[str]) -> pa.Table:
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
    return pa.array([text and _mended(text) for text in texts], pa.string())


def _mended(text: str) -> str:
    """Half a surrogate pair, as of a truncated emoji, becomes a question mark."""
    return text.encode(errors="replace").decode()

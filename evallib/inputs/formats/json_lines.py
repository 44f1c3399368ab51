"""JSON Lines, and a JSON array of objects. Any row may have keys that earlier ones lack."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.json

from evallib.inputs.columns import InputColumn, find_path, folded
from evallib.inputs.files import File, Split
from evallib.inputs.formats import FileSet
from evallib.inputs.formats.json_columns import (
    Record,
    has_undeclared,
    keys_in,
    mended,
    table_of,
    without_empty_columns,
)
from evallib.inputs.formats.text import TextFile, count_lines

_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_ROWS_SEEN = 200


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
        self.schema = table_of(records[:_ROWS_SEEN], keys).schema

    def look_for(self, column: InputColumn) -> list[pa.Field]:
        key = keys_in(column.name)[-1]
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
            if self.lined and names and not has_undeclared(text, declared, self.file_set.names):
                table = pyarrow.json.read_json(
                    pa.py_buffer(text),
                    pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                    pyarrow.json.ParseOptions(declared, unexpected_field_behavior="ignore"),
                )
                table.validate(full=True)
                return without_empty_columns(table)
        records = self._records(text.decode(), start, lines)
        table = without_empty_columns(table_of(records, self._spelled(names)))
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
            first = self._first_spelling.setdefault(folded(key), mended(key))
            self._spelling.setdefault(key, mended(key) if first in record else first)
        return {self._spelling[key]: value for key, value in record.items()}

    def _spelled(self, names: list[str]) -> Iterable[str]:
        """The file's own spellings of some names."""
        found = (self._spelling.get(x) or self._first_spelling.get(folded(x), x) for x in names)
        return dict.fromkeys(found)

"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from evallib.inputs.columns import folded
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
        records = self._records(self.head, 0, 0, cut=not self.short)
        keys = dict.fromkeys(key for record in records for key in record)
        # Declaring the types keeps pyarrow from taking text for times and dropping their offsets.
        self.schema = _table(records[:_ROWS_SEEN], list(keys)).schema

    def read(
        self, split: Split, names: list[str], repetitive: set[str], batch_rows: int
    ) -> Iterator[pa.Table]:
        if not self.lined:
            if split.start <= 0:
                text = b"".join(self.blocks(0, self.file.size, batch_rows)).decode()
                yield _table(self._records(text, 0, 0), names)
            return
        start, end = self.span(split)
        held, lines = b"", 0
        for block in self.blocks(start, end, batch_rows):
            whole, newline, held = (held + block).rpartition(b"\n")
            yield self._lines(whole, names, start, lines)
            lines += count_lines(whole + newline)
        yield self._lines(held, names, start, lines)

    def _lines(self, text: bytes, names: list[str], start: int, lines: int) -> pa.Table:
        known = {x.name: x.type for x in self.schema if not pa.types.is_null(x.type)}
        spelled_once = len({folded(name) for name in self.schema.names}) == len(self.schema)
        options = pyarrow.json.ParseOptions(
            pa.schema((name, known.get(name, pa.string())) for name in names),
            unexpected_field_behavior="ignore",
        )
        with suppress(pa.ArrowInvalid):  # a key whose values differ in type, or broken JSON
            if names and spelled_once:
                reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
                return pyarrow.json.read_json(pa.py_buffer(text), reading, options)
        return _table(self._records(text.decode(), start, lines), names)

    def _records(self, text: str, start: int, lines: int, cut: bool = False) -> list[Record]:
        """Parse slowly but leniently, in Python. With `cut`, the last record may be unfinished."""
        records: list[Record] = []
        decoder, at = json.JSONDecoder(), 0
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            try:
                record, end = decoder.raw_decode(text, at)
                if not isinstance(record, dict):
                    raise json.JSONDecodeError("Expecting an object", text, at)
            except json.JSONDecodeError as error:
                if cut and records:
                    break
                raise self.fault(
                    start,
                    lines + text.count("\n", 0, at if self.lined else error.pos),
                    f"this is not JSON ({error.msg}). Write each row as an object, on one line.",
                ) from None
            records.append(record)
            at = end
        return records


def _table(records: list[Record], names: list[str]) -> pa.Table:
    """Keys match in any letter case, as columns do. A key of mixed types is read as text."""
    keys = dict.fromkeys(key for record in records for key in record)
    table = pa.table({"": pa.nulls(len(records))}).drop_columns("")
    for name in names:
        alike = [name, *(key for key in keys if key != name and folded(key) == folded(name))]
        cells = [next((record[key] for key in alike if key in record), None) for record in records]
        try:
            if len({type(cell) for cell in cells} & {bool, float}) > 1:
                raise TypeError
            column = pa.array(cells)
        except (pa.ArrowException, OverflowError, TypeError):
            texts = [x if x is None or isinstance(x, str) else json.dumps(x) for x in cells]
            column = pa.array(texts)
        table = table.append_column(name, column)
    return table

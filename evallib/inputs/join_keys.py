"""The key by which a row finds its label: one text, however each table stores its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError
from evallib.inputs import ids
from evallib.inputs.columns import InputColumn
from evallib.inputs.dates import WALL_CLOCK, Calendar
from evallib.inputs.decimals import OPEN, grouped_digits
from evallib.inputs.values import is_text, value_type

KEY = "key"
_Kind = Enum("_Kind", "TEXT NUMBER CLOCK INSTANT")
"""How a column is compared. A time on the clock has no zone."""


@dataclass(frozen=True)
class JoinKey:
    kinds: dict[InputColumn, _Kind]
    calendar: Calendar

    @classmethod
    def of(
        cls, columns: Sequence[InputColumn], samples: Sequence[Sequence[pa.Table]], days: Calendar
    ) -> "JoinKey":
        """Text is compared as text, unless the other table's sample holds numbers or dates."""
        kinds = {}
        for column in columns:
            both = {_kind_in(sample, column.alias) for sample in samples}
            timed = both & {_Kind.CLOCK, _Kind.INSTANT}
            if timed and _Kind.NUMBER in both:
                raise InputError(
                    f"{column} holds dates in one table and numbers in the other. "
                    "Give both one type."
                )
            mixed = _Kind.INSTANT if timed else _Kind.NUMBER
            kinds[column] = mixed if len(both) > 1 else both.pop()
        return cls(kinds, days)

    def added(self, table: pa.Table) -> pa.Table:
        """With the key in place of its parts."""
        key = ids.as_one([self._part(table[x.alias], x, kind) for x, kind in self.kinds.items()])
        return table.drop_columns([x.alias for x in self.kinds]).append_column(KEY, key)

    def loosely(self, keys: pa.ChunkedArray) -> pa.ChunkedArray:
        """Without the letter case and the leading zeros of any text."""
        if _Kind.TEXT not in self.kinds.values():
            return keys
        return pc.replace_substring_regex(pc.utf8_lower(keys), r"(^|\x00)0+(\d)", r"\1\2")

    def _part(self, cells: pa.ChunkedArray, column: InputColumn, kind: _Kind) -> pa.ChunkedArray:
        if kind in (_Kind.CLOCK, _Kind.INSTANT):
            times = self.calendar.times(cells, column)
            times = times if kind == _Kind.CLOCK else self.calendar.instants(times)
            return times.cast(WALL_CLOCK).cast(pa.string())  # far quicker without its zone
        if kind == _Kind.NUMBER and is_text(cells.type):
            cells = _without_thousands_marks(cells.cast(pa.string()), column)
        text = ids.comparable(cells, column)
        if pa.types.is_integer(cells.type):
            return text
        if rounded := ids.plainly_rounded(text):
            raise InputError(f"{column} holds {rounded}, {ids.WHY_ROUNDED}")
        if kind == _Kind.NUMBER:
            return pc.replace_substring_regex(text, r"^\+?0*(\d+)(\.0*)?$", r"\1")
        return text


def _without_thousands_marks(text: pa.ChunkedArray, column: InputColumn) -> pa.ChunkedArray:
    grouped = pc.match_substring_regex(text, rf"^\s*{grouped_digits(OPEN)}\s*$")
    if not len(marked := text.filter(grouped)):
        return text
    if len(unclear := marked.filter(pc.match_substring(marked, "."))):
        raise InputError(
            f"{column} holds {pc.min(unclear).as_py()!r}, which may or may not be over a thousand. "
            "Export the ids again as plain digits."
        )
    return pc.if_else(grouped, pc.replace_substring_regex(text, r"\D", ""), text)


def _kind_in(sample: Sequence[pa.Table], alias: str) -> _Kind:
    columns = [table[alias] for table in sample]
    filled = [cells for cells in columns if cells.null_count < len(cells)]
    types = [value_type(cells.type) for cells in filled or columns]
    if timed := [x for x in types if pa.types.is_timestamp(x) or pa.types.is_date(x)]:
        return _Kind.INSTANT if any(getattr(x, "tz", None) for x in timed) else _Kind.CLOCK
    return _Kind.TEXT if not types or any(map(is_text, types)) else _Kind.NUMBER

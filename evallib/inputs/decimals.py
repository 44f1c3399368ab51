"""Numbers written with a decimal comma or with thousands marks, respelled with a point alone."""

import json
from contextlib import suppress
from dataclasses import astuple, dataclass

import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError
from evallib.inputs.cells import undictionaried
from evallib.inputs.columns import Wanted
from evallib.inputs.values import is_text

_EITHER = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"
"""1.234 and 1,234 are each a little over one, or over a thousand."""
_GROUPING = r"\p{Zs}'’"


def _written_with(mark: str) -> str:
    marks = _GROUPING + ("." if mark == "," else ",")
    whole = rf"([1-9]\d{{0,2}}([{marks}]\d{{3}})+|\d*)"
    return rf"^\s*[-+−]?{whole}([{mark}]\d+)?([eE][-+]?\d+)?[\s\p{{Zs}}]*%?\s*$"


def marks_shown(text: pa.Array | pa.ChunkedArray) -> set[str]:
    """The decimal marks of the values that can be read in only one way."""
    point, comma = (pc.match_substring_regex(text, _written_with(mark)) for mark in ".,")
    only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, shown in only.items() if pc.any(shown).as_py()}


@dataclass(frozen=True)
class Decimals:
    """What is known of a file's decimal mark."""

    given: str | None = None
    likely: str | None = None
    """The mark of the file's first rows, for a column whose own values leave it open."""
    points_may_group: bool = False
    """True of files with semicolons, which come from places where 1.234 is over a thousand."""

    def to_bytes(self) -> bytes:
        return json.dumps(astuple(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Decimals":
        return cls(*json.loads(data))

    def applied(self, cells: pa.ChunkedArray, column: Wanted, origin: str) -> pa.ChunkedArray:
        if not (column.numeric and is_text(cells.type)):
            return cells
        return self.with_points(undictionaried(cells), f"{origin}: {column}")

    def with_points(self, text: pa.ChunkedArray, where: str) -> pa.ChunkedArray:
        """What is no number stays as it is: `where` or the window may yet drop its row."""
        mark = self.given or self.likely
        if mark == "." or not (mark or self.points_may_group):
            with suppress(pa.ArrowInvalid):
                return text.cast(pa.float64())
            if not pc.any(pc.match_substring_regex(text, rf",|\d[{_GROUPING}]\d")).as_py():
                return text
        if self.given != "." and not _holds(text, "."):
            with suppress(pa.ArrowInvalid):
                if mark == "," or not _holds(text, ","):
                    return pc.replace_substring(text, ",", ".").cast(pa.float64())
        shown = set() if self.given else marks_shown(text)
        mark = (shown.pop() if len(shown) == 1 else None) if shown else mark
        if mark is None and (shown or self.points_may_group):
            unclear = text.filter(pc.match_substring_regex(text, _EITHER))
            if len(unclear):
                raise InputError(
                    f"{where} holds {unclear[0].as_py()!r}, which may or may not be over a "
                    f'thousand. Say whether the decimal mark is "." or "," with input.decimal.'
                )
        if mark is None:
            return _respelled(_respelled(text, "."), ",") if shown else text
        return _respelled(text, mark)


def _holds(text: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _respelled(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    marks = _GROUPING + ("." if mark == "," else ",")
    plain = pc.replace_substring(pc.replace_substring_regex(text, f"[{marks}]", ""), ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _written_with(mark)), plain, text)

"""Numbers written with a decimal comma or with thousands marks, respelled with a point alone.

A *mark* says how an input writes its numbers. It is "." or "," where that is known. Otherwise it
is OPEN, or DOUBTFUL if there is reason to think that 1.234 might be over a thousand.
"""

from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError

OPEN, DOUBTFUL = "", "?"
MARK = b"decimal_mark"
"""The key of a field's metadata that holds the mark, for a column that was read as plain text."""
_GROUPING = r"\p{Zs}'’"


def mark_shown(texts: Iterable[pa.Array | pa.ChunkedArray]) -> str:
    """The mark of the values that can be read in only one way, such as 0,5 and 1,000.5."""
    shown = set()
    for text in texts:
        point, comma = (pc.match_substring_regex(text, _written_with(mark)) for mark in ".,")
        only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
        shown |= {mark for mark, found in only.items() if pc.any(found).as_py()}
    return DOUBTFUL if len(shown) > 1 else "".join(shown)


def mark_of(table: pa.Table, name: str) -> str | None:
    mark = (table.field(name).metadata or {}).get(MARK)
    return None if mark is None else mark.decode()


def surest(*marks: str | None) -> str:
    """The first of some marks that is known, or else the most doubtful."""
    return next((x for x in marks if x in (".", ",")), DOUBTFUL if DOUBTFUL in marks else OPEN)


def with_points(text: pa.ChunkedArray, mark: str, where: str) -> pa.ChunkedArray:
    """Doubles or respelled text. A cell that is no number stays, as its row may yet be dropped."""
    with suppress(pa.ArrowInvalid):  # the usual cases, which need no pattern
        if mark in (".", OPEN):
            return text.cast(pa.float64())
        if not _holds(text, r"\." if mark == "," else "[.,]"):
            return pc.replace_substring(text, ",", ".").cast(pa.float64())
    if mark in (".", OPEN) and not _holds(text, rf",|\d[{_GROUPING}]\d"):
        return text
    if mark in (".", ","):
        return _respelled(text, mark, otherwise=text)
    either = rf"^\s*[-+]?[1-9]\d{{0,2}}[{'.,' if mark == DOUBTFUL else ','}]\d{{3}}\s*$"
    if len(unclear := text.filter(pc.match_substring_regex(text, either))):
        raise InputError(
            f"{where} holds {unclear[0].as_py()!r}, which may or may not be over a thousand. "
            'Say whether the decimal mark is "." or "," with input.decimal.'
        )
    return _respelled(text, ".", otherwise=_respelled(text, ",", otherwise=text))


def _holds(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def grouped_digits(mark: str) -> str:
    """The pattern of a whole number with thousands marks."""
    return rf"[1-9]\d{{0,2}}({_thousands_marks(mark)}\d{{3}})+"


def _thousands_marks(mark: str) -> str:
    """A point and a comma may each be one, unless it is the decimal mark."""
    return f"[{_GROUPING}{'.,'.replace(mark, '')}]"


def _written_with(mark: str) -> str:
    whole = rf"({grouped_digits(mark)}|\d*)"
    return rf"^\s*[-+−]?{whole}([{mark}]\d+)?([eE][-+]?\d+)?[\s\p{{Zs}}]*%?\s*$"


def _respelled(text: pa.ChunkedArray, mark: str, otherwise: pa.ChunkedArray) -> pa.ChunkedArray:
    plain = pc.replace_substring_regex(text, _thousands_marks(mark), "")
    plain = pc.replace_substring(plain, ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _written_with(mark)), plain, otherwise)

"""Finding a delimited file's header: the row and separator that show the config's column names."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from evallib.inputs.columns import folded

_SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 100
_ROWS_SEEN = 300


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    length: int
    """The bytes of UTF-8 up to the end of the header."""
    rows: list[list[str]]
    """The first rows below it."""


def find_header(head: str, names: Sequence[str], separator: str | None) -> Header | None:
    """Where no row shows any of the names, the first full one that is as wide as those below."""
    wanted = {folded(name) for name in names}
    if head[:4].lower() == "sep=" and head[5:6] in ("\r", "\n"):  # Excel's own hint
        separator = separator or head[4]
    best: tuple[tuple[int, ...], str, int] | None = None
    lines = list(islice(io.StringIO(head, newline=""), MOST_TITLE_ROWS + _ROWS_SEEN))
    for mark in separator or _SEPARATORS:
        # Each line is split alone, so that a stray quote in a title cannot hide the header.
        rows = [next(_rows([line], mark), []) for line in lines[: MOST_TITLE_ROWS + 20]]
        filled = [(at, row) for at, row in enumerate(rows) if "".join(row).strip()]
        for place, (at, row) in enumerate(filled[:MOST_TITLE_ROWS]):
            below = [len(other) for _, other in filled[place + 1 : place + 6]]
            fits = len(row) > 1 and 2 * below.count(len(row)) >= len(below) > 0
            words = sum(any(map(str.isalpha, cell)) for cell in row)
            merit = (len(wanted & set(map(folded, row))), fits, fits * words, -at)
            if best is None or merit > best[0]:
                best = merit, mark, at
    if best is None:
        return None
    _, mark, at = best
    while at and lines[at].count('"') % 2 and lines[at - 1].count('"') % 2:
        at -= 1  # a heading that wraps
    remaining = iter(lines[at:])
    row = next(_rows(remaining, mark), [])
    below_lines = list(remaining)
    length = len("".join(lines[: len(lines) - len(below_lines)]).encode())
    return Header(mark, [name.strip() for name in row], length, list(_rows(below_lines, mark)))


def _rows(lines: Iterator[str] | list[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:  # the reader proper says what is wrong, and on which line
        return

"""Where the records of a delimited file end, which depends on what lies inside quotes."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.data import Escape

_QUOTED: dict[Escape, str] = {
    "quote": r'"[^"]*(?:""[^"]*)*"',
    "backslash": r'"(?:[^"\\]|\\[\x00-\xff]|"")*"',
}
_WRITTEN_BY_SPARK = re.compile(r"/part-\d{5}-[^/]*-c\d{3}[^/]*$")


@dataclass(frozen=True)
class Quoting:
    separator: str
    escape: Escape
    """What comes before a quote within a quoted cell."""

    @classmethod
    def of(cls, separator: str, path: str, head: bytes, whole: bool) -> "Quoting":
        """The usual way for such a file, unless its first rows can be read only in the other."""
        ways = [cls(separator, "quote"), cls(separator, "backslash")]
        if _WRITTEN_BY_SPARK.search(path) and not re.search(rb'\w""', head):
            ways.reverse()
        ended = [head + end for end in ([b"\n"] if whole else [b"\n", b' "\n'])]
        fitting = (way for way in ways if any(way.records_end(x) == len(x) for x in ended))
        return next(fitting, ways[0])

    @property
    def _mark(self) -> str:
        return f"\\x{ord(self.separator):02x}"

    def records_end(self, text: bytes) -> int:
        """How far text that begins with a record is made of whole, well-formed records."""
        if b'"' not in text:
            return max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        # A quote counts only at the start of a cell. One that spans lines must end its cell, or
        # two stray quotes would swallow the rows between them.
        ends = rf"{self._mark}\r\n"
        half_quoted = rf'"[^"\\\r\n]*"[^"{ends}][^{ends}]*'
        cell = rf' *(?:{_QUOTED[self.escape]} *|{half_quoted}|[^ "{ends}][^{ends}]*|)'
        records = rf"\A(?:(?:{cell}{self._mark})*{cell}[\r\n])*"
        rest = pc.replace_substring_regex(pa.array([text]), records, "", max_replacements=-1)
        return len(text) - rest[0].as_buffer().size

    def record_start(self, window: bytes, record_bytes: int) -> int | None:
        """A place where a record surely begins, in bytes from any part of a file.

        The first line break is inside quotes or outside them, so the window is read both ways. A
        reading is ruled out if it leaves more over than a record can hold.
        """
        if not (line := re.search(rb"[\r\n]", window)):
            return None
        readings = (before + window[line.end() :] for before in (b"", b'"\n'))
        left = {len(text) - self.records_end(text) for text in readings}
        possible = [size for size in left if size <= record_bytes]
        return len(window) - possible[0] if len(possible) == 1 else None

    def standard(self, records: bytes) -> bytes:
        """Whole records as pyarrow reads them: quotes doubled, and no space before one."""
        quoted = rf"(^|[{self._mark}\r\n]) *({_QUOTED[self.escape]})"
        if b' "' in records:
            records = pc.replace_substring_regex(pa.array([records]), quoted, r"\1\2")[0].as_py()
        if self.escape == "backslash" and b"\\" in records:
            return re.sub(quoted.encode(), _unescaped, records)
        return records


def _unescaped(cell: re.Match[bytes]) -> bytes:
    parts = cell[0].split(b"\\\\")
    return b"\\".join(part.replace(b'\\"', b'""') for part in parts)

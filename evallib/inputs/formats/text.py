"""What CSV and JSON Lines share: bytes to text, and a large file cut into splits at line ends."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager

import chardet
import pyarrow as pa

from evallib.errors import InputError
from evallib.inputs.files import File, Split
from evallib.inputs.formats import DataFile, FileSet, compression_of, open_stream, refuse_foreign

_COMPRESSION_RATIO = 5
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"),
)
"""Code pages that a few names can tell apart. The others of the Latin alphabet look like cp1252."""


class TextFile(DataFile):
    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        self.head_bytes = most = file_set.tuning.text_head_bytes
        with self._explained(), open_stream(file_set, file) as stream:
            start = stream.read(most)
        refuse_foreign(file, start)
        self.encoding = codecs.lookup(
            file_set.location.encoding
            or chardet.detect(start, max_bytes=most, include_encodings=_ENCODINGS)["encoding"]
            or "utf-8"
        ).name.replace("ascii", "utf-8")  # an ASCII head says nothing of the rows below it
        if not file_set.location.encoding and not self.encoding.startswith("utf"):
            self.guessed_encoding = self.encoding
        self.short = len(start) < most
        """Whether the head is the whole file."""
        with self._explained():
            head = codecs.getincrementaldecoder(self.encoding)().decode(start, self.short)
        self.head = head.removeprefix("\ufeff")
        size = file.size * (_COMPRESSION_RATIO if compression_of(file) else 1)
        lines = max(self.head.count("\n"), self.head.count("\r")) + 1
        self.rows = lines if self.short else lines * max(size, most) // most

    def record_start(self, following: bytes) -> int:
        """Where a record begins, in bytes that start at any point of the file."""
        return found.end() if (found := re.search(rb"\r?\n|\r", following)) else len(following)

    def span(self, split: Split) -> tuple[int, int]:
        """The bytes of the records in a split. Neighbouring splits agree on where they meet."""
        size, margin = self.file.size, self.head_bytes
        if compression_of(self.file) or self.encoding.startswith(("utf-16", "utf-32")):
            return (0, size) if split.start <= 0 else (size, size)

        def edge(offset: int) -> int:
            if not margin <= offset <= size - margin:  # keep header and footer whole
                return 0 if offset < min(margin, size) else size
            with (
                self._explained(),
                self.file_set.filesystem.open_input_file(self.file.path) as source,
            ):
                return offset + self.record_start(source.read_at(margin // 2, offset))

        return edge(split.start), edge(split.end)

    def blocks(self, start: int, end: int, batch_rows: int) -> Iterator[bytes]:
        """The text between two offsets, in UTF-8. A block may end anywhere in a line."""
        if start >= end:
            return
        decoder = codecs.getincrementaldecoder(self.encoding)()
        left = end - start if end < self.file.size else float("inf")
        files, path = self.file_set, self.file.path
        block_bytes = min(files.tuning.text_block_bytes, max(self.head_bytes, 64 * batch_rows))
        with self._explained():
            raw = files.filesystem.open_input_file(path) if start else open_stream(files, self.file)
        with self._explained(), raw:
            if start:
                raw.seek(start)
            mark = "" if start else "\ufeff"
            while block := raw.read(min(block_bytes, left)):
                left -= len(block)
                yield decoder.decode(block).removeprefix(mark).encode()
                mark = ""
            decoder.decode(b"", final=True)

    def fault(self, start: int, lines: int, what: str) -> InputError:
        """An error that names its line, which comes so many lines after the offset `start`."""
        before = sum(map(count_lines, self.blocks(0, start, self.file_set.tuning.batch_rows)))
        return InputError(f"{self.file.path}, line {before + lines + 1:,}: {what}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            at = getattr(error, "start", 0)
            near = getattr(error, "object", b"")[max(at - 20, 0) : at + 20]
            raise InputError(
                f"{self.file.path} is not all {self.encoding} text, as near {near!r}. Name its "
                f"encoding in {self.file_set.section}.encoding, such as utf-8, cp1252 or gbk."
            ) from None
        except (pa.ArrowException, OSError) as error:
            raise self.unreadable("text", error) from error


def count_lines(text: bytes) -> int:
    return text.count(b"\n") or text.count(b"\r")

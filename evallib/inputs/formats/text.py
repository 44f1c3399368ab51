"""What CSV and JSON Lines share: bytes to text, and a large file cut into splits at line ends."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

import chardet
import pyarrow as pa
from chardet import EncodingEra

from evallib.errors import InputError
from evallib.inputs.files import File, Split
from evallib.inputs.formats import DataFile, FileSet, compression_of, open_stream, refuse_foreign

_COMPRESSION_RATIO = 5


class TextFile(DataFile):
    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        self.head_bytes = most = file_set.tuning.text_head_bytes
        with self._explained(), self.open() as stream:
            start = stream.read(most)
            if start.count(b"\n") < 2:  # the first rows are long
                most += file_set.tuning.record_bytes
                start += stream.read(most - len(start))
        refuse_foreign(file, start)
        self.encoding = codecs.lookup(self.encoding_of(start)).name
        if not file_set.location.encoding and not self.encoding.startswith("utf"):
            self.guessed_encoding = self.encoding
        self.short = len(start) < most
        """Whether the head is the whole file."""
        with self._explained():
            head = codecs.getincrementaldecoder(self.encoding)().decode(start, self.short)
        self.head = head.removeprefix("\ufeff")
        size = file.size * (_COMPRESSION_RATIO if self.packed else 1)
        lines = max(self.head.count("\n"), self.head.count("\r")) + 1
        self.rows = lines if self.short else lines * max(size, most) // most

    def open(self) -> pa.NativeFile:
        return open_stream(self.file_set, self.file)

    @property
    def packed(self) -> bool:
        """Whether the text can be had only from its start."""
        return compression_of(self.file) is not None

    def encoding_of(self, start: bytes) -> str:
        if given := self.file_set.location.encoding:
            return given
        found = chardet.detect(start, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(start))
        # An ASCII head says nothing of the rows below it.
        return (found["encoding"] or "ascii").replace("ascii", "utf-8")

    def record_start(self, window: bytes) -> int | None:
        """A place where a record surely begins, in bytes from any part of the file."""
        return window.rfind(b"\n") + 1 or None

    def span(self, split: Split) -> tuple[int, int]:
        """The bytes of the records in a split. Neighbouring splits agree on where they meet."""
        size, step = self.file.size, 2 * self.file_set.tuning.record_bytes
        if self.packed or b'\n",'.decode(self.encoding, "ignore") != '\n",':
            return (0, size) if split.start <= 0 else (size, size)

        def edge(offset: int) -> int:
            """The first window to show a record's start decides. Header and footer stay whole."""
            for start in range(max(offset // step, 1) * step, size - 2 * step, step):
                with self._explained(), self._seekable() as source:
                    if found := self.record_start(source.read_at(step, start)):
                        return start + found
            return size

        return edge(split.start) if split.start > 0 else 0, edge(split.end)

    def blocks(self, start: int, end: int, batch_rows: int) -> Iterator[bytes]:
        """The text between two offsets, in UTF-8. A block may end anywhere in a line."""
        if start >= end:
            return
        decoder = codecs.getincrementaldecoder(self.encoding)()
        left = end - start if end < self.file.size else float("inf")
        most = min(self.file_set.tuning.text_block_bytes, max(self.head_bytes, 64 * batch_rows))
        with self._explained(), self._seekable() if start else self.open() as raw:
            if start:
                raw.seek(start)
            mark = "" if start else "\ufeff"
            while block := raw.read(min(most, left)):
                left -= len(block)
                yield decoder.decode(block).removeprefix(mark).encode()
                mark = ""
            decoder.decode(b"", final=True)

    def fault(self, start: int, lines: int, what: str) -> InputError:
        """An error that names its line, which comes so many lines after the offset `start`."""
        before = sum(map(count_lines, self.blocks(0, start, self.file_set.tuning.batch_rows)))
        return InputError(f"{self.file.path}, line {before + lines + 1:,}: {what}")

    def _seekable(self) -> pa.NativeFile:
        return self.file_set.filesystem.open_input_file(self.file.path)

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

"""One reader for each format of file. Each gives Arrow tables under the file's own names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module

import pyarrow as pa
from pyarrow import fs

from evallib.config import Location, Tuning
from evallib.errors import InputError
from evallib.inputs.columns import InputColumn, find_path, folded
from evallib.inputs.decimals import OPEN
from evallib.inputs.files import File, Split

# For each format: the endings of its files' names, and its reader's module and class.
_FORMATS = {
    "parquet": ("parquet|parq|pq", "parquet", "ParquetFile"),
    "orc": ("orc", "orc", "OrcFile"),
    "csv": ("csv|tsv|tab|psv", "delimited", "DelimitedFile"),
    "xlsx": ("xlsx|xlsm", "workbook", "WorkbookFile"),
    "json": ("json|jsonl|ndjson", "json_lines", "JsonFile"),
}
COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}
_FOREIGN = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"Obj\x01", b"ARROW1", b"\xfd7zXZ", b"SQLite")


@dataclass(frozen=True)
class FileSet:
    """Where files are, and what the config says of them."""

    filesystem: fs.FileSystem
    location: Location
    section: str
    """`input` or `label`."""
    tuning: Tuning
    names: Sequence[str] = ()
    """The columns that the config names, by which a header is recognised."""


class DataFile:
    """A file whose columns are known, and whose rows have not been read."""

    schema: pa.Schema
    rows: int
    """The number of rows, which for a text file is an estimate."""
    untyped = False
    """Whether every cell comes as text, whatever it holds."""
    guessed_encoding: str | None = None
    """A code page that was inferred. Unlike Unicode, it may be the wrong one."""
    ragged = False
    """Whether later rows may have columns that `schema` lacks."""

    def __init__(self, file_set: FileSet, file: File) -> None:
        self.file_set, self.file = file_set, file

    @property
    def fields(self) -> list[pa.Field]:
        """The stored columns and the folders' columns. As in Spark, a folder's value wins."""
        folders = {folded(name): pa.field(name, pa.string()) for name in self.file.partition}
        return [*(x for x in self.schema if folded(x.name) not in folders), *folders.values()]

    @property
    def decimal_mark(self) -> str:
        return OPEN

    def look_for(self, column: InputColumn) -> list[pa.Field]:
        """The file's fields, after whatever search it takes to know whether it has a column."""
        return self.fields

    def names_for(self, column: InputColumn) -> list[str]:
        """What to ask `read` for, to get a column."""
        return (find_path(column, self.schema) or [])[:1]

    def read(
        self, split: Split, names: list[str], repetitive: set[str], batch_rows: int
    ) -> Iterator[pa.Table]:
        """Some columns of a split. The `repetitive` ones are best read as dictionaries."""
        raise NotImplementedError

    def unreadable(self, kind: str, error: Exception) -> InputError:
        return InputError(
            f"{self.file.path} cannot be read as {kind} ({error}). "
            f"Remove the file if it does not belong, or set {self.file_set.section}.format."
        )


def open_file(kind: str, file_set: FileSet, file: File) -> DataFile:
    _, module, name = _FORMATS[kind]
    return getattr(import_module(f"{__name__}.{module}"), name)(file_set, file)


def format_by_name(path: str) -> str | None:
    for kind, (suffixes, _, _) in _FORMATS.items():
        if re.search(rf"\.({suffixes})(\.({'|'.join(COMPRESSIONS)}))?/?$", path.lower()):
            return kind
    return None


def format_of(file_set: FileSet, files: Sequence[File]) -> str:
    """The format that the config gives, or else the files' names, or else their first bytes."""
    named = next(filter(None, (format_by_name(file.path) for file in files)), None)
    if kind := file_set.location.format or named:
        return kind
    with open_stream(file_set, files[0]) as stream:
        start = stream.read(64)
    refuse_foreign(files[0], start)
    if start.startswith((b"PAR1", b"ORC")):
        return "parquet" if start.startswith(b"PAR1") else "orc"
    return "json" if re.match(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{", start) else "csv"


def refuse_foreign(file: File, start: bytes) -> None:
    if start.startswith(_FOREIGN):
        raise InputError(
            f"{file.path} is an archive, an old workbook or in another format that cannot be read. "
            "Save its rows as CSV, .xlsx, JSON Lines, Parquet or ORC."
        )


def compression_of(file: File) -> str | None:
    return COMPRESSIONS.get(file.path.rpartition(".")[2].lower())


def open_stream(file_set: FileSet, file: File) -> pa.NativeFile:
    return file_set.filesystem.open_input_stream(file.path, compression=compression_of(file))

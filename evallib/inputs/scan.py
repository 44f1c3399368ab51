"""Files read with pyarrow: on the driver when they are small, and otherwise by Spark's tasks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa

from evallib import spark as session
from evallib.inputs import feed
from evallib.inputs.cells import tidy, within
from evallib.inputs.columns import Wanted, find_path, folded, not_found
from evallib.inputs.dates import Calendar
from evallib.inputs.files import File, Share, divide, share_reader
from evallib.inputs.formats import Opened, Place, open_file
from evallib.inputs.formats.parquet import ParquetFile
from evallib.progress import log

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

UNTYPED = b"untyped"
"""Marks the field of a column for SQL whose type is still to be found. Holds its decimal mark."""
FOOTERS_ON_DRIVER = 2000
_BATCH_ROWS = 1 << 20
_SAMPLED_FILES = 4
_DRIVER_FILES = 64
_DRIVER_TEXT_BYTES = 128 << 20


@dataclass(frozen=True)
class Scan:
    """Reads any share of any file as tables of tidy columns, under their aliases."""

    place: Place
    format: str
    columns: Sequence[Wanted]
    calendar: Calendar

    def open(self, file: File) -> Opened:
        opened = open_file(self.format, self.place, file)
        if isinstance(opened, ParquetFile) and self.dated:
            path = find_path(self.dated, fields_of(opened))
            if path and path[0] not in file.partition:
                opened.prune(".".join(path), self.calendar.rules_out)
        return opened

    def open_all(self, files: Sequence[File]) -> list[Opened]:
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(self.open, files))

    @property
    def dated(self) -> Wanted | None:
        """The column that can rule out folders and row groups."""
        found = (column for column in self.columns if column.role == "date")
        return next(found, None) if self.calendar.window else None

    def in_window(self, files: list[File]) -> list[File]:
        """Without the files whose folders date them outside the window."""
        if not self.dated:
            return files
        name = folded(self.dated.name)
        days = [next((v for k, v in f.partition.items() if folded(k) == name), None) for f in files]
        times = self.calendar.times(pa.chunked_array([days], pa.string()), self.calendar.column)
        kept = self.calendar.keeps(times).to_pylist()
        return [file for file, keep in zip(files, kept, strict=True) if keep]

    def checked(self, files: list[File], words: set[str]) -> "Scan":
        """Require each column of some file, and add those that the words of SQL may name."""
        sampled = self.open_all(spread(files))
        for encoding in {x.guessed_encoding for x in sampled} - {None}:
            advice = f"If names look wrong, set {self.place.section}.encoding."
            log.warning("Reading %s as %s. %s", self.place.location.path, encoding, advice)
        fields = [field for opened in sampled for field in fields_of(opened)]
        for column in self.columns:
            if not any(find_path(column, [field]) for field in fields):
                others = self.open_all(spread(files, FOOTERS_ON_DRIVER // 10))
                fields += [field for opened in others for field in fields_of(opened)]
            if not any(find_path(column, [field]) for field in fields):
                raise not_found(column, fields, self.place.location.path or "the input")
        return replace(self, columns=[*self.columns, *sql_columns(fields, words)])

    def read(self, share: Share, batch_rows: int = _BATCH_ROWS) -> Iterator[pa.Table]:
        opened, folders = self.open(share.file), share.file.partition
        fields, paths = fields_of(opened), {}
        for column in self.columns:
            path = find_path(column, fields)
            if not path and opened.untyped and column.role != "sql":
                raise not_found(column, fields, share.file.path)
            paths[column] = path or ([column.name] if opened.ragged else [])
        stored = {column: path[0] for column, path in paths.items() if path}
        stored = {column: name for column, name in stored.items() if name not in folders}
        varied = {name for column, name in stored.items() if not column.repetitive}
        names = list(dict.fromkeys(stored.values()))
        for table in opened.read(share, names, set(names) - varied, batch_rows):
            if not len(table):
                continue
            schema, arrays = [], []
            for column, path in paths.items():
                if column in stored:
                    cells = tidy(within(table, path), column, self.calendar.source.timezone)
                    cells = opened.decimals.applied(cells, column, share.file.path)
                else:  # a folder's value, or nulls where an older file lacks the column
                    value = pa.scalar(folders.get(path[0]) if path else None, pa.string())
                    cells = pa.repeat(value, len(table))
                untyped = column.role == "sql" and (opened.untyped or column not in stored)
                marks = {UNTYPED: opened.decimals.to_bytes()} if untyped else None
                schema.append(pa.field(column.alias, cells.type, metadata=marks))
                arrays.append(cells)
            yield pa.table(arrays, schema=pa.schema(schema))

    def feed(self, spark: "SparkSession", files: list[File], peek: bool) -> feed.Feed:
        """With `peek`, the first rows of a few files stand for the input."""
        columnar = self.format in ("parquet", "orc")
        pruning = self.format == "parquet" and self.dated and len(files) <= FOOTERS_ON_DRIVER
        opened = self.open_all(files if pruning or len(files) <= _DRIVER_FILES else spread(files))
        if pruning:
            opened = [x for x in opened if x.rows]
            files = [x.file for x in opened]
        size = sum(file.size for file in files)
        rows = sum(x.rows for x in opened) * size // max(sum(x.file.size for x in opened), 1)
        small = rows <= feed.DRIVER_ROWS and (columnar or size <= _DRIVER_TEXT_BYTES)
        if not files or (
            small and len(files) <= _DRIVER_FILES * (8 if pruning else 1) and not peek
        ):
            return feed.in_hand([x for f in files for x in self.read(Share.whole(f))])
        sampled = spread(files)
        each = max(feed.SAMPLE_ROWS // len(sampled), 1)
        heads = (next(self.read(Share.whole(file), each), None) for file in sampled)
        sample = [head.slice(0, each) for head in heads if head is not None]
        if peek:
            return feed.in_hand(sample)
        tasks = divide(files, session.cores(spark))
        return feed.Feed(
            lambda: spark.range(0, len(tasks), 1, len(tasks)),
            share_reader(tasks, self.read),
            sample,
            complete=False,
            rows=rows,
        )


def fields_of(opened: Opened) -> list[pa.Field]:
    """A folder's value takes the place of a stored column of the same name, as in Spark."""
    folders = {folded(name): pa.field(name, pa.string()) for name in opened.file.partition}
    return [*(x for x in opened.schema if folded(x.name) not in folders), *folders.values()]


def sql_columns(fields: Sequence[pa.Field], words: set[str]) -> list[Wanted]:
    names = {folded(field.name): field.name for field in fields if folded(field.name) in words}
    return [Wanted(f"sql_{at}", "sql", "SQL", name) for at, name in enumerate(names.values())]


def spread(files: list[File], most: int = _SAMPLED_FILES) -> list[File]:
    """A few files, the first and the last among them."""
    count = min(len(files), most)
    return [files[at * (len(files) - 1) // max(count - 1, 1)] for at in range(count)]

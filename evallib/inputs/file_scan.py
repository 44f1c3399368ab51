"""Files read with pyarrow: at once when they are small, and otherwise by tasks."""

from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from evallib.engine.progress import log
from evallib.engine.session import SparkSession, cores
from evallib.engine.threads import run_tasks, threads
from evallib.inputs.cells import tidy, within
from evallib.inputs.classes import index_columns
from evallib.inputs.columns import InputColumn, find_path, folded, not_found, sql_columns
from evallib.inputs.dates import Calendar, orders_shown
from evallib.inputs.decimals import MARK
from evallib.inputs.files import File, Split, divide
from evallib.inputs.formats import DataFile, FileSet, open_file
from evallib.inputs.formats.parquet import ParquetFile
from evallib.inputs.source import Source, Tables
from evallib.inputs.totals import TOTAL

Choose = Callable[[int], tuple[SparkSession | None, str]]
"""From an estimate of the rows to the session that is to read them, if any, and why."""


@dataclass(frozen=True)
class FileScan:
    """Reads any split of its files as tables of tidy columns, under their aliases."""

    file_set: FileSet
    format: str
    files: Sequence[File]
    columns: Sequence[InputColumn]
    calendar: Calendar

    def open(self, file: File) -> DataFile:
        opened = open_file(self.format, self.file_set, file)
        if isinstance(opened, ParquetFile) and self.calendar.window and (dated := self._dated):
            path = find_path(dated, opened.fields)
            if path and path[0] not in file.partition:
                opened.prune(".".join(path), self.calendar.rules_out)
        return opened

    def open_some(self, most: int = 4) -> list[DataFile]:
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(self.open, self._spread(most)))

    def _spread(self, most: int) -> list[File]:
        """Up to so many files, evenly spread from the first to the last."""
        count, last = min(len(self.files), most), len(self.files) - 1
        return [self.files[at * last // max(count - 1, 1)] for at in range(count)]

    @property
    def _dated(self) -> InputColumn | None:
        return next((column for column in self.columns if column.role == "date"), None)

    def in_window(self) -> "FileScan":
        """Leave out the files whose folders date them outside the window."""
        if not (column := self._dated):
            return self
        folders = ({folded(k): value for k, value in x.partition.items()} for x in self.files)
        days = pa.chunked_array([[x.get(folded(column.name)) for x in folders]], pa.string())
        calendar = self.calendar.settled(column, orders_shown(days))
        kept = calendar.keeps(calendar.times(days, column)).to_pylist()
        files = [file for file, keep in zip(self.files, kept, strict=True) if keep]
        return replace(self, files=files, calendar=calendar)

    def found_columns(self, sql_words: Set[str]) -> list[InputColumn]:
        """The scan's columns, each of which some file must have, and those that SQL may name."""
        sampled, path = self.open_some(), self.file_set.location.path
        for encoding in {x.guessed_encoding for x in sampled} - {None}:
            advice = f"If names look wrong, set {self.file_set.section}.encoding."
            log.warning("Reading %s as %s. %s", path, encoding, advice)
        fields = [field for opened in sampled for field in opened.fields]
        # Any row of JSON may bring a new key. Other files are much like their neighbours.
        most = len(self.files) if sampled[0].ragged else self.file_set.tuning.driver_footers // 10
        for column in self.columns:
            others = map(self.open, reversed(self._spread(most)))
            while not any(find_path(column, [field]) for field in fields):
                if (other := next(others, None)) is None:
                    raise not_found(column, fields, path or "the input")
                fields += other.look_for(column)
        doubted = self.file_set.section == "input" and self.calendar.source.doubts_totals
        totals = [TOTAL] if sampled[0].untyped and doubted else []
        further = sql_columns(fields, sql_words, sampled[0].ragged)
        return [*self.columns, *further, *index_columns(fields, self.columns), *totals]

    def read(self, split: Split, batch_rows: int) -> Tables:
        opened, folders = self.open(split.file), split.file.partition
        of_folders = [pa.field(name, pa.string()) for name in folders]
        in_folders = {x: path[0] for x in self.columns if (path := find_path(x, of_folders))}
        stored = {x: opened.names_for(x) for x in self.columns if x not in in_folders}
        names = list(dict.fromkeys(name for own in stored.values() for name in own))
        varied = {name for column, own in stored.items() if not column.repetitive for name in own}
        for table in filter(len, opened.read(split, names, set(names) - varied, batch_rows)):
            schema, arrays = [], []
            for column in self.columns:
                if column in stored and (path := find_path(column, table.schema)):
                    cells = tidy(within(table, path), column, self.calendar.source.timezone)
                    is_plain_text = opened.untyped
                else:  # a folder's value, or nulls where these rows lack the column
                    value = folders[in_folders[column]] if column in in_folders else None
                    is_plain_text = not isinstance(value, pa.Scalar)
                    cells = pa.repeat(
                        pa.scalar(value, pa.string()) if is_plain_text else value, len(table)
                    )
                marks = {MARK: opened.decimal_mark} if is_plain_text else None
                schema.append(pa.field(column.alias, cells.type, metadata=marks))
                arrays.append(cells)
            yield pa.table(arrays, schema=pa.schema(schema))

    def source(self, choose: Choose, peek: bool) -> Source:
        """With `peek`, the first rows of a few files stand for the whole input."""
        tuning, files = self.file_set.tuning, self.files
        dated = self.format == "parquet" and self.calendar.window and self._dated
        pruning = dated and len(files) <= tuning.driver_footers
        opened = self.open_some(len(files) if pruning or len(files) <= tuning.driver_files else 4)
        if pruning:
            opened = [x for x in opened if x.rows]
            files = [x.file for x in opened]
        size = sum(file.size for file in files)
        rows = sum(x.rows for x in opened) * size // max(sum(x.file.size for x in opened), 1)
        most_files = tuning.driver_files * (8 if pruning else 1)  # their footers are read already
        small = rows <= tuning.driver_rows and len(files) <= most_files
        small &= self.format in ("parquet", "orc") or size <= tuning.driver_text_bytes
        spark, why = choose(0 if peek else rows)
        if not files or (small and not peek):
            each = run_tasks(lambda x: list(self.read(Split.whole(x), tuning.batch_rows)), files)
            return Source.on_driver([table for tables in each for table in tables], spark, why)

        sampled = replace(self, files=files)._spread(4)
        few = max(tuning.sample_rows // len(sampled), 1)
        heads = (next(self.read(Split.whole(file), few), None) for file in sampled)
        sample = [head.slice(0, few) for head in heads if head is not None]
        if peek:
            return Source.on_driver(sample, spark, why)
        tasks, scan = (
            divide(files, cores(spark) if spark else threads(), tuning.split_bytes),
            replace(self, files=()),
        )

        def read(batches: Iterator[pa.RecordBatch]) -> Tables:
            for task in (task for batch in batches for task in batch.column(0).to_pylist()):
                yield from (x for split in tasks[task] for x in scan.read(split, tuning.batch_rows))

        def partitions() -> Any:
            if spark:
                return spark.range(0, len(tasks), 1, len(tasks))
            return [[pa.record_batch({"id": [at]})] for at in range(len(tasks))]

        return Source(partitions, read, sample, False, rows, spark=spark, why_there=why)

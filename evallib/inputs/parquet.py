"""Parquet read by each task with pyarrow, which spares the slow handover of text from the JVM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from evallib import spark as session
from evallib.errors import InputError
from evallib.inputs import feed
from evallib.inputs.columns import Wanted, matching
from evallib.inputs.files import File, Share, divide, fingerprint, share_reader
from evallib.inputs.values import is_text

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_BATCH_ROWS = 1 << 20
_SAMPLED_FILES = 4


@dataclass(frozen=True)
class ParquetReader:
    filesystem: fs.FileSystem
    wanted: dict[str, Wanted]

    def footer(self, file: File) -> pq.FileMetaData:
        try:
            return pq.read_metadata(file.path, filesystem=self.filesystem)
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(
                f"{file.path} cannot be read as Parquet ({error}). "
                "Remove the file if it does not belong, or set input.format."
            ) from error

    def reads_plainly(self, file: File) -> bool:
        """Whether every wanted column is there, in a type that needs nothing from Spark."""
        schema = self.footer(file).schema.to_arrow_schema()
        kinds = dict(zip(schema.names, schema.types, strict=True))
        kinds |= dict.fromkeys(file.partition, pa.string())
        found = [(matching(column.name, list(kinds)), column) for column in self.wanted.values()]
        return all(
            len(names) == 1 and _is_plain(kinds[names[0]], column) for names, column in found
        )

    def read(self, share: Share, batch_rows: int = _BATCH_ROWS) -> Iterator[pa.Table]:
        file, footer = share.file, self.footer(share.file)
        stored = [n for n in footer.schema.to_arrow_schema().names if n not in file.partition]
        names = {
            alias: next(iter(matching(column.name, [*stored, *file.partition])), None)
            for alias, column in self.wanted.items()
        }
        repeated = [names[a] for a, c in self.wanted.items() if c.role not in ("score", "weight")]
        count = footer.num_row_groups
        groups = [
            g for g in range(count) if share.start <= file.size * (g + 0.5) / count < share.end
        ]
        with pq.ParquetFile(
            file.path,
            filesystem=self.filesystem,
            metadata=footer,
            read_dictionary=[name for name in repeated if name in stored],
            pre_buffer=False,
        ) as parquet:
            columns = [name for name in stored if name in names.values()]
            for group in groups:
                for batch in parquet.iter_batches(batch_rows, [group], columns, use_threads=False):
                    yield pa.table({a: _column(batch, name, file) for a, name in names.items()})


def _column(batch: pa.RecordBatch, name: str | None, file: File) -> pa.Array:
    if name in batch.schema.names:
        return batch[name]
    # A folder's value, or nulls where an older file lacks the column, as Spark would give.
    return pa.repeat(pa.scalar(file.partition.get(name or ""), pa.string()), len(batch))


def _is_plain(kind: pa.DataType, column: Wanted) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    numeric = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
    return numeric or is_text(kind) or (kind == pa.date32() and column.role == "dimension")


def parquet_feed(
    spark: "SparkSession", filesystem: fs.FileSystem, files: list[File], wanted: dict[str, Wanted]
) -> feed.Feed | None:
    """None if Spark has to do the reading."""
    reader = ParquetReader(filesystem, wanted)
    sampled = files[:: -(-len(files) // _SAMPLED_FILES)]
    if not all(reader.reads_plainly(file) for file in sampled):
        return None
    rows_per_byte = sum(reader.footer(f).num_rows for f in sampled) / sum(f.size for f in sampled)
    rows = round(rows_per_byte * sum(file.size for file in files))
    if rows <= feed.DRIVER_ROWS and len(files) <= 64:
        rows = sum(reader.footer(file).num_rows for file in files)
    complete = rows <= feed.DRIVER_ROWS and len(files) <= 64
    if complete:
        sample = [table for file in files for table in reader.read(Share(file, 0, file.size))]
    else:
        heads = (
            reader.read(Share(f, 0, f.size), feed.SAMPLE_ROWS // len(sampled)) for f in sampled
        )
        sample = [table for head in heads if (table := next(head, None)) is not None]
    tasks = divide(files, session.cores(spark))
    return feed.Feed(
        lambda: spark.range(0, len(tasks), 1, len(tasks)),
        share_reader(tasks, reader.read),
        sample,
        complete,
        rows,
        fingerprint(files),
    )

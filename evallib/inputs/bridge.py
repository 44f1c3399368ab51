"""Making a DataFrame of files or of a table in memory, where SQL or a join needs one."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from evallib.config import Location
from evallib.engine import session
from evallib.engine.spark_sql import switched_off, to_spark
from evallib.engine.storage import scheme_of
from evallib.inputs import sql_types
from evallib.inputs.columns import InputColumn, find_path
from evallib.inputs.dates import WALL_CLOCK, Calendar
from evallib.inputs.decimals import OPEN
from evallib.inputs.file_scan import FileScan
from evallib.inputs.formats import format_by_name
from evallib.inputs.frames import carried_name
from evallib.inputs.source import Source
from evallib.inputs.values import is_text, value_type

_INFER_FOLDER_TYPES = "spark.sql.sources.partitionColumnTypeInference.enabled"
_BATCH_ROWS = 1 << 16


def bridge(
    spark: SparkSession, rows: Source, columns: Sequence[InputColumn], calendar: Calendar
) -> tuple[DataFrame, DataFrame]:
    """The rows that pyarrow reads as a DataFrame, and their sample as another.

    A first pass settles the columns' types, and finds any fault while it can still be explained.
    """
    look = partial(sql_types.kinds_in, columns=columns, calendar=calendar)
    kinds = sql_types.widest(rows.survey("Finding the columns' types", look))
    found = {column: kinds.get(column.alias, pa.null()) for column in columns}
    found = {c: x for c, x in found.items() if x != pa.null() or not c.doubtful}
    found = {column: pa.string() if kind == pa.null() else kind for column, kind in found.items()}
    # Spark would put a time without a zone in the session's zone, so it crosses as text.
    crossing = pa.schema((c.alias, pa.string() if x == WALL_CLOCK else x) for c, x in found.items())
    read = rows.read

    def cross(table: pa.Table) -> pa.Table:
        cells = [sql_types.conformed(table, *pair, calendar) for pair in found.items()]
        return pa.table(cells, crossing.names).cast(crossing)

    def evallib_rows(batches: Any) -> Iterator[pa.RecordBatch]:
        return (batch for table in read(batches) for batch in cross(table).to_batches(_BATCH_ROWS))

    def named(frame: DataFrame) -> DataFrame:
        selected = []
        for column, kind in found.items():
            cells = F.col(column.alias)
            cells = cells.cast("timestamp_ntz") if kind == WALL_CLOCK else cells
            name = column.name if column.role == "sql" else carried_name(column)
            selected.append(cells.alias(name))
        return frame.select(selected)

    sample = pa.concat_tables([*map(cross, rows.sample), crossing.empty_table()])
    head = named(to_spark(spark, sample.combine_chunks()))
    if rows.complete:
        return head, head
    return named(rows.partitions().mapInArrow(evallib_rows, from_arrow_schema(crossing))), head


def parquet_frame(spark: SparkSession, scan: FileScan) -> DataFrame | None:
    """Let Spark read the files and push `where` down, if that gives what pyarrow would read."""
    path, files = scan.file_set.location.path or "", scan.files
    local, many = scheme_of(path) == "file", len(files) > scan.file_set.tuning.driver_footers
    if many or session.is_remote(spark) or (not local and session.is_local(spark)):
        return None
    if any(re.search(r"[*?\[\]{}\\%:]", file.path) for file in files):  # Hadoop would read a glob
        return None
    # Spark takes folders for columns only below a base path, and only if all files have them.
    bases = {(file.path.rsplit("/", len(file.partition) + 1)[0], *file.partition) for file in files}
    if len(bases) > 1 or "=" in next(iter(bases))[0].rpartition("/")[2]:
        return None
    fields: dict[str, pa.DataType] = {}
    for opened in scan.open_some(len(files)):
        for column in scan.columns:
            if not (found := find_path(column, opened.fields)):
                return None
            kind = next(value_type(x.type) for x in opened.fields if x.name == found[0])
            kind = pa.string() if is_text(kind) else kind
            plain = _is_plain(kind) and not (column.numeric and kind == pa.string())
            if not plain or fields.setdefault(found[0], kind) != kind:
                return None
    for name in fields.keys() & files[0].partition.keys():
        text = pa.chunked_array([[file.partition[name] for file in files]], pa.string())
        column = InputColumn(name, "sql", "SQL", name)
        typed = sql_types.from_text(text, column, OPEN, scan.calendar)
        if typed.type not in (pa.null(), pa.string()):
            if not typed.cast(pa.string()).equals(text) or pa.types.is_timestamp(typed.type):
                return None
            fields[name] = typed.type
    prefix = "file://" if local else f"{scheme_of(path)}://"
    if scheme_of(path) == "hdfs":
        prefix = "/".join(path.split("/")[:3])
    schema = from_arrow_schema(pa.schema(fields), prefer_timestamp_ntz=True)
    reader = spark.read.schema(schema).option("basePath", prefix + next(iter(bases))[0])
    return reader.parquet(*(prefix + file.path for file in files))


def _is_plain(kind: pa.DataType) -> bool:
    if pa.types.is_timestamp(kind):
        return bool(kind.unit == "us")
    others = (pa.string(), pa.bool_(), pa.float32(), pa.float64(), pa.date32())
    return pa.types.is_signed_integer(kind) or pa.types.is_decimal128(kind) or kind in others


def spark_finds(spark: SparkSession, path: str) -> bool:
    """Whether anything is at a path or glob that pyarrow cannot reach."""
    try:
        return bool(spark.read.format("binaryFile").load(path).columns)
    except (PySparkException, Py4JJavaError):
        return False


def spark_only_frame(spark: SparkSession, location: Location) -> DataFrame | None:
    """Let Spark read files that pyarrow cannot reach. None if Spark cannot reach them either."""
    assert location.path
    kind = location.format or format_by_name(location.path) or "parquet"
    if kind in ("csv", "xlsx"):  # Spark's parser would misread in silence what ours refuses
        return None
    with switched_off(spark, _INFER_FOLDER_TYPES):  # or the folder school=042 would be 42
        try:
            frame = spark.read.load(location.path, kind, mergeSchema=True, mode="FAILFAST")
            frame.schema  # noqa: B018 (Spark Connect analyses a plan only when asked)
            return frame
        except (PySparkException, Py4JJavaError):
            return None

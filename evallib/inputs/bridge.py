"""Into Spark, for an input that needs its SQL or a shuffle and that is not a DataFrame yet."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from evallib import spark as session
from evallib.config.data import Location
from evallib.inputs import sql_types
from evallib.inputs.columns import Wanted, find_path
from evallib.inputs.dates import WALL_CLOCK, Calendar
from evallib.inputs.decimals import Decimals
from evallib.inputs.feed import Feed
from evallib.inputs.files import File
from evallib.inputs.formats import format_by_name
from evallib.inputs.frames import carried_name
from evallib.inputs.scan import FOOTERS_ON_DRIVER, Scan, fields_of
from evallib.inputs.values import is_text, value_type
from evallib.storage import scheme_of

_INFER_FOLDER_TYPES = "spark.sql.sources.partitionColumnTypeInference.enabled"
_BATCH_ROWS = 1 << 16


def bridge(
    spark: SparkSession, rows: Feed, columns: Sequence[Wanted], calendar: Calendar
) -> tuple[DataFrame, DataFrame | None]:
    """The rows as pyarrow reads them, and their sample if that is not all of them.

    A first look at every row settles the types, and finds any fault while it can still be told.
    """
    kinds = sql_types.widest(rows.survey(partial(sql_types.kinds_in, calendar=calendar)))
    found = {column: kinds.get(column.alias, pa.null()) for column in columns}
    schema = pa.schema((c.alias, pa.string() if x == pa.null() else x) for c, x in found.items())
    # Spark would put a time without a zone in the session's zone, so it crosses as text.
    crossing = pa.schema(x.with_type(pa.string()) if x.type == WALL_CLOCK else x for x in schema)
    read = rows.read

    def cross(table: pa.Table) -> pa.Table:
        return sql_types.conformed(table, schema, calendar).cast(crossing)

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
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
    head = named(session.to_spark(spark, sample.combine_chunks()))
    if rows.complete:
        return head, None
    return named(rows.partitions().mapInArrow(task, from_arrow_schema(crossing))), head  # type: ignore[arg-type]


def parquet_frame(spark: SparkSession, scan: Scan, files: list[File]) -> DataFrame | None:
    """Spark's own reading, which pushes `where` down. None unless it gives what pyarrow would."""
    path = scan.place.location.path or ""
    local = scheme_of(path) == "file"
    if (
        session.is_remote(spark)
        or (not local and session.is_local(spark))
        or len(files) > FOOTERS_ON_DRIVER
    ):
        return None
    if any(re.search(r"[*?\[\]{}\\%:]", file.path) for file in files):  # Hadoop would read a glob
        return None
    # Spark takes folders for columns only below a base path, and only if all files have them.
    bases = {(file.path.rsplit("/", len(file.partition) + 1)[0], *file.partition) for file in files}
    if len(bases) > 1 or "=" in next(iter(bases))[0].rpartition("/")[2]:
        return None
    fields: dict[str, pa.DataType] = {}
    for opened in scan.open_all(files):
        held = fields_of(opened)
        for column in scan.columns:
            if not (found := find_path(column, held)):
                return None
            kind = next(value_type(field.type) for field in held if field.name == found[0])
            kind = pa.string() if is_text(kind) else kind
            plain = _is_plain(kind) and not (column.numeric and kind == pa.string())
            if not plain or fields.setdefault(found[0], kind) != kind:
                return None
    for name in fields.keys() & files[0].partition.keys():
        text = pa.chunked_array([[file.partition[name] for file in files]], pa.string())
        typed = sql_types.from_text(text, Decimals(), scan.calendar)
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


def spark_only_frame(spark: SparkSession, location: Location) -> DataFrame | None:
    """Files that pyarrow cannot reach. None if Spark cannot either."""
    assert location.path
    kind = location.format or format_by_name(location.path) or "parquet"
    if kind == "csv":  # Spark's parser would misread in silence what ours refuses
        return None
    before = spark.conf.get(_INFER_FOLDER_TYPES) or "true"
    spark.conf.set(_INFER_FOLDER_TYPES, "false")  # or the folder school=042 would be 42
    try:
        frame = spark.read.load(location.path, kind, mergeSchema=True, mode="FAILFAST")
        frame.schema  # noqa: B018 (Spark Connect analyses a plan only when asked)
        return frame
    except (PySparkException, Py4JJavaError):
        return None
    finally:
        spark.conf.set(_INFER_FOLDER_TYPES, before)

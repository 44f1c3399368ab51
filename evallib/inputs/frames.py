"""Selecting and filtering rows in Spark. What their values mean is decided later, in Arrow."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta, timezone
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import AnalysisException, ParseException, PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from evallib.config import Config
from evallib.engine.session import is_remote, setting_of
from evallib.engine.spark_sql import backquoted, cause
from evallib.errors import ConfigError
from evallib.inputs.classes import with_classes
from evallib.inputs.columns import DATE, InputColumn, find_path, not_found, sql_of
from evallib.inputs.dates import ISO_DAY, SLACK, Calendar

_TABLE_ROWS = 1 << 18
_BATCH_LIMIT = "spark.sql.execution.arrow.max{}PerBatch"
_USERS_PYTHON = re.compile(r"(Python|InPandas|InArrow)\w* (?!evallib_rows\()")


def carried_name(column: InputColumn) -> str:
    """What a column is called when pyarrow hands it to Spark, so that no SQL can clash with it."""
    return f"evallib {column.alias}"


def select(
    frame: DataFrame, columns: Sequence[InputColumn], table: str, where: str | None = None
) -> DataFrame:
    """The wanted columns under their aliases."""
    if where:
        with _explained("input.where"):
            frame = frame.where(where)
            frame.schema  # noqa: B018 (Spark Connect analyses a plan only when asked)
    chosen = [_column(frame, column, table) for column in columns]
    with _explained("dimensions"):
        selected = frame.select(chosen)
        selected.schema  # noqa: B018
    return selected


def fields_of(frame: DataFrame) -> list[pa.Field]:
    return [with_classes(pa.field(x.name, _outline(x.dataType)), x.metadata) for x in frame.schema]


def near_window(selected: DataFrame, calendar: Calendar) -> DataFrame:
    """Drop what is plainly outside the window, in terms that Spark can prune by."""
    if calendar.window is None:
        return selected
    day, kind = F.col(DATE), selected.schema[DATE].dataType
    first, last = calendar.window.start, calendar.window.end
    if isinstance(kind, T.TimestampType):
        start, end = (F.timestamp_seconds(F.lit(int(x.timestamp()))) for x in calendar.bounds(True))
        near = (day >= start) & (day < end)
    elif isinstance(kind, T.DateType | T.TimestampNTZType):
        start, end = (F.lit(str(x)).cast(kind) for x in (first, last + timedelta(1)))
        near = (day >= start) & (day < end)
    elif isinstance(kind, T.IntegralType) and not calendar.source.date_format:
        inside = day.between(int(f"{first:%Y%m%d}"), int(f"{last:%Y%m%d}"))
        near = inside | (day < 1000_01_01) | (day > 9999_12_31)
    elif isinstance(kind, T.StringType) and not calendar.source.date_format:
        inside = day.between(str(first - SLACK), str(last + SLACK + timedelta(1)))
        near = inside | ~day.rlike(ISO_DAY)
    else:
        return selected
    return selected.where(near | day.isNull())


@contextmanager
def explaining_sql(config: Config) -> Iterator[None]:
    """Turn a failure on some row, such as a bad cast in the config's SQL, into one message."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        # SQLSTATE class 22 is that of data that an expression cannot take.
        reason = re.search(r"\[[A-Z_.]+\] .*(SQLSTATE: 22|spark\.sql\.ansi\.enabled).*", str(error))
        if not (reason and sql_of(config)):
            raise
        settings = " or ".join(sql_of(config))
        said = reason[0].partition(" SQLSTATE")[0]
        raise ConfigError(f"{settings}: the SQL fails on some rows. {said}") from None


@contextmanager
def unmeasured_batches(frame: DataFrame) -> Iterator[None]:
    """Have Spark 4 cut this thread's Arrow batches by rows alone, which is nearly 3 times faster.

    Under any other limit on bytes, it measures the whole batch after each row. The limit stays if
    the user has set it, or if batches are long or go to the user's Python, whose rows may be wide.
    """
    spark, key = frame.sparkSession, _BATCH_LIMIT.format("Bytes")
    rows = int(setting_of(spark, _BATCH_LIMIT.format("Records")) or 10_000)
    plan = None if (logical := _plan_of(frame)) is None else logical.toString()
    if plan is None or _USERS_PYTHON.search(plan) or not 0 < rows <= 10_000:
        yield
        return
    before = spark.sparkContext.getLocalProperty(key)
    spark.sparkContext.setLocalProperty(key, before or str(2**31 - 1))
    try:
        yield
    finally:
        spark.sparkContext.setLocalProperty(key, before)  # type: ignore[arg-type]


def guess_rows(frame: DataFrame) -> int | None:
    """From the bytes of the tables behind a frame, at the ten that a narrow row takes."""
    if (plan := _plan_of(frame)) is None:
        return None
    leaves = plan.collectLeaves()
    sizes = [int(str(leaves.apply(at).stats().sizeInBytes())) for at in range(leaves.size())]
    return sum(sizes) // 10 if 0 < sum(sizes) < 2**62 else None


def _plan_of(frame: DataFrame) -> Any:
    """None through Spark Connect, and on a platform that keeps its plans to itself."""
    with suppress(Py4JError):
        return (
            None if is_remote(frame.sparkSession) else frame._jdf.queryExecution().optimizedPlan()
        )
    return None


def collect(frame: DataFrame, most: int | None) -> pa.Table:
    """The first rows of a frame, or all of them."""
    if most is None and hasattr(DataFrame, "toArrow"):
        return frame.toArrow()
    rows = frame.collect() if most is None else frame.take(most)
    table = {}
    for index, field in enumerate(frame.schema):
        cells = [row[index] for row in rows]
        if "timestamp" in field.dataType.simpleString():
            cells = [_in_utc(cell, field.dataType) for cell in cells]
        table[field.name] = pa.array(cells, to_arrow_type(field.dataType))
    return pa.table(table)


def _in_utc(cell: Any, kind: T.DataType) -> Any:
    """PySpark gives an instant as the machine's local time."""
    if cell and isinstance(kind, T.ArrayType):
        return [_in_utc(inner, kind.elementType) for inner in cell]
    if cell and isinstance(kind, T.StructType):
        return tuple(_in_utc(x, field.dataType) for x, field in zip(cell, kind, strict=True))
    return cell.astimezone(timezone.utc) if cell and isinstance(kind, T.TimestampType) else cell


def in_tables(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Gather Spark's small batches into tables that are worth decoding."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= _TABLE_ROWS:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def _column(frame: DataFrame, wanted: InputColumn, table: str) -> Column:
    with _explained(wanted.setting):
        if wanted.sql:
            # Inside an expression, Spark refuses a function that gives several rows, or none.
            column = F.when(F.lit(True), F.expr(wanted.sql))
        elif carried_name(wanted) in frame.columns:
            column = F.col(backquoted(carried_name(wanted)))
        else:
            if not (path := find_path(wanted, fields := fields_of(frame))):
                raise not_found(wanted, fields, table)
            column = F.col(".".join(map(backquoted, path)))
        kind = frame.select(column).schema[0].dataType
    if isinstance(kind, T.UserDefinedType):
        column = F.unwrap_udt(column)
    elif isinstance(kind, T.NullType | T.CharType | T.VarcharType) or not _crosses(kind):
        column = column.cast("string")
    return column.alias(wanted.alias)


def _crosses(kind: T.DataType) -> bool:
    plain = (T.NumericType, T.StringType, T.BooleanType, T.BinaryType, T.DateType)
    nested = (T.ArrayType, T.StructType, T.MapType)
    return isinstance(kind, (*plain, *nested, T.TimestampType, T.TimestampNTZType))


def _outline(kind: T.DataType) -> pa.DataType:
    """An Arrow type with the same nested names, which is all that `find_path` looks at."""
    if isinstance(kind, T.StructType):
        return pa.struct((field.name, _outline(field.dataType)) for field in kind)
    if isinstance(kind, T.ArrayType):
        return pa.list_(_outline(kind.elementType))
    return pa.list_(pa.null()) if isinstance(kind, T.UserDefinedType) else pa.null()


@contextmanager
def _explained(setting: str) -> Iterator[None]:
    try:
        yield
    except (AnalysisException, ParseException) as error:
        # The columns that Spark would suggest are only those that it was handed.
        reason = cause(error).partition(" Did you mean")[0].partition(" SQLSTATE")[0]
        if "GENERATOR" in reason:
            reason = "It must give one value for each row, which explode and its like do not"
        raise ConfigError(f"{setting}: Spark cannot use this SQL. {reason}") from None

"""Rows that come through Spark: any DataFrame, with the config's SQL applied."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from evallib.config.root import Config
from evallib.errors import ConfigError, InputError
from evallib.inputs import feed
from evallib.inputs.columns import Wanted, find_column, wanted_columns

_PLAIN = (T.StringType, T.BooleanType, T.IntegralType, T.FloatType, T.DoubleType)


def select_wanted(frame: DataFrame, config: Config) -> DataFrame:
    """The wanted columns under their aliases, in types that the decoder reads."""
    if config.input.where:
        with _explained("input.where"):
            frame = frame.where(config.input.where)
            frame.schema  # noqa: B018 (Spark Connect analyses a plan only when asked)
    return frame.select([_plain(frame, column) for column in wanted_columns(config).values()])


def frame_feed(selected: DataFrame, version: str | None = None) -> feed.Feed:
    head = selected.take(feed.SAMPLE_ROWS + 1)
    sample = pa.table(
        {
            field.name: pa.array([row[index] for row in head], to_arrow_type(field.dataType))
            for index, field in enumerate(selected.schema)
        }
    )
    complete = len(head) <= feed.SAMPLE_ROWS
    return feed.Feed(lambda: selected, _as_tables, [sample], complete, version=version)


def _as_tables(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    return (pa.Table.from_batches([batch]) for batch in batches)


def _plain(frame: DataFrame, wanted: Wanted) -> Column:
    with _explained(wanted.setting):
        if wanted.sql:
            column = F.expr(wanted.sql)
        else:
            name = find_column(wanted.name, frame.columns, wanted.setting)
            column = F.col(f"`{name.replace('`', '``')}`")
        kind = frame.select(column).schema[0].dataType
    if isinstance(kind, _PLAIN):
        return column.alias(wanted.alias)
    if isinstance(kind, T.DecimalType) and wanted.role != "dimension":
        return column.cast("double").alias(wanted.alias)
    if isinstance(kind, T.NullType) or (
        isinstance(kind, T.AtomicType) and wanted.role == "dimension"
    ):
        return column.cast("string").alias(wanted.alias)
    raise InputError(
        f"{wanted} has the type {kind.simpleString()}, which cannot be a {wanted.role}. "
        "Name a column of numbers or text."
    )


@contextmanager
def _explained(setting: str) -> Iterator[None]:
    try:
        yield
    except (AnalysisException, ParseException) as error:
        reason = str(error).strip().splitlines()[0]
        raise ConfigError(f"{setting}: Spark cannot use this SQL. {reason}") from None

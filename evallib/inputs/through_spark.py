"""Letting Spark read the rows, filter them and derive their dimensions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame

from evallib.config import Config
from evallib.inputs import frames
from evallib.inputs.bridge import bridge
from evallib.inputs.cells import tidied
from evallib.inputs.dates import Calendar
from evallib.inputs.notation import settle_dates
from evallib.inputs.readers import ArrowReader, Request, SparkReader
from evallib.inputs.source import Source


class _Table(NamedTuple):
    frame: DataFrame
    head: DataFrame
    """Where to take a few rows from. Cut short, the workers of a bridged frame print traces."""
    small: bool
    """Whether it is known to fit on the driver."""
    calendar: Calendar


def read_through_spark(
    request: Request, reader: ArrowReader | SparkReader
) -> tuple[Source, Calendar]:
    config, table = request.config, _in_spark(request, reader)
    columns = [*request.columns, *(x for x in reader.columns if x.role == "check")]
    passes = reader.source.passes if isinstance(reader, ArrowReader) else []

    def chosen(frame: DataFrame) -> DataFrame:
        frame = frames.select(frame, columns, request.table, request.sql.get("input.where"))
        return frames.near_window(frame, table.calendar)

    rows = chosen(table.frame)
    most = None if table.small else config.tuning.sample_rows + 1
    with frames.explaining_sql(config):
        sample = frames.collect(rows if table.head is table.frame else chosen(table.head), most)
    source = Source(
        lambda: rows,
        frames.in_tables,
        [sample],
        complete=table.head is table.frame and (most is None or len(sample) < most),
        version=reader.version,
        passes=passes,
        spark=request.engine.spark,
        why_there=reader.source.why_there if isinstance(reader, ArrowReader) else reader.reason,
        guessed_rows=(
            reader.source.rows if isinstance(reader, ArrowReader) else frames.guess_rows(rows)
        ),
        reading=partial(_reading, config, rows),
    )
    source = source.each(partial(tidied, columns=columns, zone=config.input.timezone))
    return source, settle_dates(source, columns, table.calendar)


@contextmanager
def _reading(config: Config, rows: DataFrame) -> Iterator[None]:
    with frames.explaining_sql(config), frames.unmeasured_batches(rows):
        yield


def _in_spark(request: Request, reader: ArrowReader | SparkReader) -> _Table:
    if isinstance(reader, SparkReader):
        return _Table(reader.frame, reader.frame, request.peek, reader.calendar)
    source, calendar = reader.settled(request.location.decimal)
    small = request.peek or (source.rows or 0) <= request.config.tuning.driver_rows
    frame, head = bridge(request.engine.spark, source, reader.columns, calendar)
    return _Table(frame, head, source.complete and small, calendar)

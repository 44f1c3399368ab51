"""Letting Spark filter the rows, derive their dimensions, join their labels and sort by entity."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame

from evallib.inputs import columns as named
from evallib.inputs import frames
from evallib.inputs.bridge import bridge
from evallib.inputs.cells import tidied
from evallib.inputs.dates import Calendar
from evallib.inputs.joining import Join, id_text
from evallib.inputs.notation import settle_dates
from evallib.inputs.readers import ArrowReader, Request, SparkReader, choose_reader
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
    config, table, version = request.config, _in_spark(request, reader), reader.version
    columns, keys = named.input_columns(config), named.key_columns(config)
    entity = {column.alias: id_text(column) for column in named.entity_columns(config)}
    passes = reader.source.passes if isinstance(reader, ArrowReader) else []

    def chosen(frame: DataFrame) -> DataFrame:
        frame = frames.select(frame, columns, "the input", config.input.where)
        frame = frames.near_window(frame, table.calendar)
        return frame.withColumns(entity) if entity else frame

    rows, head = chosen(table.frame), chosen(table.head)
    most = None if table.small else config.tuning.sample_rows + 1
    with frames.explaining_sql(config):
        if keys:
            wanted = [named.decoded_columns(config)[named.LABEL], *keys]
            asked = replace(request, section="label", columns=wanted, sql_words=set(), data=None)
            labels = _in_spark(asked, of_labels := choose_reader(asked))
            outcomes = partial(frames.select, columns=wanted, table="the table of labels")
            join = Join(rows, outcomes(labels.frame), keys)
            join.require_same_padding(head, outcomes(labels.head))
            rows = join.labelled(rows)
            head = join.labelled(head.limit(most) if most else head, few=True)
            version = "; labels: ".join(x or "unversioned" for x in (version, of_labels.version))
        sample = frames.collect(head, most)
    if keys and len(sample) == sample[named.LABEL].null_count > 0 and not request.peek:
        # A window's labels may all be late. Keys that match in no window at all are a mistake.
        passes.append("Looking for any row with a label")
        asked = replace(request, columns=keys, sql_words=set(), calendar=Calendar(config.input))
        days = _in_spark(asked, choose_reader(asked))
        join.require_a_match(frames.select(days.frame, keys, "the input"), days.head is days.frame)

    rows = rows.repartition(*entity).sortWithinPartitions(*entity) if entity else rows
    complete = table.head is table.frame and (most is None or len(sample) < most)
    source = Source(lambda: rows, frames.in_tables, [sample], complete, None, version, passes)
    kept = [column for column in columns if column.role != "key"]
    source = source.each(partial(tidied, columns=kept, zone=config.input.timezone))
    return source, settle_dates(source, kept, table.calendar)


def _in_spark(request: Request, reader: ArrowReader | SparkReader) -> _Table:
    if isinstance(reader, SparkReader):
        return _Table(reader.frame, reader.frame, request.peek, reader.calendar)
    source, calendar = reader.settled(request.location.decimal)
    small = request.peek or (source.rows or 0) <= request.config.tuning.driver_rows
    frame, head = bridge(request.spark, source, reader.columns, calendar)
    return _Table(frame, head, source.complete and small, calendar)

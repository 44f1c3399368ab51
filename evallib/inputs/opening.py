"""From the config to the rows to count: `where`, then the window, then labels, then repeats."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from evallib.config.root import Config
from evallib.errors import ConfigError, InputError
from evallib.inputs import columns as named
from evallib.inputs import feed
from evallib.inputs.columns import DATE, LABEL
from evallib.inputs.dates import Calendar
from evallib.inputs.feed import Feed
from evallib.inputs.labels import settle_labels
from evallib.inputs.ledger import Ledger
from evallib.inputs.repeats import Repeats
from evallib.inputs.rows import Decoder
from evallib.inputs.sources import Opener, Source
from evallib.window import Window

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from evallib.inputs.joining import Join

_PROBED_ROWS = 500


def open_input(
    spark: "SparkSession", config: Config, window: Window | None, data: Any = None
) -> Feed:
    """Check the input's columns against the config, pin it, and read a sample."""
    calendar = Calendar(config.input, window)
    rows, by_entity = _open(_opener(spark, config, calendar), config, data)
    if window:
        rows = _with_dated_sample(rows, config, window)
    if not (entity := named.entity_columns(config)):
        return rows
    repeats, read = Repeats(entity, calendar), rows.read
    return replace(
        rows,
        partitions=by_entity or rows.partitions,
        read=lambda batches: repeats.in_sorted(read(batches)),
        sample=list(repeats.among(iter(rows.sample))),
    )


def check_input(spark: "SparkSession", config: Config) -> None:
    """Check the config against the input's columns and its first rows, without a scan."""
    opener = replace(_opener(spark, config, Calendar(config.input)), peek=True)
    decoder, ledger = Decoder(config), Ledger()
    list(decoder.chunks(_open(opener, config, None)[0].sample, ledger))
    decoder.check(ledger)


def _opener(spark: "SparkSession", config: Config, calendar: Calendar) -> Opener:
    return Opener(spark, calendar, bool(named.sql_of(config) or named.key_columns(config)))


def _open(
    opener: Opener, config: Config, data: Any
) -> tuple[Feed, Callable[[], "DataFrame"] | None]:
    """The rows in the window, and the same rows' partitions when sorted by entity."""
    named.refuse_entity_levels(config)
    source = _source(opener, config, data)
    rows, by_entity = (
        (replace(source.rows, version=source.version), None)
        if source.rows
        else _from_spark(opener, config, source, data)
    )
    if config.input.date_column:
        rows = rows.then(partial(_each, opener.calendar.select))
    if named.key_columns(config):
        settle = partial(settle_labels, answers=Decoder(config).answers[LABEL])
        rows = rows.then(partial(_each, settle))
    return rows, by_entity


def _each(change: Callable[[pa.Table], pa.Table], tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return filter(len, map(change, filter(len, tables)))


def _source(opener: Opener, config: Config, data: Any) -> Source:
    stored = [column for column in named.input_columns(config) if not column.sql]
    words = named.sql_words(named.sql_of(config).values())
    if data is not None:
        return opener.adopt(data, stored, words)
    if not (config.input.path or config.input.table):
        raise ConfigError("input: say where the predictions are, with input.path or input.table.")
    return opener.open(config.input, "input", stored, words)


def _from_spark(
    opener: Opener, config: Config, source: Source, data: Any
) -> tuple[Feed, Callable[[], "DataFrame"]]:
    from evallib.inputs import frames
    from evallib.inputs.joining import Join, id_text

    columns, keys = named.input_columns(config), named.key_columns(config)
    entity = {column.alias: id_text(column) for column in named.entity_columns(config)}

    def chosen(frame: "DataFrame") -> "DataFrame":
        frame = frames.select(frame, columns, "the input", config.input.where)
        frame = frames.near_window(frame, opener.calendar)
        return frame.withColumns(entity) if entity else frame

    assert source.frame is not None
    rows = chosen(source.frame)
    head = rows if source.head is None else chosen(source.head)
    most = None if source.small else feed.SAMPLE_ROWS + 1
    version, join = source.version, None
    if config.label and keys:
        wanted = [named.wanted_columns(config)[LABEL], *keys]
        labels = opener.open(config.label, "label", wanted, set())
        assert labels.frame is not None
        outcomes = partial(frames.select, columns=wanted, place="the table of labels")
        join = Join(rows, outcomes(labels.frame), keys)
        with frames.explaining_sql(config):
            join.require_same_padding(head, outcomes(labels.start))
        rows, head = join.labelled(rows), join.labelled(head.limit(most) if most else head, True)
        version = "; labels: ".join(x or "unversioned" for x in (version, labels.version))
    with frames.explaining_sql(config):
        sample = frames.collect(head, most)
    if join and len(sample) == sample[LABEL].null_count > 0 and not opener.peek:
        _require_a_match(join, opener, config, data)
    complete = source.head is None and (most is None or len(sample) < most)
    kept = [column for column in columns if column.role != "key"]
    return (
        replace(frames.frame_feed(rows, sample, complete, kept, config), version=version),
        lambda: rows.repartition(*entity).sortWithinPartitions(*entity),
    )


def _require_a_match(join: "Join", opener: Opener, config: Config, data: Any) -> None:
    """A window's labels may all be late. Keys that match in no window at all are a mistake."""
    from evallib.inputs import frames

    keys, every_day = named.key_columns(config), replace(opener, calendar=Calendar(config.input))
    source = (
        every_day.open(config.input, "input", keys, set())
        if data is None
        else every_day.adopt(data, keys, set())
    )
    assert source.frame is not None
    join.require_a_match(frames.select(source.frame, keys, "the input"), source.head is None)


def _with_dated_sample(rows: Feed, config: Config, window: Window) -> Feed:
    """The first rows may all lie outside the window, which need not mean that it is empty."""
    if _first_dated(iter(rows.sample)) is not None:
        return rows
    found = [table for table in rows.survey(_first_dated) if table is not None]
    if not found:
        source = config.input
        raise InputError(
            f"input: no row has its {source.date_column} in the window {window} "
            f"({source.timezone.key}){' and meets input.where' if source.where else ''}. Check "
            "--date, input.window_days and input.lag_days, and that the rows were written."
        )
    return replace(rows, sample=found[: max(feed.SAMPLE_ROWS // _PROBED_ROWS, 1)])


def _first_dated(tables: Iterator[pa.Table]) -> pa.Table | None:
    for table in tables:
        if table[DATE].null_count < len(table):
            return table.take(np.flatnonzero(table[DATE].is_valid().to_numpy())[:_PROBED_ROWS])
    return None

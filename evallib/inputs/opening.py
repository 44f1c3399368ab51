"""From the config to the rows to count: `where`, then the window, then labels, then repeats."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.config import Config, Window
from evallib.engine.choice import Engine
from evallib.errors import InputError
from evallib.inputs import columns as named
from evallib.inputs.class_scores import with_class_scores
from evallib.inputs.classes import with_positive_scores
from evallib.inputs.columns import DATE, LABEL
from evallib.inputs.dates import Calendar
from evallib.inputs.decoder import Decoder
from evallib.inputs.labels import settle_labels
from evallib.inputs.lists import settle_lists
from evallib.inputs.model_rows import settle_models
from evallib.inputs.readers import ArrowReader, Request, choose_reader
from evallib.inputs.repeats import Repeats
from evallib.inputs.source import Source, Tables
from evallib.inputs.totals import TOTAL, refuse_totals
from evallib.stats.audit import RowAudit

_PROBED_ROWS = 500


def open_input(
    engine: Engine,
    config: Config,
    window: Window | None,
    data: Any = None,
    peek: bool = False,
) -> tuple[Source, Config]:
    """Pin the input and read a sample. Also gives the config with what only the input can tell."""
    named.refuse_entity_levels(config)
    stored = [column for column in named.input_columns(config) if not column.sql]
    words, calendar = named.sql_words(named.sql_of(config).values()), Calendar(config.input, window)
    request = Request(engine, config, "input", stored, calendar, words, data, peek)
    reader = choose_reader(request)
    if isinstance(reader, ArrowReader) and not reader.then_spark:
        source, calendar = reader.settled(config.input.decimal)
    else:
        from evallib.inputs.through_spark import read_through_spark

        source, calendar = read_through_spark(request, reader)

    if TOTAL in reader.columns:  # only now, as `where` may have dropped them
        source = source.each(refuse_totals)
    if config.input.date_column:
        source = source.each(calendar.select)
    if named.key_columns(config):
        source = source.each(partial(settle_labels, answers=Decoder(config).answers[LABEL]))
    if window:
        source = _with_dated_sample(source, config, window)
    source = (with_class_scores if config.classes else with_positive_scores)(
        source, config, reader.columns
    )
    if (entity := named.entity_columns(config)) and not peek:
        repeats, read = Repeats(entity, calendar), source.read
        sample = list(repeats.among(iter(source.sample)))
        source = replace(source, read=lambda x: repeats.in_sorted(read(x)), sample=sample)
    if config.input.model_column:
        source, config = settle_models(source, config, peek)
    return replace(source, reader=str(reader)), settle_lists(source, config)


def check_input(engine: Engine, config: Config) -> None:
    """Check the config against the input's columns and its first rows, without a scan."""
    source, config = open_input(engine, config, None, peek=True)
    decoder, audit = Decoder(config), RowAudit()
    list(decoder.chunks(source.sample, audit))
    decoder.check(audit)


def _with_dated_sample(source: Source, config: Config, window: Window) -> Source:
    """The first rows may all lie outside the window, which need not mean that it is empty."""
    if _first_dated(iter(source.sample)) is not None:
        return source
    found = source.survey("Looking for rows in the window", _first_dated)
    if not (sample := [table for table in found if table is not None]):
        given = config.input
        raise InputError(
            f"input: no row has its {given.date_column} in the window {window} "
            f"({given.timezone.key}){' and meets input.where' if given.where else ''}. Check "
            "--date, input.window_days and input.lag_days, and that the rows were written."
        )
    return replace(source, sample=sample[: max(config.tuning.sample_rows // _PROBED_ROWS, 1)])


def _first_dated(tables: Tables) -> pa.Table | None:
    for table in tables:
        if table[DATE].null_count < len(table):
            return table.take(np.flatnonzero(table[DATE].is_valid().to_numpy())[:_PROBED_ROWS])
    return None

"""From the config to the rows to count: `where`, then the window, then labels, then repeats."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evallib.config import Config, Window
from evallib.engine.choice import Engine
from evallib.errors import InputError
from evallib.inputs import columns as named
from evallib.inputs.class_scores import with_class_scores
from evallib.inputs.classes import with_positive_scores
from evallib.inputs.columns import DATE, LABEL, InputColumn
from evallib.inputs.dates import Calendar
from evallib.inputs.decoder import Decoder
from evallib.inputs.joining import with_labels
from evallib.inputs.lists import settle_lists
from evallib.inputs.model_rows import settle_models
from evallib.inputs.readers import ArrowReader, Request, choose_reader
from evallib.inputs.regrouping import regrouped
from evallib.inputs.repeats import Repeats, entity_ids
from evallib.inputs.source import Source, Tables
from evallib.inputs.totals import TOTAL, refuse_totals
from evallib.stats.audit import RowAudit

_PROBED_ROWS = 500


class _Opened(NamedTuple):
    source: Source
    calendar: Calendar
    columns: Sequence[InputColumn]
    """Those that were asked for, and any that help to read them."""


def open_input(
    engine: Engine,
    config: Config,
    window: Window | None,
    data: Any = None,
    peek: bool = False,
) -> tuple[Source, Config]:
    """Pin the input and read a sample. Also gives the config with what only the input can tell."""
    named.refuse_entity_levels(config)
    columns, calendar = named.input_columns(config), Calendar(config.input, window)
    request = Request(engine, config, "input", columns, calendar, named.sql_of(config), data, peek)
    (source, calendar, read), labels = _with_its_labels(request)
    if TOTAL in read:  # only now, as `where` may have dropped them
        source = source.each(refuse_totals)
    if config.input.date_column:
        source = source.each(calendar.select)
    if window:
        source = _with_dated_sample(source, config, window)
    spread = settle_models(source, config, peek) if config.input.model_column else None
    if labels:
        source = with_labels(source, labels, config, None if peek else lambda: _all_keys(request))
    source = (with_class_scores if config.classes else with_positive_scores)(source, config, read)
    entity = [] if peek else named.entity_columns(config)

    def by_person(tables: Tables) -> Tables:
        tables = Repeats(entity, calendar).among(tables) if entity else tables
        return spread.among(tables) if spread else tables

    whole = source.then(by_person)
    if entity and not source.complete:
        dealt = regrouped([source], partial(entity_ids, entity=entity), by_person, config)
        whole = replace(dealt, sample=whole.sample)
    if spread:
        whole, config = replace(whole, notes=spread.notes), spread.settled
    return whole, settle_lists(whole, config)


def _opened(request: Request) -> _Opened:
    reader = choose_reader(request)
    if isinstance(reader, ArrowReader) and not reader.then_spark:
        source, calendar = reader.settled(request.location.decimal)
    else:
        from evallib.inputs.through_spark import read_through_spark

        source, calendar = read_through_spark(request, reader)
    return _Opened(replace(source, reader=str(reader)), calendar, reader.columns)


def _with_its_labels(request: Request) -> tuple[_Opened, Source | None]:
    """The input, and any table of labels. If tasks read both, they run on one engine."""
    config = request.config
    if not (keys := named.key_columns(config)):
        return _opened(request), None
    columns, calendar = [named.decoded_columns(config)[LABEL], *keys], Calendar(config.input)
    asked = Request(request.engine, config, "label", columns, calendar, {}, None, request.peek)
    labels = _opened(asked).source
    rows = _opened(replace(request, meets_spark=labels.in_sparks_tasks))
    if rows.source.in_sparks_tasks and not (labels.complete or labels.spark):
        labels = _opened(replace(asked, meets_spark=True)).source
    return rows, labels


def _all_keys(request: Request) -> tuple[Source, Source]:
    """The keys of all the input's rows, whatever `where` and the window say, and the labels."""
    keys, calendar = named.key_columns(request.config), Calendar(request.config.input)
    rows, labels = _with_its_labels(replace(request, columns=keys, calendar=calendar, sql={}))
    assert labels
    return rows.source, labels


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

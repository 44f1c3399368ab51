"""Some rows of every column of an input, typed as SQL would see them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from evallib.config import Config
from evallib.engine.choice import Engine
from evallib.engine.session import DataFrame
from evallib.engine.spark_sql import backquoted
from evallib.inputs import sql_types
from evallib.inputs.columns import folded, sql_columns
from evallib.inputs.dates import Calendar, OpenOrder
from evallib.inputs.file_scan import FileScan
from evallib.inputs.files import Split
from evallib.inputs.memory import InMemory, first_rows
from evallib.inputs.notation import settle_decimals
from evallib.inputs.readers import Request, locate
from evallib.inputs.source import Source

_FILES = 16


def sample_of(engine: Engine, config: Config, data: Any, rows: int) -> pa.Table:
    """Up to so many rows of `data`, or else of the config's input."""
    calendar = Calendar(config.input)
    stored, _ = locate(Request(engine, config, "input", [], calendar, {}, data, peek=True))
    if isinstance(stored, InMemory):
        return first_rows(data, rows)
    if isinstance(stored, FileScan):
        return _from_files(stored, rows)
    return _from_frame(stored, min(rows, config.tuning.sample_rows))


def flattened(table: pa.Table) -> pa.Table:
    """With each field of a struct as a column of its own."""
    while any(_is_record(kind) for kind in table.schema.types):
        parts = [table.select([at]) for at in range(table.num_columns)]
        parts = [x.flatten() if _is_record(x.schema.types[0]) else x for x in parts]
        table = pa.table({name: x[name] for x in parts for name in x.column_names})
    return table


def _is_record(kind: pa.DataType) -> bool:
    return bool(pa.types.is_struct(kind) and kind.get_field_index("indices") < 0)


def _from_files(scan: FileScan, rows: int) -> pa.Table:
    calendar = scan.calendar
    opened = scan.open_some(_FILES)
    files, fields = [x.file for x in opened], [field for x in opened for field in x.fields]
    names = [folded(field.name) for field in fields]
    twice = {name for name in names if names.count(name) > len(files)}
    scan = replace(scan, columns=sql_columns(fields, set(names) - twice - {""}))

    def heads() -> Iterator[pa.Table]:
        for file in files:
            left = -(-rows // len(files))
            for table in scan.read(Split.whole(file), left):
                yield table.slice(0, left)
                if (left := left - len(table)) <= 0:
                    break

    source = settle_decimals(Source.on_driver(list(heads())), scan.columns, calendar.source.decimal)
    tables, found = source.sample, {}
    for column in scan.columns if tables else []:
        try:
            kind = sql_types.kinds_in(iter(tables), [column], calendar)[column.alias]
            parts = (sql_types.conformed(table, column, kind, calendar) for table in tables)
            found[column.name] = pa.chunked_array([x for part in parts for x in part.chunks], kind)
        except OpenOrder:  # dates all the same, and that is all that a sample needs to know
            found[column.name] = pa.nulls(sum(map(len, tables)), pa.date32())
    return pa.table(found)


def _from_frame(frame: DataFrame, rows: int) -> pa.Table:
    from pyspark.sql import functions as F
    from pyspark.sql import types as T

    from evallib.inputs.frames import collect

    columns = []
    for field in frame.schema:
        column = F.col(backquoted(field.name))
        vector = isinstance(field.dataType, T.UserDefinedType)
        column = F.map_entries(column) if isinstance(field.dataType, T.MapType) else column
        columns.append((F.unwrap_udt(column) if vector else column).alias(field.name))
    return collect(frame.select(columns), rows)

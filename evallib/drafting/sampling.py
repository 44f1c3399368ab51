"""Some rows of every column of an input, typed as SQL would see them."""

from collections.abc import Iterator

import pyarrow as pa

from evallib.config.data import Input
from evallib.config.root import Config
from evallib.inputs import sql_types
from evallib.inputs.columns import folded
from evallib.inputs.dates import Calendar, OpenOrder
from evallib.inputs.feed import SAMPLE_ROWS
from evallib.inputs.files import Share, list_files
from evallib.inputs.formats import Place, format_of
from evallib.inputs.lake_tables import backquoted, open_table, table_format
from evallib.inputs.scan import Scan, fields_of, spread, sql_columns

_FILES = 16
_ROWS = 200_000


def sample_of(config: Config) -> pa.Table:
    """Struct fields come as columns of their own. Only a lake's table needs Spark."""
    table = _from_table(config) if table_format(config.input) else _from_files(config.input)
    while any(_is_record(kind) for kind in table.schema.types):
        parts = [table.select([at]) for at in range(table.num_columns)]
        parts = [x.flatten() if _is_record(x.schema.types[0]) else x for x in parts]
        table = pa.table({name: x[name] for x in parts for name in x.column_names})
    return table


def _is_record(kind: pa.DataType) -> bool:
    return bool(pa.types.is_struct(kind) and kind.get_field_index("indices") < 0)


def _from_files(source: Input) -> pa.Table:
    assert source.path
    filesystem, files = list_files(source.path, "input.path")
    place, calendar = Place(filesystem, source, "input"), Calendar(source)
    kind, files = format_of(place, files), spread(files, _FILES)
    fields = [
        x for file in Scan(place, kind, [], calendar).open_all(files) for x in fields_of(file)
    ]
    names = [folded(field.name) for field in fields]
    twice = {name for name in names if names.count(name) > len(files)}
    columns = sql_columns(fields, set(names) - twice - {""})
    scan = Scan(place, kind, columns, calendar)

    def heads() -> Iterator[pa.Table]:
        for file in files:
            left = _ROWS // len(files)
            for table in scan.read(Share.whole(file), left):
                yield table.slice(0, left)
                if (left := left - len(table)) <= 0:
                    break

    tables, found = list(heads()), {}
    for column in columns if tables else []:
        parts = [table.select([column.alias]) for table in tables]
        try:
            schema = pa.schema(sql_types.kinds_in(iter(parts), calendar))
            parts = [sql_types.conformed(part, schema, calendar) for part in parts]
            found[column.name] = pa.concat_tables(parts)[0]
        except OpenOrder:  # dates all the same, and that is all that a draft needs to know
            found[column.name] = pa.nulls(sum(map(len, tables)), pa.date32())
    return pa.table(found)


def _from_table(config: Config) -> pa.Table:
    from pyspark.sql import functions as F
    from pyspark.sql import types as T

    from evallib import job
    from evallib.inputs.frames import collect

    spark, source = job.session(config), config.input
    frame, _ = open_table(spark, source, "input.table" if source.table else "input.path")
    columns = []
    for field in frame.schema:
        column, vector = (
            F.col(backquoted(field.name)),
            isinstance(field.dataType, T.UserDefinedType),
        )
        if not isinstance(field.dataType, T.MapType):
            columns.append((F.unwrap_udt(column) if vector else column).alias(field.name))
    return collect(frame.select(columns), SAMPLE_ROWS)

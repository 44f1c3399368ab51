"""Tables that are in the driver's memory already: pandas frames, and anything that speaks Arrow."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

import pyarrow as pa

from evallib.config import Input
from evallib.errors import InputError
from evallib.inputs.cells import as_printed, tidy, within
from evallib.inputs.columns import InputColumn, find_path, folded, not_found, sql_columns


class InMemory(NamedTuple):
    table: pa.Table
    columns: list[InputColumn]


def read_memory(
    data: Any, source: Input, columns: Sequence[InputColumn], words: Set[str]
) -> InMemory:
    """Tidy columns under their aliases, with those that SQL with these words may name."""
    table = _as_table(data, {*words, *(folded(column.name) for column in columns)})
    columns, shaped = [*columns, *sql_columns(table.schema, words)], {}
    for column in columns:
        if not (path := find_path(column, table.schema)):
            raise not_found(column, table.schema, "the input")
        shaped[column.alias] = tidy(within(table, path), column, source.timezone)
    return InMemory(pa.table(shaped), columns)


def rereadable(data: Any) -> Any:
    """A stream of Arrow batches can be read only once, so it is kept as a table."""
    return data.read_all() if isinstance(data, pa.RecordBatchReader) else data


def first_rows(data: Any, rows: int) -> pa.Table:
    """Some rows of every column."""
    if not _is_pandas(data):
        return _as_table(data, set()).slice(0, rows)
    return _from_pandas(
        data.iloc[:rows], {folded(str(x)) for x in [*data.columns, *data.index.names]}
    )


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def _as_table(data: Any, wanted: Set[str]) -> pa.Table:
    if _is_pandas(data):
        return _from_pandas(data, wanted)
    if isinstance(data, pa.Table | dict) or hasattr(data, "__arrow_c_stream__"):
        return data if isinstance(data, pa.Table) else pa.table(data)
    raise InputError(
        f"evaluate: cannot read a {type(data).__name__}. Give a Spark or pandas DataFrame, "
        "an Arrow table, or a path."
    )


def _from_pandas(frame: Any, wanted: Set[str]) -> pa.Table:
    """Converts only the columns that may be wanted. A named index counts as a column."""
    named = [(str(name), frame.iloc[:, at]) for at, name in enumerate(frame.columns)]
    levels = [x for x in frame.index.names if x is not None and x not in frame.columns]
    named += [(str(name), frame.index.get_level_values(name).to_series()) for name in levels]
    unread = pa.nulls(len(frame))
    arrays = [
        _from_series(series) if any(x.startswith(folded(name)) for x in wanted) else unread
        for name, series in named
    ]
    return pa.table(arrays, [name for name, _ in named])


def _from_series(series: Any) -> pa.Array | pa.ChunkedArray:
    held = series.cat.categories.dtype if series.dtype == "category" else series.dtype
    if series.dtype == object and len(present := series.dropna()):
        first = present.iloc[0]
        if hasattr(first, "toArray"):  # a Spark ML vector, after toPandas
            series = series.map(lambda vector: vector.toArray(), na_action="ignore")
    try:
        if not str(held).startswith(("interval", "period")):
            return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return as_printed(series)

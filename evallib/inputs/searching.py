"""Settling what `search` means for one input: which columns, and which of them hold numbers."""

import re
from typing import Any

import pyarrow as pa

from evallib.config import Config
from evallib.config.data import Search
from evallib.config.load import revised
from evallib.engine.choice import Engine
from evallib.engine.spark_sql import backquoted
from evallib.inputs.cells import is_array
from evallib.inputs.columns import decoded_columns, find_path, folded, input_columns, matching
from evallib.inputs.roles import describes_people
from evallib.inputs.sampling import flattened, sample_of
from evallib.inputs.source import Source
from evallib.inputs.values import is_text

_ROWS = 4000
_KEYWORDS = (
    r"(?i)null|true|false|not|case|distinct|all|both|leading|trailing|from|"
    r"(\w+_)?user|current_\w+"
)
"""The words that Spark would not take for a column's name."""


def settle_search(engine: Engine, config: Config, data: Any) -> Config:
    """The config, with each column under `search` listed as a category or as a number."""
    search = config.search
    if not search.columns:
        return config
    sample = flattened(sample_of(engine, config, data, _ROWS))
    names = list(search.columns)
    if search.columns == ("all",):
        # A column that is cut into bands is still worth searching at other cuts.
        used = [
            x for x in input_columns(config) if not x.banded and x.setting != "fairness.adjust_for"
        ]
        taken = {folded(x.name) for x in used} | {
            folded(config.label.column if config.label else "")
        }
        names = [x for x in sample.column_names if folded(x) not in taken]
        names = [name for name in names if describes_people(name, sample[name])]
    names = [name for name in names if name not in (*search.categories, *search.numbers)]
    found = {name: matching(name, sample.column_names) for name in names}
    numbers = [
        name
        for name in names
        if name not in (*config.dimensions, *config.cohort_dimensions, *config.fairness.adjust_for)
        and len(found[name]) == 1
        and _holds_numbers(sample[found[name][0]])
    ]
    categories = [name for name in names if name not in numbers]
    settled = Search(
        categories=(*search.categories, *categories), numbers=(*search.numbers, *numbers)
    )
    return revised(config, search=settled)


def values_in_sql(engine: Engine, config: Config, data: Any, source: Source) -> dict[str, str]:
    """For each searched column, a Spark SQL expression for the value that the search saw."""
    columns = [x for x in decoded_columns(config).values() if x.role in ("dimension", "number")]
    # Only the input can tell whether `a.b` is a column's own name or a field of a struct.
    doubtful = any(re.search(r"[.\[]", column.name) for column in columns if not column.sql)
    fields, found = sample_of(engine, config, data, 1).schema if doubtful else [], {}
    for name, column in zip(config.searched, columns, strict=True):
        path = find_path(column, fields) or [column.name]
        steps = column.steps if folded(".".join(path)) != folded(column.name) else []
        further = "".join(f"[{x}]" if isinstance(x, int) else f".{_name(x)}" for x in steps)
        value = f"({column.sql})" if column.sql else ".".join(map(_name, path)) + further
        kinds = [table[column.alias].type for table in source.sample]
        if config.list_in([name]):
            value = _listed(value, config.source_of(name).separator, any(map(is_array, kinds)))
        elif any(map(is_text, kinds)):
            value = f"try_cast({value} AS DOUBLE)" if column.numeric else f"trim({value})"
        elif any(map(pa.types.is_floating, kinds)):
            value = f"nanvl({value}, NULL)"  # to Spark, NaN is the largest number
        found[name] = value
    return found


def _listed(value: str, separator: str | None, is_one: bool) -> str:
    """The array of a row's values that are not empty."""
    if not is_one:
        pattern = "".join(f"\\\\x{{{ord(x):x}}}" for x in separator or "")
        value = f"split({value}, '{pattern}')" if pattern else f"array({value})"
    return f"filter(transform({value}, x -> trim(CAST(x AS STRING))), x -> x <> '')"


def _name(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not re.fullmatch(_KEYWORDS, name)
    return name if plain else backquoted(name)


def _holds_numbers(cells: pa.ChunkedArray) -> bool:
    kind = cells.type
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )

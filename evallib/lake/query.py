"""Running one query over an output with DuckDB."""

import json
import re
from datetime import date
from pathlib import Path

import duckdb

from evallib.errors import ConfigError, EvallibError, suggest
from evallib.lake.base import Lake
from evallib.lake.completeness import tables_to_check
from evallib.lake.dialects import DUCKDB
from evallib.lake.views import COMPLETE_RUNS, LATEST_RUN, OF_THE_LATEST, READ_BY_VIEWS, VIEWS, Views
from evallib.lake.writers import Writer
from evallib.tables import TABLES

_ATTEMPTS = 20
_USERS_FAULTS = (duckdb.ProgrammingError, duckdb.DataError)


def answer(lake: Lake, query: str, write: Writer, folder: Path) -> Path:
    """Write the query's result to a file in the scratch `folder`, and return its path.

    DuckDB opens a Parquet file more than once, so a query that a run overtook is asked again.
    """
    result = folder / "result"
    for _ in range(_ATTEMPTS):
        before = {table: lake.stamp(table) for table in _tables_behind(_named_in(query))}
        failure = None
        try:
            with _connect(folder) as connection:
                _create_views(connection, lake, query)
                relation = connection.sql(query)
                result.write_bytes(b"")
                if relation is not None:
                    write(relation, result)
        except (duckdb.Error, OSError) as error:
            failure = error
        if all(lake.stamp(table) == stamp for table, stamp in before.items()):
            if failure:
                raise _explained(failure, lake) from failure
            return result
    raise EvallibError(f"{lake.location} was rewritten under {_ATTEMPTS} attempts. Ask again.")


def _connect(folder: Path) -> duckdb.DuckDBPyConnection:
    settings = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
    connection = duckdb.connect(config={**settings, "temp_directory": str(folder / "spill")})
    return connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")


def _named_in(query: str) -> list[str]:
    """Creating a view reads every date's footer, so only those that the query names are made."""
    known, words = (
        [COMPLETE_RUNS, LATEST_RUN, *VIEWS, *TABLES],
        set(re.findall(r"\w+", query.lower())),
    )
    return [name for name in known if name in words or words.isdisjoint(known)]


def _tables_behind(names: list[str]) -> set[str]:
    return {"runs", *READ_BY_VIEWS} | (set(names) & set(TABLES))


def _latest_date(lake: Lake) -> date | None:
    """The newest complete date, if it has all the tables that the views read and their columns."""
    held = set(READ_BY_VIEWS) & set(lake.tables())
    for day in reversed(lake.dates()):
        # One value at a time, as reading a whole row of `runs` would import pandas.
        run = {
            x: min(lake.distinct("runs", day, x), default="{}") for x in ("run_id", "table_rows")
        }
        if all(
            run["run_id"] in lake.distinct(x, day, "run_id") for x in tables_to_check(run, held)
        ):
            whole = held <= set(json.loads(run["table_rows"]))
            return (
                day
                if whole
                and all(set(lake.schema(x).names) <= set(lake.columns(x, day)) for x in held)
                else None
            )
    return None


def _create_views(connection: duckdb.DuckDBPyConnection, lake: Lake, query: str) -> None:
    named = _named_in(query)
    day = _latest_date(lake) if set(named) <= set(OF_THE_LATEST) else None

    def source(table: str, by_name: bool = True) -> str:
        if lake.format == "parquet" and lake.folder.is_local and DUCKDB.can_list(lake):
            return DUCKDB.source(lake, table, day, by_name)
        # Through Arrow, as DuckDB's own readers for these are extensions to download.
        connection.register(f"stored_{table}", lake.scan(table, day))
        return f"stored_{table}"

    views = Views(lake, DUCKDB, source, day=day)
    for name in dict.fromkeys([*([] if day else [COMPLETE_RUNS]), LATEST_RUN, *named]):
        if name in views.names or name in views.tables:
            connection.execute(views.define(name).statement())


def _explained(error: Exception, lake: Lake) -> EvallibError:
    if missing := re.search(r"Table with name (.+?) does not exist", str(error)):
        views, name = Views(lake, DUCKDB, lambda table, **_: table), missing[1].strip('"')
        held = [*views.names, *views.tables]
        hint = "No run has written it." if name in TABLES else suggest(name, held)
        return ConfigError(f"{lake.location} has no table or view {name!r}. {hint}")
    return ConfigError(str(error)) if isinstance(error, _USERS_FAULTS) else EvallibError(str(error))

"""Opening a config's output for a run, and refusing one that the run would spoil."""

import os
from collections.abc import Callable
from datetime import date
from fnmatch import fnmatchcase
from importlib.util import find_spec

from evallib.config import Config
from evallib.config.publishing import Output
from evallib.engine.session import SparkSession
from evallib.engine.storage import absolute, scheme_of
from evallib.errors import ConfigError
from evallib.lake.base import INTERNAL, RELEASED, WritableLake
from evallib.lake.completeness import FIRST_WRITTEN
from evallib.lake.folder import Folder
from evallib.lake.opening import held_format
from evallib.lake.parquet import ParquetLake
from evallib.tables import TABLES, dimension_columns

_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "oss", "wasb", "wasbs")


def open_output(config: Config, session: Callable[[], SparkSession]) -> WritableLake:
    """Writes nothing. `session` is called only if the output needs Spark or its settings."""
    output = config.output
    if not output:
        raise ConfigError("output: say where the tables go, with output.path.")
    _require_apart(config, output)
    _require_internal_apart(output)
    lake: WritableLake
    if output.database:
        spark = session()
        from evallib.lake.catalog import CatalogLake

        lake = CatalogLake(spark, output.database, output.format, config.tuning)
    else:
        assert output.path
        lake = _at_path(
            config, _folder(config, output.path, "output.path", session), output.format, session
        )
    given = {RELEASED: output.reports, INTERNAL: output.internal}
    lake.elsewhere = {
        kind: _folder(config, path, f"output.{kind}", session)
        for kind, path in given.items()
        if path
    }
    for folder in lake.elsewhere.values():
        _ = folder.filesystem  # one that cannot be written to is refused now, before the count
    require_own(lake, config)
    return lake


def format_at_path(config: Config) -> str | None:
    """The format that the tables under `output.path` are to have, or else have already."""
    if not (config.output and config.output.path):
        return None
    folder = Folder(config.output.path)
    return config.output.format or (held_format(folder) if folder.reachable else None)


def _at_path(
    config: Config, folder: Folder, configured: str | None, session: Callable[[], SparkSession]
) -> WritableLake:
    if configured == "iceberg" and scheme_of(folder.location) in _OBJECT_STORES:
        raise ConfigError(
            "output.path: on an object store, Iceberg needs a catalog to commit safely. "
            "Give output.database, or use the format delta or parquet."
        )
    seen = folder.reachable or configured in (None, "parquet")
    format = configured or (held_format(folder) if seen else None) or "parquet"
    if seen:
        _require_format(folder, format)
    if format != "parquet":
        spark = session()
        from evallib.lake.spark_tables import SparkLake

        return SparkLake(spark, folder, format, config.tuning)
    if not folder.replaces_in_one_step:
        raise ConfigError(
            f"output.path: from here, a file in {folder.location} cannot be replaced in one step, "
            "so a reader could miss a date. Set output.format to delta or iceberg."
        )
    return ParquetLake(folder)


def _folder(
    config: Config, location: str, setting: str, session: Callable[[], SparkSession]
) -> Folder:
    folder = Folder(location, config.tuning, writing=True)
    if not folder.is_local and find_spec("pyspark"):
        session()  # its settings say how to write there
    path = folder.address()
    while folder.is_local and not os.path.isdir(path):
        if os.path.lexists(path):
            raise ConfigError(f"{setting}: {path} is not a folder. Give a folder, new or old.")
        path = os.path.dirname(path)
    return folder


def _require_format(folder: Folder, format: str) -> None:
    if (held := held_format(folder)) not in (None, format):
        raise ConfigError(
            f"output.format: {folder.location} holds {held} tables, not {format}. "
            f"Set the format to {held}, or give a new path."
        )


def require_own(lake: WritableLake, config: Config, as_of: date | None = None) -> None:
    """Refuse an output that is another's. A run asks again once it holds the write lock."""
    if config.output and config.output.path and lake.folder.reachable:
        _require_format(lake.folder, lake.format)
    held = lake.tables()
    ours = dimension_columns(config.cohort_dimensions, {}, bool(config.classes)).values()
    spellings = {column.casefold(): column for column in ours}
    for table in held:
        columns = lake.schema(table).names
        if not {"evaluation", "as_of_date", "run_id"} <= set(columns):
            raise ConfigError(
                f"output: {lake.location} has a table {table} that evallib did not write. "
                "Give the evaluation an output of its own."
            )
        for column in (c for c in columns if spellings.get(c.casefold(), c) != c):
            raise ConfigError(
                f"cohorts: earlier runs in {lake.location} spell the dimension "
                f"{spellings[column.casefold()]!r} as {column!r}, and SQL cannot tell the two "
                "apart. Give it the earlier name, under dimensions."
            )
    # A first run that was killed leaves cohort_metrics without runs.
    for table in (table for table in ("runs", FIRST_WRITTEN) if table in held):
        if dates := lake.dates(table):
            for day in {dates[-1], as_of} & set(dates) if table == "runs" else ():
                assert day
                lake.require_known(day)
            for name in lake.distinct(table, dates[-1], "evaluation") - {config.name}:
                raise ConfigError(
                    f"output: {lake.location} holds the evaluation {name!r}, and this one is "
                    f"named {config.name!r}. Give it an output of its own, or the same name."
                )
            return


def _require_apart(config: Config, output: Output) -> None:
    """Refuse results among the predictions, where the next run would read them as such."""
    written = [(x, ["2000-01-01.html"]) for x in (output.reports, output.internal)]
    written += [(output.path, [table, "as_of_date=2000-01-01", "data.parquet"]) for table in TABLES]
    written += [(output.path, [kind, "2000-01-01.html"]) for kind in (RELEASED, INTERNAL)]
    sources = {"input.path": config.input.path, "label.path": config.label and config.label.path}
    for setting, source in sources.items():
        for root, within in written:
            if source and root and _overlap(_parts(source), _parts(root), within):
                raise ConfigError(
                    f"output: the results in {root} would be mixed with {setting}, {source}. "
                    "Give the output a folder outside the input."
                )


def _require_internal_apart(output: Output) -> None:
    shared = output.reports or (output.path and f"{output.path}/{RELEASED}")
    if (
        shared
        and output.internal
        and _parts(output.internal)[: len(_parts(shared))] == _parts(shared)
    ):
        raise ConfigError(
            f"output.internal: exact reports would be among the released ones in {shared}. "
            "Give them a folder of their own."
        )


def _overlap(source: list[str], root: list[str], within: list[str]) -> bool:
    file = root + within
    same = [a == b or fnmatchcase(b, a) for a, b in zip(source, file, strict=False)]
    if source[: len(root) + 1] == file[: len(root) + 1]:
        return True
    # Readers pass over a folder whose name starts with a dot or an underscore.
    hidden = any(part[0] in "._" and "=" not in part for part in root[len(source) :])
    return len(source) <= len(file) and all(same) and not hidden


def _parts(path: str) -> list[str]:
    whole = absolute(path)
    whole = os.path.realpath(whole) if scheme_of(whole) == "file" else whole.replace("s3a:", "s3:")
    return [part for part in whole.split("/") if part]

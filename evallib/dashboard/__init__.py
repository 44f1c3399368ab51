"""`evallib dashboard`: a Superset bundle for one evaluation, and the views that it reads."""

import re
from pathlib import Path

import duckdb

from evallib.dashboard import bundle
from evallib.dashboard.layout import documents
from evallib.errors import ConfigError
from evallib.lake import Lake, open_lake
from evallib.lake.dialects import DUCKDB
from evallib.lake.views import READ_BY_VIEWS, script
from evallib.tables import TABLES


def write_dashboard(
    output: str, to: str | None, uri: str | None, edited: str | None, classes: bool = False
) -> Path:
    """With `uri`, `output` only names the evaluation, whose tables that database holds."""
    lake = None if uri else open_lake(output)
    name = min(lake.distinct("runs", lake.dates()[-1], "evaluation")) if lake else output
    slug = "-".join(re.findall(r"\w+", name.casefold()))[:60]
    folder = Path(to or f"superset-{slug}").expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        uri = f"duckdb:///{_write_views(lake, folder)}" if lake else str(uri)
        given = (
            bundle.read(Path(edited))
            if edited
            else documents(classes or bool(lake and "cohort_averages" in lake.tables()))
        )
        whose = lake.folder.address() if lake else f"{uri} {name}"
        bundle.write(bundle.bound(given, name, slug, whose, uri), folder / "dashboard.zip")
    except OSError as error:
        raise ConfigError(f"Cannot write the dashboard to {folder} ({error}).") from error
    return folder / "dashboard.zip"


def _write_views(lake: Lake, folder: Path) -> Path:
    if lacking := [
        table
        for table in READ_BY_VIEWS
        if table not in lake.tables() and not TABLES[table].with_classes
    ]:
        raise ConfigError(f"{lake.location} has no {lacking[0]} yet. Run its latest date again.")
    if "?" in str(folder):
        raise ConfigError(f"--to: Superset cannot open a path with a ?, such as {folder}.")
    views, fresh = folder / "views.duckdb", folder / "new.duckdb"
    fresh.unlink(missing_ok=True)
    # Superset takes DuckDB 1.x. It locks the old file, so that is replaced and not opened.
    with duckdb.connect(fresh, config={"storage_compatibility_version": "v1.0.0"}) as connection:
        connection.execute(";".join(script(lake, DUCKDB)))
    return fresh.replace(views)

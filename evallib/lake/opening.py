"""Opening an output for reading, in whichever format it turns out to be."""

from evallib.engine.table_formats import stored_format
from evallib.errors import ConfigError, EvallibError
from evallib.lake.base import Lake
from evallib.lake.folder import Folder
from evallib.lake.parquet import ParquetLake
from evallib.tables import TABLES


def open_lake(output: str, needs_runs: bool = True) -> Lake:
    """Open an output by its path for reading, without Spark."""
    folder = Folder(output)
    found = held_format(folder)
    if found is None:
        raise ConfigError(
            f"{output} holds no result tables. Give the output.path of a run; paths start from "
            "the working directory."
        )
    lake = _reader(found, folder)
    dates = lake.dates() if "runs" in lake.tables() else []
    if dates:
        lake.require_known(dates[-1])
    elif needs_runs:
        raise ConfigError(f"{output} holds no finished run: one was cut short. Run it again.")
    return lake


def _reader(found: str, folder: Folder) -> Lake:
    if found == "parquet":
        return ParquetLake(folder)
    from evallib.lake import readers

    try:
        return readers.DeltaReader(folder) if found == "delta" else readers.IcebergReader(folder)
    except ModuleNotFoundError as error:
        raise EvallibError(
            f"{folder.location} is in {found.title()} format. To read it without Spark, "
            f"run `pip install {error.name}`."
        ) from error


def held_format(folder: Folder) -> str | None:
    """None for a folder that has no result table yet."""
    try:
        present = {info.base_name for info in folder.list() if not info.is_file}
        for table in (table for table in TABLES if table in present):
            if found := stored_format(folder.filesystem, folder.path(table)):
                return found
            if ParquetLake(folder).files(table):
                return "parquet"
    except OSError as error:
        raise ConfigError(f"{folder.location}: cannot read this folder ({error}).") from error
    return None

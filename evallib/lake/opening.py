"""Telling an output's format from what it holds."""

from evallib.errors import ConfigError
from evallib.lake.base import Lake
from evallib.lake.folder import Folder
from evallib.lake.parquet import ParquetLake
from evallib.storage import stored_format
from evallib.tables import TABLES


def open_lake(output: str) -> Lake:
    """Open an output by its path for reading, without Spark."""
    folder = Folder(output)
    found = held_format(folder)
    if found is None:
        raise ConfigError(
            f"{output} holds no result tables. Give the output.path of a run; paths start from "
            "the working directory."
        )
    return ParquetLake(folder)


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

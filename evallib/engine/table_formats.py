"""Recognising a Delta or Iceberg table by its files."""

import posixpath
import re

from pyarrow import fs

from evallib.config import Location
from evallib.engine.storage import Unreachable, locate
from evallib.errors import InputError

METADATA_FILE = ".metadata.json"


def table_format(location: Location) -> str | None:
    """`delta`, `iceberg` or `catalog`; None for plain files.

    The files of a Delta or Iceberg table include rows that were deleted or never committed, so a
    path that would read them as plain files is an error.
    """
    if location.table:
        return "catalog"
    if location.format in ("delta", "iceberg") or not location.path:
        return location.format
    if location.path.endswith(METADATA_FILE):
        return "iceberg"
    try:
        filesystem, root = locate(location.path)
        held, folder = _enclosing_table(filesystem, root)
    except (Unreachable, OSError):
        return None  # whatever reads the path reports it, if it cannot either
    if held and folder != root:
        raise InputError(
            f"{location.path} is inside the {held.title()} table {folder}, whose files may hold "
            "deleted rows. Give the table's own path, and choose rows with input.where."
        )
    if held and location.format:
        raise InputError(
            f"{location.path} holds a table in {held.title()} format, and as {location.format} "
            "its deleted rows would be read too. Leave out the format."
        )
    return held


def _enclosing_table(filesystem: fs.FileSystem, path: str) -> tuple[str | None, str]:
    """The format and root of the table that a path is in, if it is a file, glob or partition."""
    inside = filesystem.get_file_info(path).type != fs.FileType.Directory
    if inside and not any(mark in path for mark in ("*", "?", "[", "{", ".parquet")):
        return None, path
    while True:
        if not inside and (held := stored_format(filesystem, path)):
            return held, path
        parent, name = posixpath.split(path)
        if not (inside or name == "data" or set(name) & set("=*?[{")) or not parent.strip("/"):
            return None, path
        path, inside = parent, False


def stored_format(filesystem: fs.FileSystem, folder: str) -> str | None:
    """`delta` or `iceberg` if the folder is the root of such a table."""
    log, metadata = filesystem.get_file_info([f"{folder}/_delta_log", f"{folder}/metadata"])
    if log.type == fs.FileType.Directory:
        return "delta"
    if metadata.type == fs.FileType.Directory and iceberg_versions(filesystem, folder):
        return "iceberg"
    return None


def iceberg_versions(filesystem: fs.FileSystem, folder: str) -> dict[int, list[str]]:
    """The names of a table's metadata files by version, the one written last first."""
    versions: dict[int, list[str]] = {}
    listing = filesystem.get_file_info(fs.FileSelector(f"{folder}/metadata", True))
    for info in sorted(listing, key=lambda info: -(info.mtime_ns or 0)):
        found = re.fullmatch(r"(?:v(\d+)|(\d{5,})-[\w-]+)(\.gz)?\.metadata\.json", info.base_name)
        if found:
            versions.setdefault(int(found[1] or found[2]), []).append(info.base_name)
    return versions

"""Recognising a Delta, Iceberg or Hudi table by its files."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from pyarrow import fs

from evallib.config import Location
from evallib.engine.storage import Unreachable, absolute, locate
from evallib.errors import InputError

METADATA_FILE = ".metadata.json"
MARKS = {"delta": "_delta_log", "hudi": ".hoodie", "iceberg": f"metadata/*{METADATA_FILE}"}
"""What lies at the root of each kind of table."""


def table_format(location: Location, finds: Callable[[str], bool] | None = None) -> str | None:
    """`delta`, `iceberg` or `catalog`; None for plain files.

    A table's files include rows that were deleted or never committed, so a path that would read
    them as plain files is an error. `finds` looks for a path or glob in pyarrow's place.
    """
    if location.table:
        return "catalog"
    if location.format in ("delta", "iceberg") or not location.path:
        return location.format
    if location.path.endswith(METADATA_FILE):
        return "iceberg"

    def format_at(folder: str) -> str | None:
        if finds is None:
            return stored_format(*locate(folder))
        return next((kind for kind, mark in MARKS.items() if finds(f"{folder}/{mark}")), None)

    root = location.path.rstrip("/") if finds else absolute(location.path)
    try:
        tables = ((kind, x) for x in _possible_roots(root) if (kind := format_at(x)))
        held, folder = next(tables, (None, root))
    except (Unreachable, OSError):
        return None  # whatever reads the path reports it, if it cannot either
    if held and (folder != root or held == "hudi"):
        raise _not_plain(location.path, held, folder)
    if held and location.format:
        raise InputError(
            f"{location.path} holds a table in {held.title()} format, and as {location.format} "
            "its deleted rows would be read too. Leave out the format."
        )
    return held


def _possible_roots(path: str) -> Iterator[str]:
    """A path, and the folders above it for as long as it is a file, a glob or a partition."""
    while True:
        parent, name = posixpath.split(path)
        yield path
        if not (name == "data" or re.search(r"[=*?\[{]|\.parquet$", name)) or not parent.strip("/"):
            return
        path = parent


def refuse_table_files(path: str, files: Iterable[str], listed: Iterable[str]) -> None:
    """Refuse files that belong to a table further down, whose mark is among the `listed` paths."""
    marks = {kind: re.escape(mark).replace(r"\*", "[^/]*") for kind, mark in MARKS.items()}
    pattern = re.compile("/(?:" + "|".join(f"(?P<{x}>{y})" for x, y in marks.items()) + ")$")
    tables = {x.string[: x.start()]: str(x.lastgroup) for x in map(pattern.search, listed) if x}
    for file in files if tables else ():
        for folder in (folder for folder in tables if file.startswith(f"{folder}/")):
            raise _not_plain(path, tables[folder], folder)


def _not_plain(path: str, kind: str, folder: str) -> InputError:
    advice = "Give the table's own path, and choose rows with input.where."
    if kind == "hudi":
        advice = "Name it as a `table` of Spark's catalog, or evaluate a DataFrame of it."
    return InputError(
        f"{path} leads inside the {kind.title()} table {folder}, whose files may hold deleted "
        f"rows. {advice}"
    )


def stored_format(filesystem: fs.FileSystem, folder: str) -> str | None:
    """`delta`, `hudi` or `iceberg` if the folder is the root of such a table."""
    found = filesystem.get_file_info([f"{folder}/{x.partition('/')[0]}" for x in MARKS.values()])
    held = [kind for kind, x in zip(MARKS, found, strict=True) if x.type == fs.FileType.Directory]
    return next((x for x in held if x != "iceberg" or iceberg_versions(filesystem, folder)), None)


def iceberg_versions(filesystem: fs.FileSystem, folder: str) -> dict[int, list[str]]:
    """The names of a table's metadata files by version, the one written last first."""
    versions: dict[int, list[str]] = {}
    listing = filesystem.get_file_info(fs.FileSelector(f"{folder}/metadata", True))
    for info in sorted(listing, key=lambda info: -(info.mtime_ns or 0)):
        found = re.fullmatch(r"(?:v(\d+)|(\d{5,})-[\w-]+)(\.gz)?\.metadata\.json", info.base_name)
        if found:
            versions.setdefault(int(found[1] or found[2]), []).append(info.base_name)
    return versions

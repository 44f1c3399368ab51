"""The files under a path, and their division among tasks."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from pyarrow import fs

from evallib.engine.commit_logs import committed
from evallib.engine.storage import locate
from evallib.engine.table_formats import refuse_table_files
from evallib.errors import InputError

# Besides Spark's: Office's locks, Hadoop's folder marks, and what Athena puts beside its results.
_HIDDEN = re.compile(r"\.|_[^=]*$|~\$|.*(_\$folder\$|\.metadata|-manifest\.csv)$")


@dataclass(frozen=True)
class File:
    path: str
    size: int
    modified: int | None
    partition: Mapping[str, Any]
    """The values of `column=value` folders: as text, or as scalars where Spark has typed them."""


@dataclass(frozen=True)
class Split:
    """A range of a file's bytes. A reader takes the row groups or lines that begin in it."""

    file: File
    start: int
    end: int

    @classmethod
    def whole(cls, file: File) -> "Split":
        return cls(file, 0, file.size)

    def of(self, groups: Sequence[int]) -> list[int]:
        """Those of a file's row groups or stripes that fall in the split, were all of one size."""
        step = self.file.size / max(len(groups), 1)
        return [x for at, x in enumerate(groups) if self.start <= step * (at + 0.5) < self.end]


class Absent(InputError):
    """Nothing is at the path, as far as pyarrow can see."""


def list_files(path: str, setting: str) -> tuple[fs.FileSystem, list[File]]:
    """The files at a path or glob. As in Spark, names that start with . or _ are passed over."""
    filesystem, root = locate(path)
    patterns: list[str] = []
    try:
        top = filesystem.get_file_info(root.rstrip("/"))
        if top.type == fs.FileType.NotFound and (wild := re.search(r"/[^/]*[*?\[]", root)):
            root, patterns = root[: wild.start()], root[wild.start() :].strip("/").split("/")
            top = filesystem.get_file_info(root)
        if top.type == fs.FileType.NotFound:
            raise Absent(
                f"{setting}: {path} does not exist. Paths start from the working directory."
            )
        found = [top] if top.is_file else committed(filesystem, top.path)
    except OSError as error:
        raise Absent(f"{setting}: {path} cannot be listed ({error}).") from error
    files = []
    for info in sorted(found, key=lambda info: info.path):
        parts = info.path[len(top.path) :].split("/")[1:]
        chosen = len(parts) >= len(patterns) and all(map(fnmatchcase, parts, patterns))
        if chosen and info.is_file and info.size and not any(map(_HIDDEN.match, parts)):
            files.append(File(info.path, info.size, info.mtime_ns, _partition(parts[:-1])))
    refuse_table_files(path, (file.path for file in files), (info.path for info in found))
    if not files:
        fault = "matches no file" if patterns else "is empty"
        raise InputError(f"{setting}: {path} {fault}. Check that the rows were written there.")
    return filesystem, files


def _partition(folders: list[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def fingerprint(files: Sequence[File]) -> str:
    listing = repr([(file.path, file.size, file.modified) for file in files])
    return f"{len(files)} files, {hashlib.sha256(listing.encode()).hexdigest()[:16]}"


def divide(files: Sequence[File], cores: int, most_bytes: int) -> list[list[Split]]:
    """Cut the files, end to end, into tasks of equal bytes that fill whole rounds of the cores."""
    total = sum(file.size for file in files)
    tasks = cores * -(-total // (cores * most_bytes))
    tasks = min(tasks, -(-total // (1 << 20)) + 1)
    each = -(-total // tasks)
    divided: list[list[Split]] = [[] for _ in range(tasks)]
    offset = 0
    for file in files:
        for task in range(offset // each, (offset + file.size - 1) // each + 1):
            divided[task].append(Split(file, task * each - offset, (task + 1) * each - offset))
        offset += file.size
    return divided

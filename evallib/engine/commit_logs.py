"""Which files of a folder its writer has committed, where the writer keeps a log of that.

A Spark streaming sink logs its files in `_spark_metadata`. Databricks marks each write with a
`_started_<id>` file, and lists what it added and removed in `_committed_<id>`.
"""

import json
import posixpath
import re
from urllib.parse import unquote

from pyarrow import fs

from evallib.engine.storage import read_bytes
from evallib.errors import InputError

_SINK_LOG = "_spark_metadata"


def committed(filesystem: fs.FileSystem, folder: str) -> list[fs.FileInfo]:
    """All that is under a folder, less the files of writes that failed, or that were replaced."""
    everything = fs.FileSelector(folder, recursive=True)
    listing = filesystem.get_file_info(everything)
    above = re.sub(r"(/[^/]*=[^/]*)*$", "", folder)  # the folder may be a partition of a sink
    logs = [*listing, filesystem.get_file_info(f"{above}/{_SINK_LOG}")]
    sinks = {x.path for x in logs if x.base_name == _SINK_LOG and x.type == fs.FileType.Directory}
    try:
        logged = {log.removesuffix(_SINK_LOG): _logged_by_sink(filesystem, log) for log in sinks}
        if logged:  # a batch may have been committed since the listing
            listing = filesystem.get_file_info(everything)
        for sink, names in logged.items():
            listing = [x for x in listing if not x.path.startswith(sink) or x.base_name in names]
        return _committed_on_databricks(filesystem, listing)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} has a log of its committed files that cannot be read ({error!r}). "
            "Load it with Spark, and evaluate the DataFrame or a table."
        ) from error


def _logged_by_sink(filesystem: fs.FileSystem, log: str) -> set[str]:
    """Each batch has a file, named by its number. A compacted one stands for all before it."""
    listing = filesystem.get_file_info(fs.FileSelector(log))
    numbered = ((re.fullmatch(r"(\d+)(\.compact)?", x.base_name), x.path) for x in listing)
    names = set()
    for _, path in sorted(((int(found[1]), x) for found, x in numbered if found), reverse=True):
        entries = read_bytes(filesystem, path).splitlines()[1:]  # the first line is a version
        names |= {unquote(posixpath.basename(json.loads(x)["path"])) for x in entries}
        if path.endswith(".compact"):
            break
    return names


def _committed_on_databricks(
    filesystem: fs.FileSystem, listing: list[fs.FileInfo]
) -> list[fs.FileInfo]:
    """A file whose write has left no marks is older than the last vacuum, and counts."""
    marked, added, removed = set(), set(), set()
    for info in listing:
        if mark := re.fullmatch(r"(.*)/_(started|committed)_(\w+)", info.path):
            marked.add((mark[1], mark[3]))
            if mark[2] == "committed" and info.size:
                changes = json.loads(read_bytes(filesystem, info.path))
                added |= {f"{mark[1]}/{name}" for name in changes["added"]}
                removed |= {f"{mark[1]}/{name}" for name in changes["removed"]}

    def counts(path: str) -> bool:
        write = re.fullmatch(r"(.*)/[^/]*-tid-(\d+)-[^/]*", path)
        return path not in removed and (path in added or not (write and write.groups() in marked))

    return [info for info in listing if counts(info.path)] if marked else listing

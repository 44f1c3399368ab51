"""From a path as the user wrote it to a file system that pyarrow can open."""

import os

from pyarrow import fs

from evallib.errors import ConfigError


def locate(path: str) -> tuple[fs.FileSystem, str]:
    """Return the file system that holds `path`, and the path within it."""
    if "://" not in path:
        return fs.LocalFileSystem(), os.path.abspath(os.path.expanduser(path))
    try:
        return fs.FileSystem.from_uri(path)
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: cannot open this location ({error}).") from error

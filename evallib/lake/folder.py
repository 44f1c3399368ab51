"""The folder that an output lives in: locking it, and replacing its files whole."""

import errno
import os
import posixpath
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from pyarrow import fs

from evallib.config import Tuning
from evallib.engine import hadoop
from evallib.engine.storage import Unreachable, absolute, is_s3, locate, scheme_of
from evallib.errors import EvallibError
from evallib.lake.locks import exclusively


class Folder:
    def __init__(self, location: str, tuning: Tuning | None = None, writing: bool = False) -> None:
        """Opened for `writing`, it takes Spark's own client where pyarrow would write otherwise."""
        self._writing = writing
        self.location, self._lease = location, (tuning or Tuning()).lease_seconds
        self.is_local = scheme_of(location) == "file"
        self._lock_id: str | None = None

    @cached_property
    def _located(self) -> tuple[fs.FileSystem, str]:
        # pyarrow can reach HDFS too, but its rename there does not replace a file.
        if scheme_of(self.location) in hadoop.ATOMIC and (found := hadoop.locate(self.location)):
            return found
        try:
            return locate(self.location, self._writing)
        except Unreachable:
            if found := hadoop.locate(self.location):
                return found
            raise

    @property
    def replaces_in_one_step(self) -> bool:
        if scheme_of(self.location) in hadoop.ATOMIC:
            return isinstance(self.filesystem, fs.PyFileSystem)
        return self.filesystem.type_name in ("local", "gcs", "abfs") or is_s3(self.location)

    @cached_property
    def reachable(self) -> bool:
        """False where a platform lets only its catalog touch the folder of a database."""
        try:
            self.list("_staging")
        except (Unreachable, OSError):
            return False
        return True

    @property
    def filesystem(self) -> fs.FileSystem:
        return self._located[0]

    def path(self, relative: str = "") -> str:
        """The path within `filesystem`."""
        return f"{self._located[1]}/{relative}".rstrip("/")

    def address(self, relative: str = "") -> str:
        """The path as another program would be given it."""
        return f"{absolute(self.location)}/{relative}".rstrip("/")

    def list(self, relative: str = "", recursive: bool = False) -> list[fs.FileInfo]:
        found: list[fs.FileInfo] = self.filesystem.get_file_info(
            fs.FileSelector(self.path(relative), allow_not_found=True, recursive=recursive)
        )
        return found

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Be the only writer. Whatever is already staged was left by a killed run."""
        if self._lock_id:
            yield
            return
        try:
            if not self._writing and is_s3(self.location):
                locate(self.location, writing=True)  # which refuses what it could not honour
            self._make_folder(self.path("_staging"))
            with exclusively(self.filesystem, self.path("_staging"), self._lease):
                self._lock_id = own = uuid.uuid4().hex
                try:
                    self._clear_staging(".staged")
                    yield
                finally:
                    self._lock_id = None
                    # Only its own: a run that slept past its lease is no longer alone here.
                    with suppress(OSError):  # the next writer will try again
                        self._clear_staging(f".{own}.staged")
        except OSError as error:
            raise EvallibError(
                f"output: cannot write to {self.location} ({error}). Mend that and rerun."
            ) from error

    def stage(self) -> str:
        """A new path to write to under the lock, where no reader of a table looks."""
        return self.path(f"_staging/{uuid.uuid4().hex}.{self._lock_id}.staged")

    def replace(self, staged: str, relative: str) -> None:
        target = self.path(relative)
        if self.is_local:
            # Or a power cut could leave the new name on a file whose bytes never reached the disk.
            _sync(staged)
        self._make_folder(posixpath.dirname(target))
        self.filesystem.move(staged, target)

    def write_file(self, relative: str, data: bytes) -> str:
        with self.write_lock():
            staged = self.stage()
            with self.filesystem.open_output_stream(staged) as file:
                file.write(data)
            self.replace(staged, relative)
        return f"{self.location.rstrip('/')}/{relative}"

    def _make_folder(self, path: str) -> None:
        # An object store has no folders, and making one asks for rights to the whole bucket.
        if not is_s3(self.location) and self.filesystem.type_name != "gcs":
            self.filesystem.create_dir(path)

    def _clear_staging(self, ending: str) -> None:
        for info in self.list("_staging"):
            if info.path.endswith(ending):
                self.filesystem.delete_file(info.path)


def _sync(path: str) -> None:
    """It opens the file only to read, since a mounted object store lets none be written twice."""
    with open(path, "rb") as file:
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (errno.EBADF, errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
                raise

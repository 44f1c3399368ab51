"""Spark's own file systems, HDFS above all, behind pyarrow's interface. For the driver only."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import fs

from evallib.engine.session import SparkSession, is_remote, running_session
from evallib.engine.storage import absolute, is_s3

ATOMIC = ("hdfs", "viewfs")
"""The schemes on which Hadoop can rename one file over another in one step."""


def locate(path: str) -> tuple[fs.FileSystem, str] | None:
    """A path's file system and the path within it. None unless a session with a JVM runs."""
    spark = running_session()
    if spark is None or is_remote(spark):
        return None
    return fs.PyFileSystem(_Hadoop(spark)), absolute(path)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except Py4JJavaError as error:
        reason = error.java_exception.toString().splitlines()[0]
        kind = FileNotFoundError if "FileNotFoundException" in reason else OSError
        raise kind(reason) from None
    except PySparkException as error:
        raise OSError(str(error).splitlines()[0]) from None


class _Hadoop(fs.FileSystemHandler):
    """Its paths are whole URIs. It implements only what an output needs."""

    def __init__(self, spark: SparkSession) -> None:
        session: Any = spark
        self._jvm, self._gateway = session._jvm, session.sparkContext._gateway
        self._hadoop = self._jvm.org.apache.hadoop.fs
        self._settings = session._jsparkSession.sessionState().newHadoopConf()

    def _at(self, path: str) -> tuple[Any, Any]:
        place = self._hadoop.Path(path)
        return place.getFileSystem(self._settings), place

    @staticmethod
    def _info(path: str, status: Any) -> fs.FileInfo:
        kind = fs.FileType.Directory if status.isDirectory() else fs.FileType.File
        modified = status.getModificationTime() * 1_000_000
        return fs.FileInfo(path, kind, mtime_ns=modified, size=status.getLen())

    def get_type_name(self) -> str:
        return "hadoop"

    def normalize_path(self, path: str) -> str:
        return path

    @_as_os_errors()
    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return [
            self._info(path, system.getFileStatus(place))
            if system.exists(place)
            else fs.FileInfo(path, fs.FileType.NotFound)
            for path, (system, place) in zip(paths, map(self._at, paths), strict=True)
        ]

    @_as_os_errors()
    def get_file_info_selector(self, selector: fs.FileSelector) -> list[fs.FileInfo]:
        system, place = self._at(selector.base_dir)
        if selector.allow_not_found and not system.exists(place):
            return []
        found = [
            self._info(f"{selector.base_dir}/{status.getPath().getName()}", status)
            for status in system.listStatus(place)
        ]
        for folder in [info for info in found if selector.recursive and not info.is_file]:
            found += self.get_file_info_selector(fs.FileSelector(folder.path, True, True))
        return found

    @_as_os_errors()
    def create_dir(self, path: str, recursive: bool) -> None:
        system, place = self._at(path)
        system.mkdirs(place)

    @_as_os_errors()
    def delete_file(self, path: str) -> None:
        system, place = self._at(path)
        system.delete(place, False)

    @_as_os_errors()
    def move(self, src: str, dest: str) -> None:
        (system, source), (_, target) = self._at(src), self._at(dest)
        if system.getUri().getScheme() in ATOMIC:
            kind = getattr(self._hadoop, "Options$Rename")
            options = self._gateway.new_array(kind, 1)
            options[0] = kind.OVERWRITE
            context = self._hadoop.FileContext.getFileContext(system.getUri(), self._settings)
            context.rename(source, target, options)
            return
        if is_s3(src):  # an upload replaces an object in one step, as Hadoop's rename does not
            with tempfile.TemporaryDirectory() as folder:
                local = self._hadoop.Path("file", "", f"{folder}/moved")
                system.copyToLocalFile(False, source, local, True)
                system.copyFromLocalFile(False, True, local, target)
            system.delete(source, False)
            return
        system.delete(target, False)
        if not system.rename(source, target):
            raise OSError(f"cannot rename {src} to {dest}")

    @_as_os_errors()
    def open_input_file(self, path: str) -> pa.NativeFile:
        system, place = self._at(path)
        size, read = system.getFileStatus(place).getLen(), self._jvm.org.apache.commons.io.IOUtils
        return pa.PythonFile(_Download(system.open(place), size, read.toByteArray), "r")

    def open_output_stream(self, path: str, metadata: Any) -> pa.NativeFile:
        @_as_os_errors()
        def send(local: str) -> None:
            system, place = self._at(path)
            system.copyFromLocalFile(False, True, self._hadoop.Path("file", "", local), place)

        return pa.PythonFile(_Upload(send), "w")

    def _unneeded(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    open_input_stream = open_input_file
    copy_file = delete_dir = delete_dir_contents = delete_root_dir_contents = _unneeded
    open_append_stream = _unneeded


class _Download(io.RawIOBase):
    def __init__(self, stream: Any, size: int, take: Any) -> None:
        self._stream, self._size, self._take, self._at = stream, size, take, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    @_as_os_errors()
    def read(self, size: int = -1) -> bytes:
        left = self._size - self._at
        self._stream.seek(self._at)
        data = bytes(self._take(self._stream, left if size < 0 else min(size, left)))
        self._at += len(data)
        return data

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()


class _Upload(io.FileIO):
    """A file that is written to the driver's disk first, since Py4J passes bytes slowly."""

    def __init__(self, send: Any) -> None:
        descriptor, self._local = tempfile.mkstemp()
        self._send = send
        super().__init__(descriptor, "w")

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        try:
            self._send(self._local)
        finally:
            os.remove(self._local)

"""One writer at a time in a folder, so that overlapping runs cannot interleave their tables."""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from evallib.engine.progress import log

_WAITING = "Waiting for another run to finish writing"


@contextmanager
def exclusively(filesystem: fs.FileSystem, folder: str, lease: float) -> Iterator[None]:
    lock = _file_lock(folder) if isinstance(filesystem, fs.LocalFileSystem) else None
    with lock or _lease(filesystem, folder, lease):
        yield


def _file_lock(folder: str) -> AbstractContextManager[object] | None:
    """The system frees this lock the moment its holder dies. None where there are no such locks."""
    try:
        import fcntl
    except ImportError:
        return None
    if not _can_append(folder):
        return None
    file = open(f"{folder}/lock", "ab")  # noqa: SIM115 - closing it frees the lock
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.warning(_WAITING)
        fcntl.flock(file, fcntl.LOCK_EX)
    except OSError:
        file.close()
        return None
    return file


def _can_append(folder: str) -> bool:
    """A mounted object store, such as a Databricks volume, cannot. Its locks are per machine."""
    probe = Path(folder, f"{uuid.uuid4().hex}.probe")
    try:
        for mode in ("wb", "ab"):
            with open(probe, mode) as file:
                file.write(b"\n")
    except OSError:
        return False
    finally:
        probe.unlink(missing_ok=True)
    return True


@contextmanager
def _lease(filesystem: fs.FileSystem, folder: str, seconds: float) -> Iterator[None]:
    """Write a ticket, then list: of two writers, at least one sees the other and steps back.

    This asks of a store only that a listing shows every finished write. Tickets are dated by the
    store's clock, so the writers' clocks need not agree. One that is not renewed lapses.
    """
    ticket, done = f"{folder}/{uuid.uuid4().hex}.ticket", threading.Event()

    def write() -> None:
        with filesystem.open_output_stream(ticket) as file:
            file.write(b"evallib is writing here")

    def renew() -> None:
        while not done.wait(seconds / 6):
            with suppress(OSError):  # there are five more chances
                write()

    renewing = threading.Thread(target=renew, daemon=True)
    try:
        write()
        told = False
        while _has_rival(filesystem, folder, ticket, seconds):
            filesystem.delete_file(ticket)
            if not told:
                log.warning(_WAITING)
                told = True
            time.sleep(random.uniform(0.2, 2))
            write()
        renewing.start()
        yield
    finally:
        done.set()
        if renewing.is_alive():
            renewing.join()
        with suppress(OSError):  # it will lapse
            filesystem.delete_file(ticket)


def _has_rival(filesystem: fs.FileSystem, folder: str, own: str, seconds: float) -> bool:
    listing = filesystem.get_file_info(fs.FileSelector(folder))
    written = {info.path: info.mtime_ns for info in listing if info.path.endswith(".ticket")}
    oldest_alive = written.pop(own) - seconds * 1e9
    for path in [path for path, moment in written.items() if moment < oldest_alive]:
        with suppress(FileNotFoundError):
            filesystem.delete_file(path)
        del written[path]
    return bool(written)

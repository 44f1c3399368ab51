"""Keeping large tables out of the driver's memory until they are read."""

import mmap
import tempfile

import pyarrow as pa

from evallib.errors import EvallibError


class Spill:
    """Tables in temporary files that have no name, and that go when the tables do."""

    def __init__(self, from_rows: int) -> None:
        self.from_rows = from_rows
        self._maps: list[mmap.mmap] = []

    def keep(self, rows: pa.Table) -> pa.Table:
        """The same rows. If they are many, they now lie in a file that is mapped to memory."""
        if len(rows) < self.from_rows:
            return rows
        try:
            with tempfile.TemporaryFile() as file:
                with pa.ipc.new_stream(file, rows.schema) as writer:
                    writer.write_table(rows, max_chunksize=self.from_rows)
                file.flush()
                self._maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except OSError as error:
            raise EvallibError(
                f"The results of {len(rows):,} cohorts cannot be kept in {tempfile.gettempdir()} "
                f"({error.strerror}). Free some space there, or set TMPDIR to another folder."
            ) from error
        return pa.ipc.open_stream(pa.py_buffer(self._maps[-1])).read_all()

    def put_away(self) -> None:
        """Give back the memory of all that has been read. It is read again when next used."""
        for mapped in self._maps if hasattr(mmap, "MADV_DONTNEED") else ():
            mapped.madvise(mmap.MADV_DONTNEED)

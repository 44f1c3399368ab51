"""ORC, a stripe at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyarrow import orc

from evallib.inputs.files import File, Split
from evallib.inputs.formats import DataFile, FileSet


class OrcFile(DataFile):
    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        with self._reader() as reader:
            self.schema, self.rows = reader.schema, reader.nrows

    def read(
        self, split: Split, names: list[str], repetitive: set[str], batch_rows: int
    ) -> Iterator[pa.Table]:
        # ORC takes a dot in a name for a path, and gives no count of rows without a column.
        columns = None if not names or any("." in name for name in names) else names
        with self._reader() as reader:
            for stripe in split.of(range(reader.nstripes)):
                table = pa.Table.from_batches([reader.read_stripe(stripe, columns)])
                yield from (table.slice(at, batch_rows) for at in range(0, len(table), batch_rows))

    @contextmanager
    def _reader(self) -> Iterator[orc.ORCFile]:
        try:
            with self.file_set.filesystem.open_input_file(self.file.path) as source:
                yield orc.ORCFile(source)
        except (pa.ArrowException, OSError) as error:
            raise self.unreadable("ORC", error) from error

"""Parquet read with pyarrow, which spares the slow handover of text from the JVM."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evallib.inputs.files import File, Split
from evallib.inputs.formats import DataFile, FileSet


class ParquetFile(DataFile):
    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        try:
            self.footer = pq.read_metadata(file.path, filesystem=file_set.filesystem)
            schema = self.footer.schema.to_arrow_schema()
        except (pa.ArrowException, OSError) as error:
            raise self.unreadable("Parquet", error) from error
        self.leaves = [self.footer.schema.column(at) for at in range(self.footer.num_columns)]
        # Spark writes instants as INT96, which pyarrow takes for times without a zone.
        self.instants = {leaf.path for leaf in self.leaves if leaf.physical_type == "INT96"}
        self.schema = pa.schema(
            x.with_type(pa.timestamp("us", "UTC")) if x.name in self.instants else x for x in schema
        )
        self.groups = list(range(self.footer.num_row_groups))
        self.rows = self.footer.num_rows

    def prune(self, path: str, rules_out: Callable[[Any, Any], bool]) -> None:
        """Forget the row groups that a column's extremes rule out."""
        at = next((at for at, leaf in enumerate(self.leaves) if leaf.path == path), None)
        if at is None:
            return

        def matters(group: int) -> bool:
            known = self.footer.row_group(group).column(at).statistics
            if not (known and known.has_min_max and known.has_null_count) or known.null_count:
                return True
            try:
                return not rules_out(known.min, known.max)
            except (OverflowError, ValueError):  # a date beyond those that Python has
                return True

        self.groups = list(filter(matters, self.groups))
        self.rows = sum(self.footer.row_group(group).num_rows for group in self.groups)

    def read(
        self, split: Split, names: list[str], repetitive: set[str], batch_rows: int
    ) -> Iterator[pa.Table]:
        try:
            with pq.ParquetFile(
                self.file.path,
                filesystem=self.file_set.filesystem,
                metadata=self.footer,
                read_dictionary=[leaf.path for leaf in self.leaves if leaf.path in repetitive],
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
            ) as parquet:
                for group in split.of(self.groups):
                    for batch in parquet.iter_batches(batch_rows, [group], names, False):
                        table = pa.Table.from_batches([batch])
                        for name in self.instants.intersection(names):
                            at, field = table.column_names.index(name), self.schema.field(name)
                            table = table.set_column(at, field, table[name].cast(field.type))
                        yield table
        except (pa.ArrowException, OSError) as error:
            raise self.unreadable("Parquet", error) from error

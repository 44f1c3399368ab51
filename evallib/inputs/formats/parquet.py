"""Parquet read with pyarrow, which spares the slow handover of text from the JVM."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evallib.inputs.classes import with_classes
from evallib.inputs.files import File, Split
from evallib.inputs.formats import DataFile, FileSet

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


class ParquetFile(DataFile):
    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        try:
            self.footer = pq.read_metadata(file.path, filesystem=file_set.filesystem)
            metadata = self.footer.metadata or {}
            _learn_pandas_types(metadata.get(b"pandas", b""))
            schema = self.footer.schema.to_arrow_schema()
        except (pa.ArrowException, OSError) as error:
            raise self.unreadable("Parquet", error) from error
        self.leaves = [self.footer.schema.column(at) for at in range(self.footer.num_columns)]
        by_spark = json.loads(metadata.get(_SPARK_SCHEMA, "{}"))
        notes = {field["name"]: field["metadata"] for field in by_spark.get("fields", ())}
        leaves = iter(self.leaves)
        self.schema = pa.schema(
            with_classes(_with_instants(x, leaves), notes.get(x.name, {})) for x in schema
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
                        schema = pa.schema(map(self._as_written, batch.schema))
                        yield pa.Table.from_batches([batch]).cast(schema)
        except (pa.ArrowException, OSError) as error:
            raise self.unreadable("Parquet", error) from error

    def _as_written(self, field: pa.Field) -> pa.Field:
        return self.schema.field(field.name) if "timestamp" in str(field.type) else field


def _learn_pandas_types(described: bytes) -> None:
    """pyarrow takes periods for integers, and intervals for pairs, until pandas has made one."""
    if re.search(rb"(period|interval)\[", described):
        import pandas as pd

        pa.array(pd.array([], "period[D]"))


def _with_instants(field: pa.Field, leaves: Iterator[pq.ColumnSchema]) -> pa.Field:
    """Spark writes instants as INT96, which pyarrow takes for times without a zone."""
    kind = getattr(field.type, "storage_type", field.type)
    inner = [_with_instants(kind.field(at), leaves) for at in range(kind.num_fields)]
    if not inner and next(leaves).physical_type == "INT96":
        return field.with_type(pa.timestamp("us", "UTC"))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(inner[0]))
    return field.with_type(pa.struct(inner)) if pa.types.is_struct(field.type) else field

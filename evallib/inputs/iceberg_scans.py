"""The Parquet files that Spark has planned to read of an Iceberg table, where they say it all."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evallib.engine.spark_sql import class_of, items
from evallib.inputs.files import File


@dataclass(frozen=True)
class IcebergScan:
    files: list[File]
    ids: dict[str, int]
    """Iceberg knows a column by its id. A file may hold it under a former name, or lack it."""

    @classmethod
    def of(cls, node: Any, names: set[str], most: int) -> "IcebergScan | None":
        """None for any other scan, where rows are deleted or filtered, or past `most` files."""
        if class_of(node) != "BatchScanExec" or class_of(node.scan()) != "SparkBatchQueryScan":
            return None
        table, shown = node.table().table(), node.scan().description()
        # Any other way to the files has settings of its own, which Arrow would not follow.
        if (class_of(table), class_of(table.io())) != ("BaseTable", "HadoopFileIO"):
            return None
        named = re.search(r"schemaId=(\d+)", shown)
        if not (schema := named and table.schemas().get(int(named[1]))):
            return None
        fields = [schema.findField(name) for name in names]
        groups = (partition.taskGroup() for partition in items(node.inputPartitions()))
        planned: Counter[str] = Counter()
        sizes: dict[str, int] = {}
        for task in (task for group in groups for task in group.tasks().toArray()):
            file = task.file()
            whole = not task.deletes().size() and task.residual().op().name() == "TRUE"
            if not whole or file.format().name() != "PARQUET" or len(sizes) >= most:
                return None
            sizes[path := file.location()] = file.fileSizeInBytes()
            planned[path] += task.length()
        if not all(fields) or any(planned[path] > size for path, size in sizes.items()):
            return None  # a column of metadata, or a file that the table lists twice
        files = [File(path, size, None, {}) for path, size in sizes.items()]
        return cls(files, {field.name(): field.fieldId() for field in fields})

    def agrees_with(self, stored: pa.Schema) -> bool:
        """Whether a file has each wanted column under its present name."""
        held = {x.name: (x.metadata or {}).get(b"PARQUET:field_id") for x in stored}
        return all(held.get(name) == b"%d" % own for name, own in self.ids.items())

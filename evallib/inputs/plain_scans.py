"""The Parquet files behind a DataFrame or lake table, where they alone give its rows.

Reading those directly is several times faster than taking rows from the JVM. The files come from
the plan that Spark would run, after its optimiser and any plugins have had their say. If that plan
does more than scan Parquet and pick columns, the rows are left to Spark.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyarrow import fs
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from evallib.config import Location, Tuning
from evallib.engine.session import is_remote
from evallib.engine.spark_sql import class_of, items
from evallib.engine.storage import locate, scheme_of
from evallib.errors import EvallibError
from evallib.inputs import frames
from evallib.inputs.columns import InputColumn
from evallib.inputs.dates import Calendar
from evallib.inputs.file_scan import FileScan
from evallib.inputs.files import File
from evallib.inputs.formats import FileSet
from evallib.inputs.iceberg_scans import IcebergScan
from evallib.inputs.values import is_text, value_type

_PLAIN = (T.BooleanType, T.IntegralType, T.FloatType, T.DoubleType, T.DateType)
_PASSING_ROWS_ON = ("WholeStageCodegenExec", "InputAdapter", "ColumnarToRowExec")
_HARMLESS_OPTIONS = {"path", "paths", "basepath", "mergeschema", "versionasof"}
_MORE = "the table is more than a plain scan of Parquet files"
_SETTINGS = ("caseSensitive", "files.ignoreCorruptFiles", "files.ignoreMissingFiles")


class NotPlain(Exception):
    """Says why a DataFrame's rows cannot be taken from its files."""


def plain_scan(
    frame: DataFrame, columns: Sequence[InputColumn], calendar: Calendar, tuning: Tuning, table: str
) -> FileScan:
    if is_remote(frame.sparkSession) or frame.isStreaming:
        raise NotPlain("the DataFrame's plan cannot be inspected")
    if any(frame.sparkSession.conf.get(f"spark.sql.{x}") != "false" for x in _SETTINGS):
        raise NotPlain("the session changes how Spark reads files")
    selected = frames.select(frame, columns, table)
    try:
        # Where the date is a partition, the window leaves no filter: Spark just lists fewer files.
        plans = dict.fromkeys([frames.near_window(selected, calendar), selected])
        if not (found := next(filter(None, map(_bare_scan, plans)), None)):
            raise NotPlain(_MORE)
        node, fields = found
        names = {field.name for field in fields}
        iceberg = IcebergScan.of(node, names, tuning.driver_footers)
        if not (iceberg or _is_plain_parquet(node)):
            raise NotPlain(_MORE)
        for column, field in zip(columns, fields, strict=True):
            _require_plain(column, field)
        filesystem, files = _reachable(iceberg.files if iceberg else list(_files_of(node, names)))
        if calendar.window and len(files) > tuning.driver_footers:
            raise NotPlain("Spark can rule out its many files without opening them")
        columns = [replace(x, name=field.name) for x, field in zip(columns, fields, strict=True)]
        file_set = FileSet(filesystem, Location(), "input", tuning)
        scan = FileScan(file_set, "parquet", files, columns, calendar)
        opened = scan.open_some(len(files)) if iceberg else scan.open_some()
    except (Py4JError, PySparkException, OSError, EvallibError) as error:
        raise NotPlain("the table has no files that Arrow can open") from error
    alike = (y.name in x.file.partition or _stores(x.schema, y) for x in opened for y in fields)
    if not all(alike) or (iceberg and not all(iceberg.agrees_with(x.schema) for x in opened)):
        raise NotPlain("the table's files store its columns under other names or types")
    return scan


def _bare_scan(frame: DataFrame) -> tuple[Any, list[T.StructField]] | None:
    """The node that scans files for a frame, and the stored field behind each of its columns."""
    node = frame._jdf.queryExecution().executedPlan()
    wanted = [column.exprId().id() for column in items(node.output())]
    while (kind := class_of(node)) in (*_PASSING_ROWS_ON, "ProjectExec"):
        if kind == "ProjectExec":
            made = {column.exprId().id(): column for column in items(node.projectList())}
            sources = [made[column] for column in wanted]
            sources = [x.child() if class_of(x) == "Alias" else x for x in sources]
            if any(class_of(source) != "AttributeReference" for source in sources):
                return None
            wanted = [source.exprId().id() for source in sources]
        node = node.children().head()
    if kind not in ("FileSourceScanExec", "BatchScanExec"):
        return None
    schema = T.StructType.fromJson(json.loads(node.schema().json()))
    stored = dict(zip((x.exprId().id() for x in items(node.output())), schema, strict=True))
    return node, [stored[column] for column in wanted]


def _is_plain_parquet(node: Any) -> bool:
    if class_of(node) != "FileSourceScanExec":
        return False
    kind = class_of((relation := node.relation()).fileFormat())
    # Delta's reader version 1 has no deletion vectors, column mapping or widened types.
    plain = kind == "ParquetFileFormat" or (
        kind == "DeltaParquetFileFormat" and relation.location().protocol().minReaderVersion() == 1
    )
    options = relation.options().keys().mkString("\n").lower().split()
    return plain and _HARMLESS_OPTIONS.issuperset(options)


def _require_plain(column: InputColumn, field: T.StructField) -> None:
    # A field's metadata may give it a default, padding, or another name in the files.
    plain = isinstance(field.dataType, _PLAIN) or field.dataType == T.StringType()
    if not plain or field.metadata.keys() - {"comment"}:
        raise NotPlain(f"{column} is not plain text, numbers, booleans or dates")


def _files_of(scan: Any, names: set[str]) -> Iterator[File]:
    """The files as the scan itself lists them, with the values of the partitions that are named."""
    relation = scan.relation()
    stored = relation.partitionSchema()
    fields = enumerate(T.StructType.fromJson(json.loads(stored.json())))
    wanted = [(at, field) for at, field in fields if field.name in names]
    for folder in items(relation.location().listFiles(scan.partitionFilters(), scan.dataFilters())):
        partition = {}
        for at, field in wanted:
            value = folder.values().get(at, stored.apply(at).dataType())
            value = value.toString() if hasattr(value, "toString") else value
            partition[field.name] = pa.scalar(value, to_arrow_type(field.dataType))
        for file in items(folder.files()):
            yield File(file.getPath().toString(), file.getLen(), None, partition)


def _reachable(files: list[File]) -> tuple[fs.FileSystem, list[File]]:
    homes = {(scheme_of(x.path), x.path.split("/")[2] if "://" in x.path else "") for x in files}
    if len(homes) != 1 or (home := homes.pop())[0] not in ("file", "s3", "s3a"):
        raise FileNotFoundError("the executors' pyarrow may not reach these")
    scheme, host = home
    filesystem = locate("/" if scheme == "file" else f"{scheme}://{host}")[0]
    within = (replace(x, path=x.path.removeprefix(f"{scheme}:").removeprefix("//")) for x in files)
    return filesystem, sorted(within, key=lambda file: file.path)


def _stores(schema: pa.Schema, field: T.StructField) -> bool:
    if schema.names.count(field.name) != 1:
        return False
    kind = schema.field(field.name).type
    is_string = field.dataType == T.StringType()
    return is_text(kind) if is_string else value_type(kind) == to_arrow_type(field.dataType)

"""The Parquet files behind a DataFrame or lake table, where they alone give its rows.

Reading those directly is several times faster than taking rows from the JVM. Anything doubtful
(a filter, a computed column, a cache, deleted rows, a renamed column) is left to Spark.
"""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JError
from pyarrow import fs
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from evallib.config import Location, Tuning
from evallib.engine.session import is_remote
from evallib.engine.storage import locate, scheme_of
from evallib.errors import EvallibError
from evallib.inputs.columns import InputColumn, matching
from evallib.inputs.dates import Calendar
from evallib.inputs.file_scan import FileScan
from evallib.inputs.files import File
from evallib.inputs.formats import FileSet
from evallib.inputs.values import is_text, value_type

_PLAIN = (T.BooleanType, T.IntegralType, T.FloatType, T.DoubleType, T.DateType)
_HARMLESS_OPTIONS = {"path", "paths", "basepath", "mergeschema", "versionasof"}
_ICEBERG = "iceberg snapshot "


class NotPlain(Exception):
    """Says why a DataFrame's rows cannot be taken from its files."""


def plain_scan(
    frame: DataFrame,
    version: str | None,
    columns: Sequence[InputColumn],
    calendar: Calendar,
    tuning: Tuning,
) -> FileScan:
    if is_remote(frame.sparkSession) or frame.isStreaming:
        raise NotPlain("the DataFrame's plan cannot be inspected")
    fields = [_plain_field(frame, column) for column in columns]
    try:
        if not (paths := _paths(frame, version or "", {field.name for field in fields})):
            raise NotPlain("the table is more than a plain scan of Parquet files")
        if calendar.window and len(paths) > tuning.driver_footers:
            raise NotPlain("Spark can rule out its many files without opening them")
        filesystem, files = _files(paths)
        file_set = FileSet(filesystem, Location(), "input", tuning)
        scan = FileScan(file_set, "parquet", files, columns, calendar)
        schemas = [opened.schema for opened in scan.open_some()]
    except (Py4JError, PySparkException, OSError, EvallibError) as error:
        raise NotPlain("the table has no files that Arrow can open") from error
    if not all(_stores(schema, field) for schema in schemas for field in fields):
        raise NotPlain("the table's files store its columns under other names or types")
    return scan


def _plain_field(frame: DataFrame, column: InputColumn) -> T.StructField:
    names = matching(column.name, frame.columns)
    field = frame.schema[names[0]] if len(names) == 1 else None
    # A field's metadata may give it a default, padding, or another name in the files.
    plain = field and (isinstance(field.dataType, _PLAIN) or field.dataType == T.StringType())
    if field is None or not plain or field.metadata.keys() - {"comment"}:
        raise NotPlain(f"{column} is not plain text, numbers, booleans or dates")
    return field


def _paths(frame: DataFrame, version: str, names: set[str]) -> list[str]:
    plan = frame._jdf.queryExecution().withCachedData()
    while plan.nodeName() == "SubqueryAlias" or _only_selects(plan):
        plan = plan.child()
    if plan.nodeName() == "DataSourceV2Relation" and version.startswith(_ICEBERG):
        return _iceberg_paths(frame, plan.table().table(), version.removeprefix(_ICEBERG))
    if plan.nodeName() != "LogicalRelation":
        return []
    relation = plan.relation()
    kind, options = relation.fileFormat(), relation.options().keys().mkString("\n").lower().split()
    # Delta's reader version 1 has no deletion vectors, column mapping or widened types.
    plain = _class_of(kind) == "ParquetFileFormat" or (
        _class_of(kind) == "DeltaParquetFileFormat" and kind.protocol().minReaderVersion() == 1
    )
    in_folders = names.intersection(relation.partitionSchema().fieldNames())
    if not plain or in_folders or not _HARMLESS_OPTIONS.issuperset(options):
        return []
    return [unquote(uri) for uri in frame.inputFiles()]


def _iceberg_paths(frame: DataFrame, table: Any, snapshot: str) -> list[str]:
    # Files that Iceberg imported, or wrote under another schema, need its own reader.
    if table.schemas().size() > 1 or table.properties().containsKey("schema.name-mapping.default"):
        return []
    java: Any = frame.sparkSession._jvm
    iceberg = java.org.apache.iceberg
    listing = iceberg.spark.SparkTableUtil.loadMetadataTable(
        frame.sparkSession._jsparkSession, table, iceberg.MetadataTableType.FILES
    )
    files = DataFrame(listing, frame.sparkSession).select("content", "file_format", "file_path")
    rows = files.collect()
    still_current = str(table.currentSnapshot().snapshotId()) == snapshot
    only_data = all((content, kind) == (0, "PARQUET") for content, kind, _ in rows)
    return [row["file_path"] for row in rows] if still_current and only_data else []


def _only_selects(plan: Any) -> bool:
    if plan.nodeName() != "Project":
        return False
    chosen = plan.projectList()
    return all(_class_of(chosen.apply(at)) == "AttributeReference" for at in range(chosen.size()))


def _class_of(java_object: Any) -> str:
    return str(java_object.getClass().getSimpleName())


def _files(paths: list[str]) -> tuple[fs.FileSystem, list[File]]:
    homes = {(scheme_of(path), path.split("/")[2] if "://" in path else "") for path in paths}
    (scheme, host), *others = homes
    if others or scheme not in ("file", "s3", "s3a"):
        raise FileNotFoundError("the executors' pyarrow may not reach these")
    root = "/" if scheme == "file" else f"{scheme}://{host}"
    within = [path.removeprefix(f"{scheme}:").removeprefix("//") for path in sorted(paths)]
    filesystem = locate(root)[0]
    found = filesystem.get_file_info(within)
    if not all(info.is_file for info in found):
        raise FileNotFoundError("Spark has listed a file that pyarrow cannot see")
    return filesystem, [File(info.path, info.size, info.mtime_ns, {}) for info in found]


def _stores(schema: pa.Schema, field: T.StructField) -> bool:
    if schema.names.count(field.name) != 1:
        return False
    kind = schema.field(field.name).type
    is_string = field.dataType == T.StringType()
    return is_text(kind) if is_string else value_type(kind) == to_arrow_type(field.dataType)

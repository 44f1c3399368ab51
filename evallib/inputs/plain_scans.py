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

from evallib.config.data import Location
from evallib.errors import EvallibError
from evallib.inputs.columns import Wanted, matching
from evallib.inputs.dates import Calendar
from evallib.inputs.files import File
from evallib.inputs.formats import Place
from evallib.inputs.scan import FOOTERS_ON_DRIVER, Scan, spread
from evallib.inputs.values import is_text, value_type
from evallib.spark import is_remote
from evallib.storage import locate, scheme_of

_PLAIN = (T.BooleanType, T.IntegralType, T.FloatType, T.DoubleType, T.DateType)
_HARMLESS_OPTIONS = {"path", "paths", "basepath", "mergeschema", "versionasof"}
_ICEBERG = "iceberg snapshot "


def plain_scan(
    frame: DataFrame, version: str | None, columns: Sequence[Wanted], calendar: Calendar
) -> tuple[Scan, list[File]] | None:
    fields = _plain_fields(frame, columns)
    if fields is None or is_remote(frame.sparkSession) or frame.isStreaming:
        return None
    try:
        paths = _paths(frame, version or "", {field.name for field in fields})
        # Of very many files, Spark rules out those beyond a window without opening them.
        if not paths or (calendar.window and len(paths) > FOOTERS_ON_DRIVER):
            return None
        filesystem, files = _files(paths)
        scan = Scan(Place(filesystem, Location(), "input"), "parquet", columns, calendar)
        schemas = [opened.schema for opened in scan.open_all(spread(files))]
    except (Py4JError, PySparkException, OSError, EvallibError):
        return None  # no files, another vendor's classes, or files that only Spark may open
    stored_alike = all(_stores(schema, field) for schema in schemas for field in fields)
    return (scan, files) if stored_alike else None


def _plain_fields(frame: DataFrame, columns: Sequence[Wanted]) -> list[T.StructField] | None:
    """A field's metadata may give it a default, padding, or another name in the files."""
    fields = []
    for column in columns:
        names = matching(column.name, frame.columns)
        field = frame.schema[names[0]] if len(names) == 1 else None
        if field is None or field.metadata.keys() - {"comment"}:
            return None
        if not (isinstance(field.dataType, _PLAIN) or field.dataType == T.StringType()):
            return None
        fields.append(field)
    return fields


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

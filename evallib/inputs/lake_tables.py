"""Delta, Iceberg and catalog tables as input, each pinned to one snapshot."""

import posixpath
from typing import TYPE_CHECKING

from pyarrow import fs

from evallib.config.data import Location
from evallib.errors import InputError
from evallib.storage import Unreachable, absolute, iceberg_versions, locate, stored_format

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_METADATA_FILE = ".metadata.json"


def table_format(location: Location) -> str | None:
    """`delta`, `iceberg` or `catalog`; None for plain files.

    The files of a Delta or Iceberg table include rows that were deleted or never committed, so a
    path that would read them as plain files is an error.
    """
    if location.table:
        return "catalog"
    if location.format in ("delta", "iceberg") or not location.path:
        return location.format
    if location.path.endswith(_METADATA_FILE):
        return "iceberg"
    try:
        filesystem, root = locate(location.path)
        held, folder = _enclosing_table(filesystem, root)
    except (Unreachable, OSError):
        return None  # whatever reads the path reports it, if it cannot either
    if held and folder != root:
        raise InputError(
            f"{location.path} is inside the {held.title()} table {folder}, whose files may hold "
            "deleted rows. Give the table's own path, and choose rows with input.where."
        )
    if held and location.format:
        raise InputError(
            f"{location.path} holds a table in {held.title()} format, and as {location.format} "
            "its deleted rows would be read too. Leave out the format."
        )
    return held


def _enclosing_table(filesystem: fs.FileSystem, path: str) -> tuple[str | None, str]:
    """Climb through what may be a table's insides: a file or glob, partitions, `data`."""
    inside = filesystem.get_file_info(path).type != fs.FileType.Directory
    if inside and not any(mark in path for mark in ("*", "?", "[", "{", ".parquet")):
        return None, path
    while True:
        if not inside and (held := stored_format(filesystem, path)):
            return held, path
        parent, name = posixpath.split(path)
        if not (inside or name == "data" or set(name) & set("=*?[{")) or not parent.strip("/"):
            return None, path
        path, inside = parent, False


def open_table(
    spark: "SparkSession", location: Location, setting: str
) -> tuple["DataFrame", str | None]:
    """The table as it is now, whatever is committed later, and its version for `runs`.

    `setting` names the place in the config, as in `input.table`.
    """
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    named = location.table or location.path
    assert named
    try:
        if location.table:
            return _open_named(spark, location.table)
        if table_format(location) == "delta":
            version = _delta_version(spark, f"delta.{backquoted(absolute(named))}")
            # Not by SQL, which reads a path only where Spark's own catalog is Delta's.
            pinned = spark.read.format("delta").option("versionAsOf", version)
            return pinned.load(absolute(named)), f"delta version {version}"
        return _open_iceberg(spark, _iceberg_source(absolute(named), setting))
    except (PySparkException, Py4JJavaError) as error:
        raise InputError(
            f"{setting}: cannot open the table {named} ({cause(error)}). Check the name, and that "
            "this Spark has the table's catalog and jars."
        ) from error


def provider_of(spark: "SparkSession", name: str) -> str | None:
    """The format of a catalog table, in lower case. None for a view."""
    return (described(spark, f"TABLE EXTENDED {name}").get("Provider") or "").lower() or None


def described(spark: "SparkSession", what: str) -> dict[str, str]:
    return {row[0]: row[1] for row in spark.sql(f"DESCRIBE {what}").collect()}


def backquoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def cause(error: Exception) -> str:
    """The one line of a Spark error that says what went wrong."""
    lines = [line.strip(": ") for line in str(error).splitlines() if line.strip()]
    telling = [line for line in lines if not line.startswith("An error occurred while calling")]
    return (telling or [type(error).__name__])[0][:400].rstrip(".;")


def _open_named(spark: "SparkSession", name: str) -> tuple["DataFrame", str | None]:
    provider = provider_of(spark, name)
    if provider == "delta":
        version = _delta_version(spark, name)
        return spark.sql(
            f"SELECT * FROM {name} VERSION AS OF {version}"
        ), f"delta version {version}"
    if provider == "iceberg":
        return _open_iceberg(spark, name, history=".history")
    # A session that lives on remembers a table's files from when it first listed them.
    if provider:
        spark.catalog.refreshTable(name)
    return spark.table(name), None


def _delta_version(spark: "SparkSession", name: str) -> int:
    return int(spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0]["version"])


def _open_iceberg(
    spark: "SparkSession", source: str, history: str = "#history"
) -> tuple["DataFrame", str | None]:
    def load(name: str, **options: str) -> "DataFrame":
        reader = spark.read.options(**options)
        return reader.table(name) if history == ".history" else reader.format("iceberg").load(name)

    current = load(source)
    if history == ".history":
        spark.catalog.refreshTable(source)
    newest = load(source + history).orderBy("made_current_at", ascending=False).first()
    if newest is None:
        return current, None
    snapshot = str(newest["snapshot_id"])
    pinned = load(source, versionAsOf=snapshot)
    # Time travel shows the columns as they were at the last write, without a later rename.
    return pinned if pinned.columns == current.columns else current, f"iceberg snapshot {snapshot}"


def _iceberg_source(path: str, setting: str) -> str:
    """The newest metadata file, which never changes, and needs no catalog to be found."""
    if path.endswith(_METADATA_FILE):
        return path
    try:
        versions = iceberg_versions(*locate(path))
    except (Unreachable, OSError):
        return path
    if not versions:
        raise InputError(f"{setting}: {path} is not an Iceberg table: it has no metadata files.")
    newest, *rivals = versions[max(versions)]
    if rivals:
        raise InputError(
            f"{setting}: only its catalog knows whether {newest} or {rivals[0]} describes {path}. "
            "Name the table with `table`, or give the path of the right metadata file."
        )
    return f"{path}/metadata/{newest}"

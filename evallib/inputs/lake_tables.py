"""Delta, Iceberg and catalog tables as input, each pinned to one snapshot."""

from evallib.config import Location
from evallib.engine.session import DataFrame, SparkSession
from evallib.engine.spark_sql import backquoted, cause, provider_of
from evallib.engine.storage import Unreachable, absolute, locate
from evallib.engine.table_formats import METADATA_FILE, iceberg_versions, table_format
from evallib.errors import InputError


def open_table(
    spark: SparkSession, location: Location, setting: str
) -> tuple[DataFrame, str | None]:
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


def _open_named(spark: SparkSession, name: str) -> tuple[DataFrame, str | None]:
    provider = provider_of(spark, name)
    if provider == "delta":
        version = _delta_version(spark, name)
        pinned = spark.sql(f"SELECT * FROM {name} VERSION AS OF {version}")
        return pinned, f"delta version {version}"
    if provider == "iceberg":
        return _open_iceberg(spark, name, history=".history")
    # A session that lives on remembers a table's files from when it first listed them.
    if provider:
        spark.catalog.refreshTable(name)
    return spark.table(name), None


def _delta_version(spark: SparkSession, name: str) -> int:
    return int(spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0]["version"])


def _open_iceberg(
    spark: SparkSession, source: str, history: str = "#history"
) -> tuple[DataFrame, str | None]:
    def load(name: str, **options: str) -> DataFrame:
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
    if path.endswith(METADATA_FILE):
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

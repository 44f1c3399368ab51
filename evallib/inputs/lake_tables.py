"""Delta, Iceberg and catalog tables as input, each pinned to one snapshot where it can be."""

import re
from contextlib import suppress

from evallib.config import Location
from evallib.engine.session import DataFrame, SparkSession, is_remote, unless_refused
from evallib.engine.spark_sql import backquoted, cause, provider_of, verbatim
from evallib.engine.storage import Unreachable, absolute, locate
from evallib.engine.table_formats import METADATA_FILE, iceberg_versions, table_format
from evallib.errors import InputError

_SELECTOR = "branch_|tag_|snapshot_id_|at_timestamp_"
"""How the last part of a name picks another state of an Iceberg table, as in `db.t.branch_x`."""

Opened = tuple[DataFrame, str | None]
"""A table's rows, and its version for `runs` if it is pinned to one."""


def open_table(spark: SparkSession, location: Location, setting: str) -> Opened:
    """The table as Spark would read it now, and if it can be pinned, whatever is committed later.

    `setting` names the place in the config, as in `input.table`.
    """
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    named, kind = location.table or location.path, table_format(location)
    assert named
    source = named if location.table else absolute(named)
    source = _iceberg_source(source, setting) if kind == "iceberg" else source

    def load(**options: str) -> DataFrame:
        reader = spark.read.options(**options)
        frame = reader.table(source) if location.table else reader.load(source, kind)
        frame.schema  # noqa: B018 (Spark Connect analyses a plan only when asked)
        return frame

    with verbatim(spark, source):
        try:
            provider = provider_of(spark, source) if location.table else kind
            if location.table and provider:  # a session remembers what it first saw of a table
                with unless_refused():
                    spark.catalog.refreshTable(source)
            current = load()
        except (PySparkException, Py4JError) as error:
            raise InputError(
                f"{setting}: cannot open the table {named} ({cause(error)}). Check the name, and "
                "that this Spark has the table's catalog and jars."
            ) from error
        with suppress(PySparkException, Py4JError):  # a platform may forbid time travel
            if provider == "delta":
                name = source if location.table else f"delta.{backquoted(source)}"
                version = spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0]["version"]
                return load(versionAsOf=str(version)), f"delta version {version}"
            if provider == "iceberg" and source.endswith(METADATA_FILE):  # which never changes
                newest = spark.read.load(f"{source}#refs", "iceberg").where("name = 'main'").first()
                return current, f"iceberg snapshot {newest['snapshot_id']}" if newest else None
            if provider == "iceberg" and (snapshot := _snapshot_shown(current)):
                return load(versionAsOf=snapshot), f"iceberg snapshot {snapshot}"
    return current, None


def _snapshot_shown(frame: DataFrame) -> str | None:
    """The Iceberg snapshot to which time travel gives just the frame's rows, if there is one.

    Time travel takes the columns of that snapshot's time, and pays no heed to a chosen branch.
    """
    spark = frame.sparkSession
    if is_remote(spark) or spark.conf.get("spark.wap.branch", None):
        return None
    relation = frame._jdf.queryExecution().analyzed().collectLeaves().head()
    table, name = relation.table().table(), relation.identifier().get().name()
    snapshot = table.currentSnapshot()
    if not snapshot or snapshot.schemaId() != table.schema().schemaId():
        return None
    return None if re.match(_SELECTOR, name) else str(snapshot.snapshotId())


def _iceberg_source(path: str, setting: str) -> str:
    """The newest metadata file, which never changes, and needs no catalog to be found."""
    if path.endswith(METADATA_FILE):
        return path
    try:
        versions = iceberg_versions(*locate(path))
    except (Unreachable, OSError):
        return path
    if not versions:
        return path  # Spark may see what pyarrow does not
    newest, *rivals = versions[max(versions)]
    if rivals:
        raise InputError(
            f"{setting}: only its catalog knows whether {newest} or {rivals[0]} describes {path}. "
            "Name the table with `table`, or give the path of the right metadata file."
        )
    return f"{path}/metadata/{newest}"

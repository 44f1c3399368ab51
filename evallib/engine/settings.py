"""The jars, catalog and S3 settings that a Spark started by evallib needs for a config."""

import os
import re
from pathlib import Path

from evallib.config import Config, Location
from evallib.engine.progress import log
from evallib.engine.session import conf_dir, spark_defaults, spark_home
from evallib.engine.storage import beyond_arrow, is_s3, s3_endpoint_variable
from evallib.engine.table_formats import table_format
from evallib.errors import ConfigError, EvallibError, InputError

_PACKAGES = {
    ("4.1", "delta"): "io.delta:delta-spark_4.1_2.13:4.4.1",
    ("4.1", "iceberg"): "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
    ("4.0", "delta"): "io.delta:delta-spark_2.13:4.0.1",
    ("4.0", "iceberg"): "org.apache.iceberg:iceberg-spark-runtime-4.0_2.13:1.12.0",
    ("3.5", "delta"): "io.delta:delta-spark_2.12:3.3.2",
    ("3.5", "iceberg"): "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0",
}
_JAR_NAMES = {"delta": "delta-spark", "iceberg": "iceberg-spark", "s3a": "hadoop-aws"}
_EXTENSIONS = {
    "delta": "io.delta.sql.DeltaSparkSessionExtension",
    "iceberg": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
}
_SESSION_CATALOG = "spark.sql.catalog.spark_catalog"


def settings_for(config: Config, written: str | None, writing: bool) -> dict[str, str]:
    """`written` is the format of the tables under `output.path`.

    Local files need no settings. Lists in spark-defaults.conf are added to, and whatever else it
    sets is left as it is.
    """
    places: list[Location] = [config.input, *filter(None, [config.label])]
    output = config.output
    paths = [place.path for place in places] + ([output.path] if output else [])
    named = {place.table: place.format for place in places if place.table}
    formats = {_format_of(place) for place in places if place.path}
    if output and output.database:
        named[f"{output.database}.runs"] = output.format
    # A catalog with a name of its own is the user's to define.
    local = [format for name, format in named.items() if _in_session_catalog(name)]
    formats |= {written, *named.values()}
    # Spark's own catalog can be Delta's or Iceberg's. Either also holds plain tables.
    own = "iceberg" if "iceberg" in local else "delta" if local or "delta" in formats else None
    if own == "iceberg" and "delta" in (written, *local):
        raise ConfigError(
            "output: Spark's own catalog serves Delta or Iceberg, and this config needs it for "
            "both. Use one format, or define a catalog for Iceberg in spark-defaults.conf."
        )
    needs = [name for name in _EXTENSIONS if name in {*formats, own}]
    spark_paths = paths if needs else paths[: len(places)]
    written_to = [output.path, output.reports, output.internal] if output else []
    spark_paths += [path for path in written_to if path and beyond_arrow(path, writing=True)]
    if any(path and is_s3(path) for path in spark_paths):
        needs.append("s3a")
    if not needs:
        return {}
    theirs = spark_defaults()
    settings = _jar_settings(needs, theirs) | _catalog_settings(own)
    if local:
        settings |= _metastore_settings(writing)
    if "s3a" in needs:
        settings |= _s3_settings()
    return {key: value for key, value in settings.items() if value and key not in theirs}


def _in_session_catalog(table: str) -> bool:
    return re.sub("`[^`]*`", "_", table).count(".") < 2 or table.startswith("spark_catalog.")


def _format_of(place: Location) -> str | None:
    try:
        return table_format(place)
    except InputError:
        return None  # opening the input says so


def package_for(need: str) -> str:
    """The Maven coordinates that go with the installed Spark, for `delta`, `iceberg` or `s3a`."""
    from evallib.engine.jvm import SPARK

    if need == "s3a":
        client = next((spark_home() / "jars").glob("hadoop-client-api-*.jar"))
        return f"org.apache.hadoop:hadoop-aws:{client.stem.removeprefix('hadoop-client-api-')}"
    if (SPARK, need) not in _PACKAGES:
        raise EvallibError(
            f"evallib does not know the {need.title()} jars for Spark {SPARK}. Start the job with "
            "spark-submit --packages."
        )
    return _PACKAGES[SPARK, need]


def _jar_settings(needs: list[str], theirs: dict[str, str]) -> dict[str, str]:
    """Spark fetches the packages that the user has not brought, and keeps them for later runs."""
    brought = [value for key, value in theirs.items() if re.search("jars|ClassPath", key)]
    present = " ".join([*brought, *os.listdir(spark_home() / "jars")])
    packages = [package_for(need) for need in needs if _JAR_NAMES[need] not in present]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evallib")
    if packages:
        log.info("Starting Spark with %s", ", ".join(packages))
    extensions = [_EXTENSIONS[need] for need in needs if need in _EXTENSIONS]
    lists = {"spark.jars.packages": packages, "spark.sql.extensions": extensions}
    return {"spark.jars.ivy": str(cache) if packages else ""} | {
        key: ",".join(dict.fromkeys(filter(None, [*theirs.pop(key, "").split(","), *ours])))
        for key, ours in lists.items()
    }


def _catalog_settings(own: str | None) -> dict[str, str]:
    if own == "iceberg":
        return {
            _SESSION_CATALOG: "org.apache.iceberg.spark.SparkSessionCatalog",
            f"{_SESSION_CATALOG}.cache-enabled": "false",
            # The metastore that Spark embeds has no tables for Hive's locks.
            "spark.hadoop.iceberg.engine.hive.lock-enabled": "false",
        }
    if own == "delta":
        return {
            _SESSION_CATALOG: "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.databricks.delta.snapshotPartitions": "2",  # 50 by default, meant for a cluster
        }
    return {}


def _metastore_settings(writing: bool) -> dict[str, str]:
    """The catalog that `spark-sql` would use here: hive-site.xml's, or else ./metastore_db."""
    settings = {
        "spark.sql.catalogImplementation": "hive",
        "spark.driver.extraJavaOptions": f"-Dderby.stream.error.file={os.devnull}",
    }
    folders = [conf_dir(), Path(os.environ.get("HADOOP_CONF_DIR") or conf_dir())]
    if any((folder / "hive-site.xml").exists() for folder in folders):
        return settings
    # Spark tells its own client this, but Iceberg's may be the first to open the metastore.
    settings["spark.hadoop.hive.metastore.schema.verification"] = "false"
    settings["spark.hadoop.datanucleus.schema.autoCreateAll"] = "true"
    if not writing and not Path("metastore_db").exists():
        memory = "jdbc:derby:memory:metastore_db;create=true"
        settings["spark.hadoop.javax.jdo.option.ConnectionURL"] = memory
    return settings


def _s3_settings() -> dict[str, str]:
    """Hadoop reads the AWS_* variables for keys, but not for the endpoint."""
    endpoint = s3_endpoint_variable()
    return {
        "spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "spark.hadoop.fs.s3a.endpoint": endpoint or "",
        "spark.hadoop.fs.s3a.path.style.access": "true" if endpoint else "",
        "spark.hadoop.fs.s3a.endpoint.region": os.environ.get("AWS_REGION", ""),
    }

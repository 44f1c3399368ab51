"""Getting a Spark session, and the few things that differ between kinds of session."""

import os
import shutil
import sys
from collections.abc import Callable
from importlib import resources
from importlib.util import find_spec
from typing import TYPE_CHECKING

import pyarrow as pa

from evallib.errors import EvallibError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def get_session(if_local: Callable[[], dict[str, str]] = dict) -> "SparkSession":
    """The session that is running or that the submitter set up, or else a quiet local one.

    `if_local` gives further settings for a session that evallib starts itself.
    """
    if not find_spec("pyspark"):
        raise EvallibError(
            "PySpark is not installed. Run `pip install 'pyspark>=4.1,<4.2'`, "
            "or start the job with a cluster's spark-submit."
        )
    from pyspark.sql import SparkSession

    if running := SparkSession.getActiveSession():
        return running
    if "SPARK_REMOTE" in os.environ:
        return SparkSession.builder.getOrCreate()
    if "PYSPARK_GATEWAY_PORT" in os.environ:  # spark-submit has started the JVM already
        return _submitted_session()
    return _local_session(if_local())


def _submitted_session() -> "SparkSession":
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    SparkContext._ensure_initialized()
    settings = SparkConf()
    settings.setIfMissing("spark.log.level", "ERROR")
    settings.setIfMissing("spark.ui.showConsoleProgress", "false")
    return SparkSession.builder.config(conf=settings).getOrCreate()


def _local_session(extra: dict[str, str]) -> "SparkSession":
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        place = (
            f"JAVA_HOME is {home}, which holds no bin/java" if home else "Java is not on the PATH"
        )
        raise EvallibError(
            f"Spark needs Java, and {place}. Install Java 17 or 21 and set JAVA_HOME."
        )
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with resources.as_file(resources.files("evallib") / "log4j2.properties") as logging:
        settings = {
            "spark.app.name": "evallib",
            "spark.driver.memory": "4g",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.defaultJavaOptions": f"-Dlog4j2.configurationFile={logging.as_uri()}",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        try:
            return SparkSession.builder.config(map={**settings, **extra}).getOrCreate()
        except PySparkRuntimeError as error:
            raise EvallibError(
                "Spark did not start. Check that `java -version` says 17 or 21, and read what "
                "Java printed above."
            ) from error


def cores(spark: "SparkSession") -> int:
    """How many tasks to plan for."""
    # A cluster that is still starting its executors reports too few, and Connect reports none.
    shuffle = spark.conf.get("spark.sql.shuffle.partitions") or ""
    planned = int(shuffle) if shuffle.isdecimal() else 200
    if is_remote(spark):
        return planned
    context = spark.sparkContext
    local = context.master.startswith("local")
    return (
        context.defaultParallelism if local else max(context.defaultParallelism, min(planned, 32))
    )


def is_remote(spark: "SparkSession") -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def to_spark(spark: "SparkSession", table: pa.Table) -> "DataFrame":
    import pyspark
    from pyspark.sql.pandas.types import from_arrow_schema

    if not pyspark.__version__.startswith("3."):
        return spark.createDataFrame(table)
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return spark.createDataFrame(list(rows), from_arrow_schema(table.schema), verifySchema=False)

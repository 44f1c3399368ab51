"""Getting a Spark session, and the few things that differ between kinds of session."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

import pyarrow as pa

from evallib.errors import EvallibError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_DEFAULT_PARTITIONS = 200
_LACKING = re.compile(r"No module named '(\w+)|(Pandas|PyArrow) >= [\d.]+ must be installed")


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
    # PySpark 4 logs each SQL error with its Java stack, as well as raising it.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    if "SPARK_REMOTE" in os.environ:
        return _remote_session()

    from pyspark import SparkContext

    if SparkContext._active_spark_context:  # started by another thread, or without a session
        return SparkSession.builder.getOrCreate()
    if "PYSPARK_GATEWAY_PORT" in os.environ:  # spark-submit has started the JVM already
        return _submitted_session()
    return _own_session(if_local())


def _remote_session() -> "SparkSession":
    from pyspark.sql import SparkSession

    archive = os.environ.get("EVALLIB_ARCHIVE")
    if archive and not os.path.isfile(archive):
        raise EvallibError(f"EVALLIB_ARCHIVE: {archive} does not exist. `make dist` builds it.")
    # The client retries in silence for many minutes when no server answers.
    logging.getLogger("evallib").info("Connecting to the server in SPARK_REMOTE")
    spark = SparkSession.builder.getOrCreate()
    if archive:
        spark.addArtifacts(f"{archive}#environment", archive=True)
        spark.conf.set("spark.sql.execution.pyspark.python", "environment/python")
    return spark


def _submitted_session() -> "SparkSession":
    from evallib import jvm

    jvm.attach_quietly()
    return _classic_session({}, drivers_python="PYSPARK_PYTHON" not in os.environ)


def _own_session(extra: dict[str, str]) -> "SparkSession":
    from pyspark import SparkConf, SparkContext

    from evallib import jvm

    settings = {"spark.app.name": "evallib", "spark.ui.showConsoleProgress": "false"} | extra
    if not SparkContext._gateway:
        jvm.launch(settings)
    # spark-defaults.conf or PYSPARK_SUBMIT_ARGS may have named a cluster.
    local = SparkConf().get("spark.master", "local").startswith("local")
    private = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"} if local else {}
    return _classic_session(private | settings, drivers_python=True)


def _classic_session(defaults: dict[str, str], drivers_python: bool) -> "SparkSession":
    """`drivers_python` is for a local master, whose workers would run any `python3` on the PATH."""
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

    given = SparkConf()
    missing = {key: value for key, value in defaults.items() if not given.contains(key)}
    spark = SparkSession.builder.config(map=dict(missing)).getOrCreate()
    if drivers_python and is_local(spark):
        spark.sparkContext.pythonExec = sys.executable
    return spark


def cores(spark: "SparkSession") -> int:
    """How many tasks to plan for."""
    # A cluster that is still starting its executors reports too few, and Connect reports none.
    if is_remote(spark):
        return shuffle_partitions(spark)
    reported = spark.sparkContext.defaultParallelism
    return reported if is_local(spark) else max(reported, min(shuffle_partitions(spark), 32))


def shuffle_partitions(spark: "SparkSession", unless_set: int = _DEFAULT_PARTITIONS) -> int:
    """The user's own number, or else one that is no more than Spark's default."""
    from pyspark.errors import PySparkException

    try:
        partitions = int(spark.conf.get("spark.sql.shuffle.partitions") or "")
    except (PySparkException, ValueError):  # a serverless platform refuses, or answers "auto"
        partitions = _DEFAULT_PARTITIONS
    return min(partitions, unless_set) if partitions == _DEFAULT_PARTITIONS else partitions


def is_remote(spark: "SparkSession") -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def is_local(spark: "SparkSession") -> bool:
    return not is_remote(spark) and str(spark.sparkContext.master).startswith("local")


@contextmanager
def explaining_bare_executors() -> Iterator[None]:
    """Turn the trace of an executor that lacks a package, or the right Python, into advice."""
    try:
        yield
    except Exception as error:
        trace = str(error) if type(error).__module__.startswith(("pyspark", "py4j")) else ""
        if found := re.search("evallib's archive needs .*", trace):
            raise EvallibError(f"On an executor, {found[0]}") from error
        if not (found := _LACKING.search(trace)):
            raise
        raise EvallibError(
            f"The executors' Python lacks {found[1] or found[2].lower()}. Install evallib there, "
            "or ship the archive that `make dist` builds, as docs/cluster.md shows."
        ) from error


def to_spark(spark: "SparkSession", table: pa.Table) -> "DataFrame":
    import pyspark
    from pyspark.sql.pandas.types import from_arrow_schema

    schema = from_arrow_schema(table.schema)  # Connect cannot find that of an empty table
    if not pyspark.__version__.startswith("3."):
        return spark.createDataFrame(table, schema)

    import pandas as pd

    # Spark 3.5 takes Arrow only by way of pandas. Arrow-backed columns keep NULL apart from NaN.
    frame = table.combine_chunks().to_pandas(types_mapper=pd.ArrowDtype)
    if is_remote(spark):
        return spark.createDataFrame(frame, schema)
    # createDataFrame goes row by row unless a setting of the user's session is changed.
    return spark._create_from_pandas_with_arrow(frame, schema, "UTC")

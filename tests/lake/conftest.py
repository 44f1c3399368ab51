from pathlib import Path

import pytest

from evallib.engine.session import spark_home
from evallib.engine.settings import package_for
from tests.lake.support import free_port, serving


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    """A Spark with Delta, Iceberg and a catalog of its own, reached through Spark Connect.

    One JVM then serves every run, however many of them are killed.
    """
    folder, port = tmp_path_factory.mktemp("platform"), free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.jars.packages": ",".join(map(package_for, ("delta", "iceberg"))),
        "spark.jars.ivy": Path.home() / ".cache" / "evallib",
        "spark.driver.memory": "3g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": folder / "ice",
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    server = [
        *(spark_home() / "bin" / "spark-submit", "--master", "local[2]"),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    with serving(server, port, folder) as process:
        process.environment, process.folder = {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}, folder
        yield process

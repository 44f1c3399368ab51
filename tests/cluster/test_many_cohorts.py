"""Many cohorts into a lake format, on executors of their own, under Spark's default limits."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evallib.engine.settings import package_for
from tests.cluster.machines import JOB, SPARK_HOME, confs, succeed
from tests.lake.support import ask
from tests.support import write_config, write_parquet

pytestmark = pytest.mark.slow
COHORTS = int(os.environ.get("EVALLIB_TEST_COHORTS", 120_000))
"""Spark's default limits begin to matter at about half as many. A million take minutes."""


def test_many_cohorts_of_two_models_reach_delta(tmp_path):
    rng, size = np.random.default_rng(0), 2 * COHORTS
    rows = pd.DataFrame(
        {"school": np.arange(size) // 2, "y": rng.integers(0, 2, size), "s": rng.random(size)}
    )
    write_parquet(rows, tmp_path / "input", files=2)
    config = write_config(
        tmp_path,
        cohorts=["school"],
        models={name: {"score": "s", "threshold": x} for name, x in [("a", 0.4), ("b", 0.6)]},
        tuning={"part_rows": COHORTS // 2},  # so that the tables wait in files
        fairness={"metrics": ["recall"]},
        output={"path": str(tmp_path / "output"), "format": "delta"},
    )
    settings = {
        "spark.jars.packages": package_for("delta"),
        "spark.jars.ivy": Path.home() / ".cache/evallib",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 2,
        "spark.ui.enabled": "false",
    }
    submit = [
        SPARK_HOME / "bin/spark-submit",
        "--master",
        "local-cluster[1,2,1024]",
        *confs(settings),
    ]
    succeed(
        *submit,
        JOB,
        config,
        cwd=tmp_path,
        SPARK_HOME=SPARK_HOME,
        PYSPARK_PYTHON=sys.executable,
        SPARK_SCALA_VERSION="2.13",
    )
    [found] = ask(
        tmp_path / "output", "SELECT count(*) AS rows, sum(n)::BIGINT AS n FROM latest_metrics"
    )
    assert found == {"rows": 2 * (size // 2 + 1), "n": 4 * size}

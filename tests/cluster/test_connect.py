import sys

import pandas as pd
import pytest

from tests.cluster.machines import (
    BIN,
    CHECKOUT,
    SPARK_HOME,
    cells,
    confs,
    free_port,
    run,
    started,
    succeed,
    wait_to_print,
)
from tests.support import write_config

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def remote(bare, tmp_path_factory):
    """The address of a Spark Connect server whose Python has no packages."""
    log, port = tmp_path_factory.mktemp("connect") / "server.log", free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
    }
    command = [SPARK_HOME / "bin/spark-submit", "--master", "local[2]", *confs(settings)]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    with started(*command, log=log, **bare) as server:
        wait_to_print("Spark Connect server started", server, log)
        yield f"sc://127.0.0.1:{port}"


def test_the_job_uploads_the_archive_and_needs_no_java(remote, dist, large, tmp_path):
    done = succeed(
        BIN / "evallib",
        "run",
        write_config(tmp_path, input=large.source),
        SPARK_REMOTE=remote,
        EVALLIB_ARCHIVE=dist / "evallib.tar.gz",
        JAVA_HOME=tmp_path,
    )
    assert cells(tmp_path / "output") == large.cells
    assert "Warning" not in done.stderr


def test_a_dataframe_goes_in_and_dataframes_come_out(remote, dist, large, tmp_path):
    pd.DataFrame({"id": range(90), "y": [1, 1, 0] * 30}).to_parquet(tmp_path / "labels.parquet")
    script = f"""
import evallib
from evallib.engine.session import get_session
from tests.cluster.test_to_spark import check_round_trip

spark = get_session()
frame = spark.read.parquet({large.source["path"]!r})
result = evallib.evaluate(frame, label="y", score="s", threshold=0.4, cohorts=["school"])
overall = "cohort_level = 'overall'"
print(*result.cohort_metrics.where(overall).select("tp", "fp", "fn", "tn").first())
print(*result.cohort_curves.where(overall).selectExpr("max(tp)", "max(fp)").first())
check_round_trip(spark)
twice = spark.range(200).selectExpr("id % 100 AS id", "id AS s")
joined = evallib.evaluate(
    twice, label={{"column": "y", "path": "{tmp_path}/labels.parquet", "join_on": "id"}},
    score="s", threshold=130, entity="id", repeats="latest", order_by="s",
    tuning={{"sample_rows": 4, "driver_rows": 0}},
)
assert joined.cohort_metrics.select("tp", "fp", "fn", "tn").first() == (40, 20, 20, 10)
"""
    archive = dist / "evallib.tar.gz"
    done = succeed(
        sys.executable, "-c", script, cwd=CHECKOUT, SPARK_REMOTE=remote, EVALLIB_ARCHIVE=archive
    )
    tp, fp, fn, tn = large.cells["overall"]
    assert list(map(float, done.stdout.split())) == [tp, fp, fn, tn, tp + fn, fp + tn]


def test_without_the_archive_the_job_says_what_the_server_lacks(remote, large, tmp_path):
    config = write_config(tmp_path, input=large.source)
    done = run(BIN / "evallib", "run", config, SPARK_REMOTE=remote)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("evallib: The executors' Python lacks")
    assert "Traceback" not in done.stderr

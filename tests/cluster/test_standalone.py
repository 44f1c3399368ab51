import json
import re
import sys
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from sklearn.metrics import roc_auc_score

from tests.cluster.machines import (
    JOB,
    PATIENCE,
    SPARK_HOME,
    cells,
    confs,
    free_port,
    run,
    started,
    wait_for,
    wait_to_print,
)
from tests.support import write_config

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(bare, tmp_path_factory):
    """A master and two workers of one core each."""
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    url = f"spark://127.0.0.1:{port}"
    options = "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false"

    with ExitStack() as stack:

        def daemon(name, kind, *arguments):
            main = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
            command = [SPARK_HOME / "bin/spark-class", main, "--host", "127.0.0.1"]
            command += ["--webui-port", 0, *arguments]
            log = folder / f"{name}.log"
            process = started(*command, log=log, SPARK_DAEMON_JAVA_OPTS=options, **bare)
            return stack.enter_context(process), log

        wait_to_print("ALIVE", *daemon("master", "Master", "--port", port))
        workers = [
            daemon(name, "Worker", "--cores", 1, "--memory", "1g", "--work-dir", folder / name, url)
            for name in ("first", "second")
        ]
        for worker in workers:
            wait_to_print("Successfully registered", *worker)
        submit = [SPARK_HOME / "bin/spark-submit", "--master", url]
        submit += confs(
            {
                "spark.sql.shuffle.partitions": 6,
                "spark.ui.enabled": "false",
                "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            }
        )
        yield SimpleNamespace(submit=submit, folder=folder, first=workers[0][0])


def test_the_archive_serves_bare_executors_and_losing_one_changes_no_count(
    cluster, dist, bare, large, tmp_path
):
    log, events = tmp_path / "driver.log", tmp_path / "events"
    events.mkdir()
    settings = {
        "spark.pyspark.python": "environment/python",
        "spark.pyspark.driver.python": dist / "environment/python",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE}s",
        "spark.cores.max": 2,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": events,
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    command = [*cluster.submit, "--archives", f"{dist}/evallib.tar.gz#environment"]
    command += [*confs(settings), JOB, write_config(tmp_path, input=large.source)]
    earlier = set(cluster.folder.glob("first/app-*/*/stderr"))

    def has_counted():
        logs = set(cluster.folder.glob("first/app-*/*/stderr")) - earlier
        return any("Finished task" in executor.read_text() for executor in logs)

    with started(*command, log=log, **bare) as driver:
        wait_for(has_counted, driver, log)
        for process in cluster.first.children():  # the executor, and any passing helper
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert driver.wait(PATIENCE) == 0, log.read_text()

    history = [json.loads(line) for line in next(events.glob("app-*")).read_text().splitlines()]
    ends = [event for event in history if event["Event"] == "SparkListenerTaskEnd"]
    counted = [
        end["Task Info"]["Partition ID"]
        for end in ends
        if end["Task Type"] == "ShuffleMapTask" and end["Task End Reason"]["Reason"] == "Success"
    ]
    assert len(counted) > len(set(counted)), "no rows had to be counted again"
    assert cells(tmp_path / "output") == large.cells
    overall = pd.read_parquet(tmp_path / "output/cohort_metrics").set_index("cohort_name")
    truth = roc_auc_score(large.frame.y, large.frame.s)
    assert abs(overall.auc["overall"] - truth) <= overall.auc_error_bound["overall"] + 1e-12
    assert re.search(r"Counting: \d+ s, stage \d+ at \d+ of \d+ tasks", log.read_text())


def test_without_the_archive_the_job_says_what_the_executors_lack(cluster, bare, large, tmp_path):
    settings = {"spark.pyspark.driver.python": sys.executable, "spark.task.maxFailures": 1}
    config = write_config(tmp_path, input=large.source)
    done = run(*cluster.submit, *confs(settings), JOB, config, cwd=tmp_path, **bare)
    assert done.returncode == 1
    assert re.search("evallib: The executors' Python lacks .* `make dist`", done.stdout)
    assert "Traceback" not in done.stdout + done.stderr
    assert not list(tmp_path.glob("output/**/*.parquet"))

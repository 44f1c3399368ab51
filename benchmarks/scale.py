"""Time and memory for millions of cohorts, as the rows grow tenfold, and as the cores halve.

python -m benchmarks.scale
"""

import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import psutil
from pyspark.sql import SparkSession

import evallib
from benchmarks.measure import DATA, cohort_metrics, row, session, settings_for, timed
from benchmarks.workloads import LEVELS, Workload

MANY = {
    name: Workload(name, rows=64 * schools, schools=schools, levels=LEVELS[:2])
    for name, schools in [("one_million", 60_000), ("three_million", 178_000)]
}


def watch_memory(peaks: Counter[str], done: threading.Event) -> None:
    driver = psutil.Process()
    while not done.wait(0.2):
        for process in [driver, *driver.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                kind = (
                    "driver"
                    if process == driver
                    else "jvm"
                    if process.name() == "java"
                    else "worker"
                )
                peaks[kind] = max(peaks[kind], process.memory_info().rss)


def shuffled_bytes(spark: SparkSession) -> int:
    return spark.sparkContext._jsc.sc().statusStore().executorList(True).head().totalShuffleWrite()


def measure(spark: SparkSession, work: Workload, runs: int) -> None:
    folder, peaks, done = work.write(DATA), Counter[str](), threading.Event()
    before = shuffled_bytes(spark)
    threading.Thread(target=watch_memory, args=(peaks, done)).start()
    seconds, _ = timed(lambda: cohort_metrics(folder, work), runs)
    done.set()
    per_row = (shuffled_bytes(spark) - before) / runs / work.rows
    memory = (peaks[kind] / 2**30 for kind in ("jvm", "worker", "driver"))
    row(f"{work.rows:,}", spark.sparkContext.defaultParallelism, seconds, *memory, per_row)


def publish(name: str) -> None:
    """In a process of its own, so that its peak memory is this run's."""
    work = MANY[name]
    with tempfile.TemporaryDirectory() as output:
        settings = settings_for(work) | {"output": output}
        seconds, result = timed(lambda: evallib.evaluate(DATA / work.name, **settings))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        row(
            f"{json.loads(result.arrow('runs')['table_rows'][0].as_py())['cohort_metrics']:,}",
            seconds,
            peak,
        )


def main() -> None:
    row("Cohorts published", "Seconds", "Driver's Python, GB")
    for name, work in MANY.items():
        work.write(DATA)
        subprocess.run([sys.executable, "-m", "benchmarks.scale", name], check=True)
    usual, spark = Workload(), session()
    cohort_metrics(usual.write(DATA), usual)
    row(
        "Rows",
        "Cores",
        "Seconds",
        "JVM, GB",
        "Largest worker, GB",
        "Driver, GB",
        "Shuffle, bytes a row",
    )
    measure(spark, usual, runs=3)
    measure(spark, replace(usual, name="ten_times", rows=10 * usual.rows, files=80), runs=1)

    time.sleep(5)  # Spark prints traces if it is stopped while it frees the last results
    spark.stop()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            for thread in process.threads():  # or the JVM's own threads would use the other cores
                psutil.Process(thread.id).cpu_affinity([0])
    spark = session(**{"spark.master": "local[1]"})
    cohort_metrics(usual.write(DATA), usual)
    measure(spark, usual, runs=3)


if __name__ == "__main__":
    publish(sys.argv[1]) if sys.argv[1:] else main()

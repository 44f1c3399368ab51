"""The first standard workload from each kind of input, on Spark.

python -m benchmarks.sources [days] [jvm] [join]
"""

import sys
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from benchmarks import peers
from benchmarks.measure import (
    DATA,
    check_agreement,
    cohort_metrics,
    row,
    session,
    side_by_side,
    timed,
)
from benchmarks.workloads import LAST_DAY, WARM_UP, Workload
from evallib.config.load import check_config
from evallib.engine.settings import settings_for

WORK = Workload()


def as_lake_table(spark: SparkSession, work: Workload, kind: str) -> str:
    path = DATA / f"{work.name}_{kind}"
    if not path.exists():
        rows = spark.read.parquet(str(work.write(DATA)))
        if kind == "iceberg":  # Spark creates an Iceberg table only through a catalog
            spark.conf.set("spark.sql.catalog.bench", "org.apache.iceberg.spark.SparkCatalog")
            spark.conf.set("spark.sql.catalog.bench.type", "hadoop")
            spark.conf.set("spark.sql.catalog.bench.warehouse", str(DATA))
            rows.writeTo(f"bench.{path.name}").create()
        else:
            rows.write.save(str(path), kind, partitionBy="day" if work.days else None)
    return str(path)


def by_day(spark: SparkSession) -> None:
    """A window of 30 days and 20M rows, of a table that has 45 days."""
    work = Workload("by_day", rows=30_000_000, files=180, days=45)
    folder, day = work.write(DATA), LAST_DAY - timedelta(5)
    window = partial(cohort_metrics, work=work, date=day, date_column="day", window_days=30)
    sources = {
        "Its files by path": folder,
        "DataFrame": spark.read.parquet(str(folder)),
        "Delta table": as_lake_table(spark, work, "delta"),
    }
    works: dict[str, Callable[[], Any]] = {x: partial(window, y) for x, y in sources.items()}
    side_by_side(works, runs=1)
    found = side_by_side(works, runs=5)
    by_path, expected = found["Its files by path"]
    row("A table partitioned by day", "Seconds", "Times the path's")
    for name, (seconds, answer) in found.items():
        check_agreement(answer, expected, work, exact=True)
        row(name, seconds, seconds / by_path)


def through_the_jvm(spark: SparkSession) -> None:
    folder = WORK.write(DATA)
    frame = spark.read.parquet(str(folder))
    computed = frame.withColumn("risk", frame["risk"] * 1.0)  # as from `model.transform`
    iceberg = as_lake_table(spark, WORK, "iceberg")
    works: dict[str, Callable[[], Any]] = {
        "A computed column": partial(cohort_metrics, computed, WORK),
        "SQL in `where`": partial(cohort_metrics, folder, WORK, where="risk >= 0"),
        "Iceberg table": partial(cohort_metrics, iceberg, WORK),
        "Iceberg table with SQL": partial(cohort_metrics, iceberg, WORK, where="risk >= 0"),
    }
    _beside_sql(WORK, side_by_side(works, runs=3), timed(lambda: peers.spark_sql(frame, WORK)))


def joined(spark: SparkSession) -> None:
    work = Workload("joined", separate_labels=True)
    ours = {"Joined labels": timed(partial(cohort_metrics, work.write(DATA), work), runs=2)}
    _beside_sql(work, ours, timed(lambda: peers.spark_sql(peers.read(spark, work), work)))


def _beside_sql(work: Workload, ours: dict[str, tuple[float, Any]], sql: tuple[float, Any]) -> None:
    row("Input", "Seconds", "Spark SQL", "Times as fast")
    for name, (seconds, answer) in ours.items():
        check_agreement(answer, sql[1], work, exact=False)
        row(name, seconds, sql[0], sql[0] / seconds)


def main(parts: list[str]) -> None:
    lakes = {
        "input": {"path": "x", "format": "delta"},
        "output": {"path": "y", "format": "iceberg"},
    }
    config = check_config({"name": "bench", "models": {"m": {"score": "s"}}} | lakes, "bench")
    spark = session(**settings_for(config, "iceberg", True))
    small = spark.read.parquet(str(WARM_UP.write(DATA)))
    cohort_metrics(small.where("risk > 0"), WARM_UP)
    peers.spark_sql(small, WARM_UP)
    for name, run in {"days": by_day, "jvm": through_the_jvm, "join": joined}.items():
        if name in parts or not parts:
            run(spark)


if __name__ == "__main__":
    main(sys.argv[1:])

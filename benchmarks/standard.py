"""The standard workload in a warm session, beside its peers.

python -m benchmarks.standard [peers] [features] [fairlearn]
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from fairlearn import metrics as fairlearn
from pyspark.sql import SparkSession
from sklearn import metrics as sklearn

import evallib
from benchmarks import peers
from benchmarks.measure import (
    DATA,
    check_agreement,
    cohort_metrics,
    row,
    session,
    settings_for,
    timed,
)
from benchmarks.workloads import THRESHOLD, Workload
from evallib.config.judging import COMPARED_BY_DEFAULT
from evallib.config.load import check_config
from evallib.engine.settings import settings_for as lake_settings

WORK = Workload()
SMALL = replace(WORK, name="warm_up", rows=1_200_000)


def against_peers(spark: SparkSession) -> None:
    folder, small = WORK.write(DATA), SMALL.write(DATA)
    frame = spark.read.parquet(str(folder))
    for warm_up in (small, spark.read.parquet(str(small)).where("risk > 0")):
        cohort_metrics(warm_up, SMALL)
    peers.spark_sql(spark.read.parquet(str(small)), SMALL)

    ours = {"Parquet path": timed(lambda: cohort_metrics(folder, WORK), runs=5)}
    ours["DataFrame"] = timed(lambda: cohort_metrics(frame, WORK), runs=3)
    computed = frame.withColumn("risk", frame["risk"] * 1.0)  # as from `model.transform`
    ours["DataFrame with a computed column"] = timed(lambda: cohort_metrics(computed, WORK), runs=3)
    for kind in ("delta", "iceberg"):
        path = _as_lake_table(spark, kind)
        ours[f"{kind.title()} table"] = timed(lambda path=path: cohort_metrics(path, WORK), runs=3)
    theirs = {
        "Spark SQL, fixed bins": timed(lambda: peers.spark_sql(frame, WORK)),
        "DuckDB, fixed bins": timed(lambda: peers.duckdb_bins(folder, WORK), runs=3),
        "Polars, fixed bins": timed(lambda: peers.polars_bins(folder, WORK), runs=3),
        "Polars, exact ranks": timed(lambda: peers.polars_ranks(folder, WORK), runs=3),
    }
    for _, answer in ours.values():
        for name, (_, expected) in theirs.items():
            check_agreement(answer, expected, WORK, exact="exact" in name)
    row("evallib from a", "Seconds", *(f"{name}: {s:.1f} s" for name, (s, _) in theirs.items()))
    for name, (seconds, _) in ours.items():
        row(name, seconds, *(f"{peer / seconds:.1f}x" for peer, _ in theirs.values()))
    print("The answers agree.\n")


def _as_lake_table(spark: SparkSession, kind: str) -> str:
    path = DATA / f"{WORK.name}_{kind}"
    if not path.exists():
        rows = spark.read.parquet(str(WORK.write(DATA)))
        if kind == "iceberg":  # Spark creates an Iceberg table only through a catalog
            spark.conf.set("spark.sql.catalog.bench", "org.apache.iceberg.spark.SparkCatalog")
            spark.conf.set("spark.sql.catalog.bench.type", "hadoop")
            spark.conf.set("spark.sql.catalog.bench.warehouse", str(DATA))
            rows.writeTo(f"bench.{path.name}").create()
        else:
            rows.write.format(kind).save(str(path))
    return str(path)


def features(_: SparkSession) -> None:
    work = replace(WORK, name="two_models", models=2)
    folder, model = work.write(DATA), {"score": "risk", "threshold": THRESHOLD}

    def asking(*tables: str, own: dict[str, Any] | None = None, **more: Any) -> Callable[[], None]:
        def run() -> None:
            settings = settings_for(WORK) | {"models": {"a": model | (own or {})}} | more
            result = evallib.evaluate(folder, **settings)
            for table in ("cohort_metrics", *tables):
                result.arrow(table)
            result.close()

        return run

    def publishing(**settings: Any) -> Callable[[], None]:
        def run() -> None:
            with tempfile.TemporaryDirectory() as output:
                asking(output=output, **settings)()

        return run

    both = {"a": model, "b": model | {"score": "risk_1"}}
    asked = {
        "`cohort_metrics`": asking(),
        "+ comparisons and their summary": asking("cohort_comparisons", "fairness_summary"),
        "+ `adjust_for: [sex]`": asking("cohort_comparisons", fairness={"adjust_for": "sex"}),
        "+ AUC comparisons": asking(
            "cohort_comparisons", fairness={"metrics": [*COMPARED_BY_DEFAULT, "auc"]}
        ),
        "+ `auc.max_error: 0`": asking(auc={"max_error": 0}),
        "+ a threshold by rule": asking(own={"threshold": {"maximize": "f1"}}),
        "+ a second model": asking(models=both),
        "+ a second model and `compare`": asking(
            "model_comparisons", models=both, compare=[["a", "b"]]
        ),
        "Every default table and the report, published": publishing(),
        "+ 10 listed thresholds": publishing(own={"thresholds": [i / 11 for i in range(1, 11)]}),
        "+ calibration": publishing(own={"probability": True}),
    }
    asking()()
    row("Asked for", "Seconds")
    for index, (name, run) in enumerate(asked.items()):
        row(name, timed(run, runs=5 if index < 2 else 1)[0])
    with tempfile.TemporaryDirectory() as output:
        asking(output=output, date="2026-01-01")()
        row("+ changes since an earlier run", timed(asking(output=output, date="2026-01-02"))[0])
    print()


def against_fairlearn(_: SparkSession) -> None:
    work = replace(WORK, name="a_million_rows", rows=1_000_000, files=1, levels=(("school",),))
    folder = work.write(DATA)
    rates = {
        "n": fairlearn.count,
        "selection_rate": fairlearn.selection_rate,
        "recall": fairlearn.true_positive_rate,
        "fpr": fairlearn.false_positive_rate,
        "accuracy": sklearn.accuracy_score,
        "precision": lambda y, p: sklearn.precision_score(y, p, zero_division=float("nan")),
    }

    def theirs() -> pd.DataFrame:
        rows = pd.read_parquet(folder, columns=["school", "diabetic", "risk"])
        flags, schools = (rows["risk"] >= THRESHOLD).astype(int), rows["school"]
        return fairlearn.MetricFrame(
            metrics=rates, y_true=rows["diabetic"], y_pred=flags, sensitive_features=schools
        ).by_group

    cohort_metrics(folder, work)
    ours, answer = timed(lambda: cohort_metrics(folder, work), runs=5)
    seconds, expected = timed(theirs)
    found = answer.to_pandas().set_index("school").loc[expected.index, list(rates)]
    assert not ((found - expected).abs() > 1e-12).any(axis=None), "the rates differ"
    row(
        "1M rows by school",
        f"evallib {ours:.2f} s",
        f"Fairlearn {seconds:.1f} s",
        f"{seconds / ours:.0f}x",
    )


def main(parts: list[str]) -> None:
    settings = {
        "name": "bench",
        "input": {"path": "x", "format": "delta"},
        "models": {"m": {"score": "s"}},
    }
    settings |= {"output": {"path": "y", "format": "iceberg"}}
    spark = session(**lake_settings(check_config(settings, "bench"), "iceberg", True))
    for name, run in {
        "peers": against_peers,
        "features": features,
        "fairlearn": against_fairlearn,
    }.items():
        if name in parts or not parts:
            run(spark)


if __name__ == "__main__":
    main(sys.argv[1:])

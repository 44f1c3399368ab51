"""The three standard workloads in a warm session, beside their peers.

python -m benchmarks.standard
"""

from functools import partial

import pandas as pd
import pyarrow as pa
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
    side_by_side,
    timed,
)
from benchmarks.workloads import STANDARD, THRESHOLD, WARM_UP, Workload

OURS = "`engine: local`", "On Spark"


def on_threads(work: Workload) -> pa.Table:
    settings = settings_for(work) | {"engine": "local"}
    return evallib.evaluate(work.write(DATA), **settings).arrow("cohort_metrics")


def against_peers(spark: SparkSession, work: Workload) -> dict[str, float]:
    folder = work.write(DATA)
    quick = {
        OURS[0]: partial(on_threads, work),
        OURS[1]: partial(cohort_metrics, folder, work),
        "Polars, fixed bins": partial(peers.polars_bins, folder, work),
    }
    slow = {
        "Polars, exact ranks": partial(peers.polars_ranks, folder, work),
        "DuckDB, fixed bins": partial(peers.duckdb_bins, folder, work),
        "Spark SQL, fixed bins": partial(peers.spark_sql, spark.read.parquet(str(folder)), work),
    }
    found = side_by_side(quick, runs=5) | side_by_side(slow, runs=1)
    for name in found.keys() - OURS:
        for ours in OURS:
            check_agreement(found[ours][1], found[name][1], work, exact="exact" in name)
    return {name: seconds for name, (seconds, _) in found.items()}


def against_fairlearn() -> None:
    work = Workload("a_million_rows", rows=1_000_000, files=1, levels=(("school",),))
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


def main() -> None:
    spark = session()
    against_peers(spark, WARM_UP)
    found = [against_peers(spark, work) for work in STANDARD.values()]
    row("Seconds", *STANDARD)
    for name in found[0]:
        row(name, *(seconds[name] for seconds in found))
    for name in OURS:
        row(f"{name}, times as fast", *(x["Polars, fixed bins"] / x[name] for x in found))
    print("The answers agree.\n")
    against_fairlearn()


if __name__ == "__main__":
    main()

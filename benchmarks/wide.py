"""Other shapes of work, each beside hand-written Spark SQL.

python -m benchmarks.wide [SHAPE...]
"""

import sys
from functools import partial

from pyspark.sql import SparkSession

import evallib
from benchmarks import peers
from benchmarks.measure import DATA, check_agreement, row, session, settings_for, timed
from benchmarks.workloads import LEVELS, WARM_UP, Workload

ROWS = 4_000_000
_TRAITS = [(f"trait_{i}",) for i in range(12)] + [("school", f"trait_{i}") for i in range(11)]
SHAPES = [
    Workload("plain", ROWS),
    Workload("one_cohort_holds_90_percent", ROWS, largest_share=0.9),
    Workload("a_million_cohorts", ROWS, schools=70_000, levels=LEVELS[:2]),
    Workload("30_levels", ROWS // 2, traits=12, levels=(*LEVELS, *_TRAITS)),
    Workload("10_models", ROWS // 2, models=10),
    Workload("weights", ROWS, weighted=True),
    Workload("integer_dimensions", ROWS, spelling="integer"),
    Workload("long_text_dimensions", ROWS, spelling="long"),
    Workload("300_unused_columns", ROWS, unused_columns=300),
    Workload("5000_small_files", ROWS, files=5000),
    Workload("one_file", ROWS, files=1),
    Workload("csv", ROWS, format="csv"),
    Workload("exact_auc", ROWS, max_error=0),
    Workload("crowded_scores", ROWS, crowded=True),
]


def compare(spark: SparkSession, work: Workload) -> tuple[int, float, float]:
    folder = work.write(DATA)
    exact = work.crowded or not work.max_error  # fixed bins would not give the same answer
    asked = ["model", *work.dimensions, "tp", "fp", "fn", "tn", "auc", "auc_error_bound"]
    evaluated = partial(evallib.evaluate, folder, **settings_for(work))
    ours, answer = timed(lambda: evaluated().cohort_metrics.select(asked).toArrow())
    theirs, expected = timed(lambda: peers.spark_sql(peers.read(spark, work), work, exact))
    check_agreement(answer, expected, work, exact)
    return len(answer) // work.models, ours, theirs


def main(names: list[str]) -> None:
    spark = session()
    compare(spark, WARM_UP)
    row("Shape", "Rows", "Cohorts", "evallib, s", "Spark SQL, s", "Times faster")
    for work in SHAPES:
        if work.name in names or not names:
            cohorts, ours, theirs = compare(spark, work)
            row(
                work.name.replace("_", " "),
                f"{work.rows:,}",
                f"{cohorts:,}",
                ours,
                theirs,
                theirs / ours,
            )


if __name__ == "__main__":
    main(sys.argv[1:])

"""What each feature costs on Spark, on the three standard workloads.

python -m benchmarks.features [WORKLOAD...]
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import evallib
from benchmarks.measure import DATA, row, session, settings_for, side_by_side
from benchmarks.workloads import STANDARD, THRESHOLD, WARM_UP, Workload
from evallib.config.judging import COMPARED_BY_DEFAULT

PLAIN, COMPARED, TWO = "`cohort_metrics`", "+ comparisons", "+ a second model"
AUC, PAIRED = "+ comparisons with AUC", "+ a second model and `compare`"
LIKE_THE_DEMO = "Published: three models, a rule, `compare` and `adjust_for`"
RATIOS = {AUC: COMPARED, PAIRED: TWO, LIKE_THE_DEMO: PLAIN}


def features(work: Workload) -> dict[str, Callable[[], None]]:
    folder = replace(work, name=f"{work.name}_three_models", models=3).write(DATA)
    a, b, c = ({"score": x, "threshold": THRESHOLD} for x in ("risk", "risk_1", "risk_2"))

    def asking(*tables: str, **more: Any) -> Callable[[], None]:
        def run() -> None:
            result = evallib.evaluate(folder, **settings_for(work) | {"models": {"a": a}} | more)
            for table in ("cohort_metrics", *tables):
                result.arrow(table)
            result.close()

        return run

    def publishing(**settings: Any) -> Callable[[], None]:
        def run() -> None:
            with tempfile.TemporaryDirectory() as output:
                asking(output=output, **settings)()

        return run

    by_rule, adjusted = {"threshold": {"recall": 0.9}}, {"adjust_for": "sex"}
    return {
        PLAIN: asking(),
        COMPARED: asking("cohort_comparisons"),
        "+ comparisons with `adjust_for`": asking("cohort_comparisons", fairness=adjusted),
        AUC: asking("cohort_comparisons", fairness={"metrics": [*COMPARED_BY_DEFAULT, "auc"]}),
        "+ `auc.max_error: 0`": asking(auc={"max_error": 0}),
        "+ a threshold by rule": asking(models={"a": a | by_rule}),
        TWO: asking(models={"a": a, "b": b}),
        PAIRED: asking("model_comparisons", models={"a": a, "b": b}, compare=[["a", "b"]]),
        "Published: every default table and the report": publishing(),
        "Published with calibration": publishing(models={"a": a | {"probability": True}}),
        LIKE_THE_DEMO: publishing(
            models={"a": a, "b": b, "c": c | by_rule}, compare=[["a", "b"]], fairness=adjusted
        ),
    }


def main(names: list[str]) -> None:
    session()
    side_by_side(features(WARM_UP), runs=1)
    chosen = {title: x for title, x in STANDARD.items() if x.name in names or not names}
    found = []
    for work in chosen.values():
        asked = features(work)
        compared = {x: asked[x] for x in (PLAIN, COMPARED, AUC, TWO, PAIRED)}
        others = {name: run for name, run in asked.items() if name not in compared}
        found.append(side_by_side(others, runs=1) | side_by_side(compared, runs=3))
    row("Seconds", *chosen)
    for name in asked:
        row(name, *(each[name][0] for each in found))
    for name, without in RATIOS.items():
        row(f"{name}, against {without}", *(x[name][0] / x[without][0] for x in found))


if __name__ == "__main__":
    main(sys.argv[1:])

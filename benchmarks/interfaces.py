"""Each feature published through each interface, on a small input and on a skewed, larger one.

python -m benchmarks.interfaces
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

import evallib
from benchmarks.classes import as_classes
from benchmarks.cold import ROOT, SUBMIT, seconds
from benchmarks.measure import DATA, row, settings_for, timed
from benchmarks.workloads import LAST_DAY, THRESHOLD, Workload

SIZES = [
    Workload("small", 30_000, files=3, schools=7),
    Workload("skewed", 3_000_000, files=6, schools=150, zipf=1.2),
]


def features(size: Workload) -> Iterator[tuple[str, dict[str, Any]]]:
    def on(kind: str, **changes: Any) -> dict[str, Any]:
        work = replace(size, name=f"{size.name}_{kind}", **changes)
        classes = as_classes(work) if work.by_class else {}
        return settings_for(work) | classes | {"input": {"path": str(work.write(DATA))}}

    def reading(settings: dict[str, Any], **more: Any) -> dict[str, Any]:
        return settings | {"input": settings["input"] | more}

    plain, model = on("plain"), {"score": "risk", "threshold": THRESHOLD}
    judged = {"adjust_for": "sex", "metrics": ["recall", "auc"]}
    by_rule = model | {"threshold": {"recall": 0.9}, "probability": True}
    yield "The defaults", plain
    yield "`adjust_for` and AUC comparisons", plain | {"fairness": judged}
    yield "A rule and calibration", plain | {"models": {"m": by_rule}}
    yield "Two models and `compare`", on("two", models=2) | {"compare": [["risk", "risk_1"]]}
    yield "Sampling weights", on("weights", weighted=True)
    yield "Three classes", on("classes", models=3, by_class=True)
    yield "A release", plain | {"privacy": {"release": True}}
    yield "CSV", on("csv", format="csv")
    yield "A window", reading(on("days", days=3), date_column="day", window_days=2)
    yield "Joined labels and `entity`", reading(on("joined", separate_labels=True), entity="pupil")
    yield "SQL in `where`", reading(plain, where="risk > 0.01")


def each_way(settings: dict[str, Any]) -> Iterator[float]:
    """Python is timed in this process, which keeps its imports and its Spark from run to run."""
    with tempfile.TemporaryDirectory() as scratch:
        config, settings = Path(scratch, "config.yaml"), settings | {"engine": "auto"}
        config.write_text(yaml.safe_dump(settings | {"name": "bench"}))
        commands = (
            [*SUBMIT, ROOT / "jobs" / "evaluate.py"],
            [sys.executable, "-m", "evallib", "run"],
        )
        for at, command in enumerate(commands):
            yield seconds(*command, config, "--date", LAST_DAY, "--set", f"output={scratch}/{at}")
        in_python = partial(evallib.evaluate, config=config, date=LAST_DAY, output=f"{scratch}/p")
        yield timed(in_python)[0]


def main() -> None:
    ways = ("spark-submit", "run", "Python")
    row("Seconds", *(f"{size.rows:,} rows, {way}" for size in SIZES for way in ways))
    for sizes in zip(*map(features, SIZES), strict=True):
        row(sizes[0][0], *(taken for _, settings in sizes for taken in each_way(settings)))


if __name__ == "__main__":
    main()

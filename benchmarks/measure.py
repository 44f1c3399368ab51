"""What the benchmarks share: a session, a stopwatch, and the check that answers agree."""

import os
import platform
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

import evallib
from benchmarks.workloads import THRESHOLD, Workload
from evallib.engine.session import get_session

DATA = Path(os.environ.get("EVALLIB_BENCH_DATA", Path(tempfile.gettempdir()) / "evallib-bench"))
"""Generated inputs are kept here between runs."""

SPARK = {"spark.driver.memory": "4g", "spark.sql.shuffle.partitions": "32"}


def session(**extra: str) -> SparkSession:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    return get_session(lambda: SPARK | extra)


def timed(work: Callable[[], Any], runs: int = 1) -> tuple[float, Any]:
    """The median seconds, and the last answer."""
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - started)
    return median(seconds), answer


def side_by_side(works: dict[str, Callable[[], Any]], runs: int) -> dict[str, tuple[float, Any]]:
    """The same for several, which take turns so that a slow minute falls on them all."""
    rounds = [{name: timed(work) for name, work in works.items()} for _ in range(runs)]
    return {name: (median(x[name][0] for x in rounds), rounds[-1][name][1]) for name in works}


def settings_for(work: Workload) -> dict[str, Any]:
    label: Any = "diabetic"
    if work.separate_labels:
        label = {"column": label, "path": f"{DATA / work.name}_labels", "join_on": "pupil"}
    return {
        "engine": "spark",
        "label": label,
        "models": {score: {"score": score, "threshold": THRESHOLD} for score in work.scores},
        "weight": "w" if work.weighted else None,
        "cohorts": [list(level) for level in work.levels],
        "auc": {"max_error": work.max_error},
    }


def cohort_metrics(data: Any, work: Workload, **more: Any) -> pa.Table:
    """The whole table, made as a Spark DataFrame and then fetched, as the peers' answers are."""
    return evallib.evaluate(data, **settings_for(work) | more).cohort_metrics.toArrow()


def check_agreement(ours: pa.Table, theirs: pa.Table, work: Workload, exact: bool) -> None:
    """Counts must be equal. AUCs must be within our bound, or near enough for fixed bins."""
    keys = ["model", *work.dimensions]
    frames = [
        table.select([*keys, "tp", "fp", "fn", "tn", "auc"]).to_pandas() for table in (ours, theirs)
    ]
    for frame in frames:
        frame[keys] = frame[keys].convert_dtypes().astype("string").fillna("(all)")
    frames[0]["bound"] = ours["auc_error_bound"].to_numpy()
    both = frames[0].merge(frames[1], on=keys, suffixes=("", "_peer"))
    assert len(both) == len(ours) == len(theirs), "the cohorts differ"
    for cell in ("tp", "fp", "fn", "tn"):
        np.testing.assert_allclose(both[cell], both[f"{cell}_peer"], rtol=1e-9, atol=1e-9)
    assert (both["auc"].isna() == both["auc_peer"].isna()).all(), "undefined AUCs differ"
    apart = (both["auc"] - both["auc_peer"]).abs()
    assert not (apart > both["bound"] + 1e-9).any() if exact else apart.mean() < 1e-3, "AUCs differ"


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{x:.2f}" if isinstance(x, float) else str(x) for x in cells),
        "|",
        flush=True,
    )

"""The search for weak spots: beside SliceLine, and what it adds to a run.

python -m benchmarks.search [sliceline] [cost]
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sliceline import Slicefinder

import evallib
from benchmarks.measure import DATA, row, session, settings_for, timed
from benchmarks.whole_runs import PLANTED, wide_table
from benchmarks.workloads import Workload
from evallib.config import Config


def _weak_spots(data, **settings) -> set[str]:
    result = evallib.evaluate(data, **settings)
    result.arrow("cohort_metrics")
    return set(result.arrow("weak_spots")["description"].to_pylist())


def against_sliceline() -> None:
    """80,000 positives in memory. SliceLine takes only categories, so numbers come as deciles."""
    frame = wide_table(np.random.default_rng(0), 80_000, 1.0).to_pandas()
    columns = [name for name in frame if name[0] in "cx"]

    def theirs() -> Slicefinder:
        coded = [
            pd.qcut(frame[x], 10, labels=False) if x[0] == "x" else pd.factorize(frame[x])[0]
            for x in columns
        ]
        finder = Slicefinder(k=5, max_l=2, alpha=0.95, verbose=False)
        return finder.fit(np.column_stack(coded), ~frame["m0"].to_numpy() * 1.0)

    def ours() -> set[str]:
        return _weak_spots(frame, label="y", prediction="m0", search=columns)

    ours()
    (own, found), (peer, _) = timed(ours, runs=5), timed(theirs, runs=2)
    assert found == set(PLANTED), found
    row("evallib, up to three conditions", "SliceLine, up to two", "Ratio")
    row(f"{own:.2f} s", f"{peer:.1f} s", f"{peer / own:.0f}x")


def _in_turn(runs: dict, rounds: int) -> None:
    """Each is timed in every round, so that a slow minute falls on them all."""
    times = [[timed(run)[0] for run in runs.values()] for _ in range(rounds + 1)][1:]
    medians = np.median(times, axis=0)
    for name, seconds in zip(runs, medians, strict=True):
        row(name, seconds, f"{seconds / medians[0]:.2f}x")


def cost() -> None:
    work, wide = Workload(), DATA / "twenty_columns"
    folder = work.write(DATA)
    if not (wide / "_DONE").exists():
        wide.mkdir(exist_ok=True)
        for index in range(8):
            table = wide_table(np.random.default_rng(index), 2_500_000, 0.08)
            standard = pq.read_table(folder / f"part-{index:05}.parquet", columns=work.dimensions)
            for name in work.dimensions:
                table = table.append_column(name, standard[name])
            risk = (
                table["m0"].to_numpy() + np.random.default_rng(index + 8).random(len(table))
            ) / 2
            table = table.drop_columns("m0").append_column("s", [risk])
            pq.write_table(table, wide / f"{index}.parquet")
        (wide / "_DONE").touch()

    def unsearched(data, settings) -> None:
        with patch.object(Config, "searched", []), patch("evallib.pipeline.values_in_sql"):
            _weak_spots(data, **settings)

    def searched(settings) -> None:
        assert _weak_spots(wide, search="all", **settings) == set(PLANTED)

    standard = settings_for(work)
    planted = {"label": "y", "score": "s", "threshold": 0.5, "cohorts": work.levels}
    row("20M rows", "Seconds", "Of the first")
    _in_turn(
        {
            "The standard workload, with the search taken out": lambda: unsearched(
                folder, standard
            ),
            "As it runs by default": lambda: _weak_spots(folder, **standard),
        },
        rounds=4,
    )
    _in_turn(
        {
            "The same levels on a wide table, with the search taken out": lambda: unsearched(
                wide, planted
            ),
            "With 20 more columns searched, and three slices found": lambda: searched(planted),
        },
        rounds=2,
    )


if __name__ == "__main__":
    session()
    for name, run in {"sliceline": against_sliceline, "cost": cost}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            run()

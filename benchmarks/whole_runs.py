"""Whole runs on invented rows: how often they raise a false alarm, and what they find.

python -m benchmarks.whole_runs
"""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib import pipeline
from evallib.config.load import check_config
from evallib.privacy.release import make_release
from evallib.tables import TABLES
from evallib.tables.changes import recall_the_past
from evallib.tables.evidence import Evidence
from evallib.tables.gates import check_gates
from evallib.tables.history import History, PastRun
from evallib.tables.verdicts import FINDINGS

VERDICT_TABLES = ("cohort_comparisons", "model_comparisons", "cohort_changes", "cohort_drift")
FIRST_DAY = date(2026, 1, 1)
_SIZES = (60, 2, 6, 4, 3, 5, 2, 8)
"""How many values each dimension has."""
PLANTED = {
    "c3 = v1": 0.2,
    "c8 = v0 and x2 > 0.7": 0.35,
    "c1 = v2 and c5 = v0 and c6 = v1": 0.5,
}
"""Each slice among 20 columns, with how far it raises the miss rate from 15%."""


def evaluated(
    rows: pa.Table, tables: Sequence[str], earlier=(), day=FIRST_DAY, **settings
) -> Evidence:
    """A run without Spark, after any earlier ones that `kept` gave."""
    config = check_config({"name": "simulation", "label": "y"} | settings, "simulation")
    wanted = [TABLES[name] for name in tables]
    run = pipeline.start(pipeline.engine_for(config), config, day, rows, pipeline.plan(wanted))
    if earlier:
        recall_the_past(run.evidence, history_of(earlier))
    pipeline.build(run, wanted)
    return run.evidence


def kept(run: Evidence) -> tuple[PastRun, pa.Table]:
    """What an output would hold of a run."""
    past = PastRun(
        run.layout.as_of_date, run.layout.run_id, run.window, run.config.model_dump_json()
    )
    return past, run.tables["cohort_profiles"].arrow()


def history_of(earlier: Sequence[tuple[PastRun, pa.Table]]) -> History:
    def read(runs, columns):
        return (profiles[run.day].select(columns or profiles[run.day].column_names) for run in runs)

    profiles = {run.day: rows for run, rows in earlier}
    return History(sorted((run for run, _ in earlier), key=lambda x: x.day, reverse=True), read)


def _flags(rng, label: np.ndarray, miss_rate, false_alarm_rate=0.1) -> np.ndarray:
    return rng.random(len(label)) < np.where(label, 1 - miss_rate, false_alarm_rate)


def _sampled(rng, rows: dict, weighted: bool) -> pa.Table:
    """With weights, one in five is kept of the rows that the first model does not flag."""
    weight = np.where(rows["m0"] | (not weighted), 1, 5)
    return pa.table(rows | {"w": weight}).filter(rng.random(len(weight)) < 1 / weight)


def quiet_runs(models: int, levels: int, weighted: bool, runs: int) -> Iterator[set[str]]:
    """For each run in which all cohorts, models and days are alike, the tables with a finding."""
    rng, names = np.random.default_rng([7, models, levels]), [f"d{i}" for i in range(len(_SIZES))]
    settings = {
        "models": {f"m{at}": {"prediction": f"m{at}"} for at in range(models)},
        "cohorts": [*([name] for name in names), *combinations(names, 2)][:levels],
        "compare": [["m0", f"m{at}"] for at in range(1, models)],
        "weight": "w" if weighted else None,
    }
    tables, earlier = ["weak_spots", *VERDICT_TABLES, "cohort_profiles"], []
    for at in range(runs + 1):
        label = rng.random(20_000) < 0.15
        rows = {name: rng.integers(0, x, len(label)) for name, x in zip(names, _SIZES, strict=True)}
        rows |= {model: _flags(rng, label, 0.2) for model in settings["models"]} | {"y": label}
        run = evaluated(
            _sampled(rng, rows, weighted),
            tables,
            earlier,
            FIRST_DAY + timedelta(28 * at),
            **settings,
        )
        if earlier:
            yield {name for name in tables[:-1] if name in run.tables and _findings(run, name)}
        earlier = [kept(run)]


def _findings(run: Evidence, table: str) -> int:
    parts = run.tables[table].compact
    found = pc.scalar(True) if table == "weak_spots" else pc.field("verdict").isin(FINDINGS)
    return sum(len(rows.filter(found)) for rows in parts)


def _schools(
    rng, positives: int, miss_rates: Sequence[float], tables: Sequence[str], **settings
) -> Evidence:
    """Schools of one size, with a prevalence of 8% and a false positive rate of 10%."""
    count, size = len(miss_rates), round(positives / 0.08)
    ill = rng.binomial(size, 0.08, count)
    fn, fp = rng.binomial(ill, miss_rates), rng.binomial(size - ill, 0.1)
    rows = {
        "school": np.repeat(np.arange(count), 4),
        "y": [1, 1, 0, 0] * count,
        "p": [1, 0] * 2 * count,
    }
    rows["w"] = np.column_stack([ill - fn, fn, fp, size - ill - fp]).ravel()
    settings |= {"models": {"m": {"prediction": "p"}}, "weight": {"column": "w", "kind": "count"}}
    return evaluated(pa.table(rows), tables, cohorts=["school"], **settings)


def faulty_schools(positives: int, runs: int) -> tuple[float, float]:
    """12 of 600 schools miss 45% against 20%: the share that is worse, and worse or on watch."""
    rng, found = np.random.default_rng([8, positives]), []
    for _ in range(runs):
        run = _schools(rng, positives, [0.45] * 12 + [0.2] * 588, ["cohort_comparisons"])
        faulty = run.tables["cohort_comparisons"].of("m", "recall")[:12].to_pylist()
        found += [(x["verdict"] == "worse", x["verdict"] == "worse" or x["watch"]) for x in faulty]
    return tuple(np.mean(found, axis=0))


def quiet_releases(schools: int, positives: int, runs: int) -> tuple[float, float]:
    """At sd 3: the share of releases with a finding, and of recall's intervals that cover."""
    rng, false, covered = np.random.default_rng([11, positives]), [], []
    for _ in range(runs):
        run = _schools(rng, positives, [0.2] * schools, [], privacy={"epsilon": 3.2})
        rows = make_release(run, []).derive(TABLES["shareable_metrics"]).compact[0][1:]
        verdicts = (rows[f"{metric}_verdict"].to_pylist() for metric in run.compared("m"))
        false.append(any(set(own) & set(FINDINGS) for own in verdicts))
        low, high = (rows[f"recall_{end}"].to_numpy() for end in ("lo", "hi"))
        covered += list(((low <= 0.8) & (high >= 0.8))[~np.isnan(low)])
    return float(np.mean(false)), float(np.mean(covered))


def wide_table(rng, rows: int, prevalence: float, planted: bool = True) -> pa.Table:
    """Fifteen categories of 2 to 8 values and five numbers, with the slices of PLANTED."""
    codes = {f"c{at}": rng.integers(0, 2 + (at * 5 + 1) % 7, rows, np.uint8) for at in range(15)}
    codes["c1"], codes["c5"], codes["c6"] = rng.integers(0, 3, (3, rows), np.uint8)
    numbers = {f"x{at}": rng.random(rows).round(3) for at in range(5)}
    inside = [
        codes["c3"] == 1,
        (codes["c8"] == 0) & (numbers["x2"] > 0.7),
        (codes["c1"] == 2) & (codes["c5"] == 0) & (codes["c6"] == 1),
    ]
    miss_rate = 0.15 + planted * (np.array(list(PLANTED.values())) @ np.array(inside))
    label, values = rng.random(rows) < prevalence, pa.array([f"v{at}" for at in range(8)])
    columns = {name: values.take(own) for name, own in codes.items()} | numbers
    return pa.table(columns | {"y": label, "m0": _flags(rng, label, miss_rate)})


def named_slices(planted: bool, runs: int, weighted: bool = False) -> Iterator[set[str]]:
    """The weak spots of each run with 8,000 positives among 20 columns."""
    rng = np.random.default_rng([9, planted])
    for _ in range(runs):
        table = wide_table(rng, 16_000, 0.5, planted)
        rows = {name: table[name].to_numpy() for name in table.column_names}
        settings = {"models": {"m": {"prediction": "m0"}}, "weight": "w" if weighted else None}
        search = [name for name in rows if name[0] in "cx"]
        run = evaluated(_sampled(rng, rows, weighted), ["weak_spots"], search=search, **settings)
        yield set(run.tables["weak_spots"].arrow()["description"].to_pylist())


def failed_gates(gate: dict, positives: int, runs: int, **model) -> float:
    """The share of runs that fail a gate on 600 equal schools with honest probabilities.

    Their recall is 80%, and a quarter of their rows are positive.
    """
    rng, failed = np.random.default_rng([10, positives]), []
    for _ in range(runs):
        school = np.arange(600 * positives * 4) % 600
        high = rng.random(len(school)) < 1 / 3
        score = np.where(high, 0.6, 0.075) * rng.uniform(0.4, 1.6, len(school))
        rows = pa.table({"school": school, "s": score, "y": rng.random(len(score)) < score})
        models = {"m": {"score": "s", "threshold": 0.2} | model}
        settings = {"models": models, "cohorts": ["school"], "gates": [gate | {"level": "school"}]}
        failed.append(check_gates(evaluated(rows, ["cohort_metrics"], **settings))[0].fails_run)
    return float(np.mean(failed))


def main() -> None:
    print("| Models | Levels | Runs | Without weights | With weights |")
    for models, levels, runs in [
        (1, 1, 1000),
        (1, 7, 500),
        (3, 7, 300),
        (10, 1, 200),
        (1, 30, 200),
        (10, 30, 60),
    ]:
        found = [list(quiet_runs(models, levels, weighted, runs)) for weighted in (False, True)]
        shares = " | ".join(f"{np.mean([bool(x) for x in own]):.1%}" for own in found)
        print(f"| {models} | {levels} | {runs} | {shares} |", flush=True)
    for positives in (12, 50, 200):
        print(
            "{} positives: {:.0%} worse, {:.0%} or on watch".format(
                positives, *faulty_schools(positives, 200)
            )
        )
    exact = np.mean([found == set(PLANTED) for found in named_slices(True, 100)])
    print(f"The three planted slices, and nothing else: {exact:.0%} of runs")
    for weighted in (False, True):
        false = np.mean([bool(found) for found in named_slices(False, 200, weighted)])
        print(f"A weak spot where there is none, weights {weighted}: {false:.1%} of runs")
    for schools, positives in [(2, 25), (20, 25), (600, 8), (600, 25), (600, 200)]:
        false, covered = quiet_releases(schools, positives, 500)
        print(f"Releases of {schools} x {positives}: {false:.1%} false, {covered:.1%} covered")
    for limit in (0.75, 0.8):
        shares = [failed_gates({"metric": "recall", "min": limit}, x, 200) for x in (12, 50)]
        print(f"Runs that fail min: {limit} at a true 80%, 12 and 50 positives:", shares)


if __name__ == "__main__":
    main()

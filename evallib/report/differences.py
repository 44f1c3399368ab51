"""What differs from another model, from an earlier run, and from the longer past."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.stats.keys import level_name
from evallib.tables.changes import VANISHED
from evallib.tables.verdicts import FINDINGS, gravest_first

MOST_LISTED = 12
_REAL = [*FINDINGS, "better"]
_SHARED = ["model", "metric", "verdict", "excess", "value", "explained_by"]
_PAIRED = ["baseline_value", "difference", "difference_lo", "difference_hi", "gained", "lost"]
_CHANGED = ["previous_value", "volume_ratio", "prevalence_shift", "score_shift"]
_CHANGED += ["previous_date", "threshold", "previous_threshold", "reason"]

_DRIFTED = ["baseline_value", "since", "baseline_start", "baseline_end"]


@dataclass
class Differences:
    whole: list[Row]
    """Every metric of the report's subject."""
    cohorts: list[Row]
    """Other cohorts' real differences that echo nothing else on the page, the gravest first."""
    worse: list[Row]
    """Among all of these, one row for each cohort that does worse and is no echo."""
    more: int


def model_differences(scope: Scope, model: str) -> dict[str, Differences]:
    """How a model differs from each of its baselines."""
    baselines = (scope.config.classifiers[x].model for x, y in scope.config.pairs if y == model)
    found = {
        x: _read(scope, "model_comparisons", model, _PAIRED, pc.field("baseline") == x)
        for x in baselines
    }
    return {baseline: differences for baseline, differences in found.items() if differences}


def changes(scope: Scope, model: str) -> Differences | None:
    return _read(scope, "cohort_changes", model, _CHANGED, pc.field("previous_date").is_valid())


def drift(scope: Scope, model: str) -> Differences | None:
    return _read(scope, "cohort_drift", model, _DRIFTED, pc.field("since").is_valid())


def vanished(scope: Scope, model: str) -> list[dict[str, str]]:
    """The values of each cohort that has gone, among the owner's."""
    columns, levels = scope.run.columns, {level_name(x): x for x in scope.config.levels}
    where = scope.of(model) & (pc.field("reason") == VANISHED) & scope.owned
    rows = scope.run.read("cohort_changes", ["cohort_level", *columns.values()], where)
    distinct = (
        rows.group_by(rows.column_names, use_threads=False).aggregate([]).to_pylist()
        if rows
        else []
    )
    return [{name: row[columns[name]] for name in levels[row["cohort_level"]]} for row in distinct]


def _read(
    scope: Scope, table: str, model: str, columns: list[str], where: pc.Expression
) -> Differences | None:
    subject = -1 if scope.subject is None else scope.subject
    wanted = pc.field("verdict").isin(_REAL)
    if subject >= 0:
        wanted |= pc.field("cohort_id") == scope.roster["cohort_id"][subject]
    rows = scope.read(table, _SHARED + columns, where & scope.of(model) & wanted)
    if rows is not None and scope.owner:
        rows = rows.filter(pc.field("at") > 0)
    if not rows:
        return None
    # An owner's cohort may echo one that is not theirs, and must then be named itself.
    on_the_page = scope.roster["cohort_name"][1 if scope.owner else 0 :]
    echo = np.asarray(pc.is_in(rows["explained_by"], on_the_page))
    rows = rows.append_column("echo", pa.array(echo))
    metrics = ["recall", *scope.config.fairness.metrics, *rows["metric"].unique().to_pylist()]
    whole = rows.filter(pc.field("at") == subject).to_pylist()
    whole.sort(key=lambda row: metrics.index(row["metric"]))
    causes = gravest_first(rows.filter(~pc.field("echo")), scope.config.fairness.flag_is)
    cohorts = causes.filter(pc.field("at") != subject)[:MOST_LISTED].to_pylist()
    worse: dict[int, Row] = {}
    for row in causes.filter(pc.field("verdict") == "worse")[:MOST_LISTED].to_pylist():
        worse.setdefault(row["at"], row)
    return Differences(whole, cohorts, list(worse.values()), len(rows) - len(whole) - len(cohorts))

"""The rows of `fairness_summary`, for the page."""

from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.stats.keys import level_name
from evallib.tables.fairness import FAIRNESS_SUMMARY, PRECEDENCE


def criteria(scope: Scope, model: str) -> list[Row]:
    """A row per level and criterion. An owner's report has none, since it has no whole level."""
    columns = [column.name for column in FAIRNESS_SUMMARY.columns]
    found = scope.run.read(FAIRNESS_SUMMARY.name, columns, scope.of(model))
    if scope.owner or found is None:
        return []
    levels = {level_name(level): level for level in scope.levels}
    rows, worst = found.to_pylist(), scope.position(found["worst_cohort_id"]).tolist()
    for row, at in zip(rows, worst, strict=True):
        row |= {"level": levels[row["cohort_level"]], "worst": None if at < 0 else at}
        row["tally"] = {
            verdict: row[f"n_{verdict}"] for verdict in PRECEDENCE if row[f"n_{verdict}"]
        }
    return list(rows)

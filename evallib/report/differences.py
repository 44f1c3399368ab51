"""What differs from another model, and from an earlier run."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.judgements import state_codes
from evallib.report.past import Past
from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical
from evallib.stats.verdicts import VERDICTS, WORSE
from evallib.tables.verdicts import FINDINGS, gravest_first

MOST_LISTED = 12
_REAL = [*FINDINGS, "better"]
_SHARED = ["model", "metric", "verdict", "excess", "value", "n"]
_PAIRED = ["baseline_value", "difference", "difference_lo", "difference_hi", "gained", "lost"]
_CHANGED = ["previous_value", "volume_ratio", "prevalence_shift", "score_shift"]


@dataclass
class Differences:
    whole: list[Row] = field(default_factory=list)
    """Every metric of the report's subject."""
    cohorts: list[Row] = field(default_factory=list)
    """Other cohorts' real differences, the gravest first."""
    more: int = 0

    @property
    def worse(self) -> list[Row]:
        """One row for each cohort that does worse."""
        rows = [row for row in self.whole + self.cohorts if row["verdict"] == "worse"]
        return [row for i, row in enumerate(rows) if row["at"] not in [x["at"] for x in rows[:i]]]


def model_differences(scope: Scope, model: str) -> dict[str, Differences]:
    """How a model differs from each of its baselines."""
    found, privacy = {}, scope.config.privacy
    for baseline in (first for first, candidate in scope.config.compare if candidate == model):
        where = (pc.field("baseline") == baseline) & (pc.field("n") >= privacy.min_cohort)
        rows = _read(scope, "model_comparisons", model, _PAIRED, where)
        if rows is None:
            continue
        found[baseline] = differences = _select(scope, rows)
        listed = differences.whole + differences.cohorts
        sizes = scope.read("shareable_metrics", ["model", "n"], among=_positions(listed))
        n = {(row["model"], row["at"]): row["n"] for row in sizes.to_pylist()} if sizes else {}
        for row in listed:
            # The mask was made for each model's own rows, and says nothing of those in common.
            own_rows = n[model, row["at"]] == n[baseline, row["at"]] == row["n"]
            if not own_rows and scope.hidden[scope.level_of == scope.level_of[row["at"]]].any():
                row |= dict.fromkeys(["value", *_PAIRED])
            if any(0 < (row[x] or 0) < (privacy.min_cell or 0) for x in ("gained", "lost")):
                row |= dict.fromkeys(["gained", "lost", "difference_lo", "difference_hi"])
    return found


def changes(scope: Scope, past: Past, model: str) -> Differences | None:
    columns = [*_CHANGED, "previous_date", "threshold", "previous_threshold"]
    rows = _read(scope, "cohort_changes", model, columns, pc.field("previous_date").is_valid())
    if rows is None:
        return None
    then_shown = np.zeros(len(rows), dtype=bool)
    for day in rows["previous_date"].unique().to_pylist():
        same_day = pc.equal(rows["previous_date"], day).to_numpy()
        then_shown |= same_day & past.shown_on(day, rows["cohort_id"])
    if not then_shown.any():
        return None
    differences = _select(scope, rows.filter(then_shown))
    for row in differences.whole + differences.cohorts:
        if row["at"] and row["previous_date"] not in past.apart:
            row |= dict.fromkeys(_CHANGED)
    return differences


def _read(
    scope: Scope, table: str, model: str, columns: list[str], where: pc.Expression
) -> pa.Table | None:
    subject = pc.field("cohort_id") == scope.roster["cohort_id"][scope.subject]
    where &= (pc.field("model") == model) & (subject | pc.field("verdict").isin(_REAL))
    return scope.read(table, _SHARED + columns, where)


def _select(scope: Scope, rows: pa.Table) -> Differences:
    at, verdict = rows["at"].to_numpy(), state_codes(rows["verdict"])
    is_whole = at == scope.subject
    # Classes mostly retell their school's story, but whoever does worse is worth naming once.
    story = Categorical.of(rows["metric"]).codes.astype(np.int64) * len(VERDICTS) + verdict
    story *= len(scope) + 1
    told = (story + at)[~(is_whole & (verdict == WORSE))]
    news = ~is_whole & ~np.isin(story + scope.parents[at], told)
    metrics = ["recall", *scope.config.fairness.metrics, *rows["metric"].unique().to_pylist()]
    whole = sorted(rows.filter(is_whole).to_pylist(), key=lambda row: metrics.index(row["metric"]))
    ranked = gravest_first(rows.filter(news), scope.config.fairness.flag_is)
    cohorts = ranked[:MOST_LISTED].to_pylist()
    return Differences(whole, cohorts, len(rows) - len(whole) - len(cohorts))


def _positions(rows: list[Row]) -> Array:
    return np.unique([row["at"] for row in rows])

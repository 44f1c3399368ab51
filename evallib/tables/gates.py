"""Whether a run meets the config's gates."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Gate
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.keys import level_name
from evallib.tables.changes import COHORT_CHANGES
from evallib.tables.comparisons import COHORT_COMPARISONS
from evallib.tables.declaration import Table
from evallib.tables.evidence import Evidence
from evallib.tables.metrics import COHORT_METRICS
from evallib.tables.pairs import MODEL_COMPARISONS

NAMED = 5
"""How many of the cohorts that breach a gate are named."""
_ROUNDING = 1e-10
"""Sums of weights are not exact, and a value on a limit must pass."""
_AGAINST = {
    "reference": COHORT_COMPARISONS,
    "baseline": MODEL_COMPARISONS,
    "previous": COHORT_CHANGES,
}


@dataclass(frozen=True)
class GateResult:
    gate: str
    model: str
    status: Literal["passed", "failed", "not_evaluated"]
    detail: str
    fails_run: bool

    def __str__(self) -> str:
        return f"{self.model}, {self.gate}: {self.status.replace('_', ' ')}. {self.detail}".strip()


def table_of(gate: Gate) -> Table:
    return _AGAINST[gate.against] if gate.verdict else COHORT_METRICS


def check_gates(run: Evidence) -> list[GateResult]:
    """The gates' tables must have been derived."""
    gates = run.config.gates
    return [_check(run, gate, model) for gate in gates for model in run.config.gated_models(gate)]


def _check(run: Evidence, gate: Gate, model: str) -> GateResult:
    table = run.tables.get(table_of(gate).name)
    rows = table.of(model, gate.metric if gate.verdict else None) if table else None
    if rows is None:
        why = "There is no earlier run" if gate.against == "previous" else "Nothing was compared"
        return GateResult(str(gate), model, "not_evaluated", f"{why}.", gate.if_unknown == "fail")
    [level] = [at for x, at in run.counted.cohorts.positions.items() if level_name(x) == gate.level]
    rows = rows.filter((pc.field("cohort") >= level[0]) & (pc.field("cohort") <= level[-1]))
    found, judged, why = (_by_verdict if gate.verdict else by_value)(gate, rows)
    if len(found):
        names = run.described["cohort_name"].take(found["cohort"][:NAMED]).to_pylist()
        values = found["value" if gate.verdict else gate.metric][:NAMED].to_pylist()
        named = [x if y is None else f"{x} ({y:.4g})" for x, y in zip(names, values, strict=True)]
        more = f", and {len(found) - NAMED:,} more" if len(found) > NAMED else ""
        return GateResult(str(gate), model, "failed", f"{'; '.join(named)}{more}.", True)
    if not judged:
        return GateResult(str(gate), model, "not_evaluated", f"{why}.", gate.if_unknown == "fail")
    unjudged = f"{len(rows) - judged:,} of {len(rows):,} cohorts could not be judged."
    return GateResult(str(gate), model, "passed", unjudged if judged < len(rows) else "", False)


def _by_verdict(gate: Gate, rows: pa.Table) -> tuple[pa.Table, int, str]:
    breaches = rows.filter(pc.field("verdict").isin(list(gate.verdict)))
    judged, why = len(rows) - rows["q_value"].null_count, rows["reason"][0].as_py()
    return breaches.sort_by([("excess", "descending")]), judged, f"No cohort could be tested: {why}"


def by_value(gate: Gate, rows: pa.Table) -> tuple[pa.Table, int, str]:
    """The rows beyond the gate's limits, worst first; how many were judged; and if none, why."""
    metric = CATALOGUE[gate.metric]
    known = rows.filter(pc.field(metric.name).is_valid())
    why = f"It is undefined: {metric.undefined_when}"
    if metric.name != "selection_rate_scored" and len(known):
        known = known.filter(~pc.field("provisional"))
        why = "It is provisional: too many labels are still missing"
    # Below overall, some of many small cohorts will always stray, so the whole interval must.
    ends = ("_lo", "_hi") if gate.level != "overall" and metric.interval else ("", "")
    low, high = (pc.field(metric.name + end) for end in ends)
    beyond = pc.scalar(False) if gate.min is None else high < gate.min - _ROUNDING
    beyond = beyond if gate.max is None else beyond | (low > gate.max + _ROUNDING)
    order = "descending" if gate.min is None else "ascending"
    return known.filter(beyond).sort_by([(metric.name, order)]), len(known), why

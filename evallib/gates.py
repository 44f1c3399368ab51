"""Whether a run meets the config's gates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.judging import Gate
from evallib.config.root import Config
from evallib.stats.catalogue import CATALOGUE

_TABLES = {
    "reference": "cohort_comparisons",
    "baseline": "model_comparisons",
    "previous": "cohort_changes",
}
_NAMED = 5

Rows = Callable[[str, str, str, str | None], pa.Table | None]
"""Gives a table's rows for one model, level and metric, with `cohort_name`."""


@dataclass(frozen=True)
class GateResult:
    gate: str
    model: str
    status: Literal["passed", "failed", "not_evaluated"]
    detail: str
    fails_run: bool

    def __str__(self) -> str:
        return f"{self.model}, {self.gate}: {self.status.replace('_', ' ')}. {self.detail}".strip()


def check_gates(config: Config, rows: Rows) -> Iterator[GateResult]:
    for gate in config.gates:
        for model in config.gated_models(gate):
            if gate.verdict:
                found = rows(_TABLES[gate.against], model, gate.level, gate.metric)
                breaches, judged, why = _verdict_breaches(gate, found)
            else:
                found = rows("cohort_metrics", model, gate.level, None)
                breaches, judged, why = value_breaches(gate, found)
            yield _result(gate, model, breaches, judged, len(found or ()), why)


def _result(
    gate: Gate, model: str, breaches: pa.Table, judged: int, total: int, why: str
) -> GateResult:
    if len(breaches):
        named = [
            row["cohort_name"] + ("" if row["value"] is None else f" ({row['value']:.4g})")
            for row in breaches.slice(0, _NAMED).to_pylist()
        ]
        more = f", and {len(breaches) - _NAMED:,} more" if len(breaches) > _NAMED else ""
        return GateResult(str(gate), model, "failed", f"{'; '.join(named)}{more}.", True)
    if not judged:
        return GateResult(str(gate), model, "not_evaluated", f"{why}.", gate.if_unknown == "fail")
    unjudged = (
        f"{total - judged:,} of {total:,} cohorts could not be judged." if judged < total else ""
    )
    return GateResult(str(gate), model, "passed", unjudged, False)


def _verdict_breaches(gate: Gate, rows: pa.Table | None) -> tuple[pa.Table, int, str]:
    if rows is None:
        why = "There is no earlier run" if gate.against == "previous" else "Nothing was compared"
        return pa.table({}), 0, why
    breaches = rows.filter(pc.field("verdict").isin(list(gate.verdict)))
    breaches = breaches.sort_by([("excess", "descending")]).select(["cohort_name", "value"])
    tested = len(rows) - rows["q_value"].null_count
    return breaches, tested, f"No cohort could be tested: {rows['reason'][0]}"


def value_breaches(gate: Gate, rows: pa.Table | None) -> tuple[pa.Table, int, str]:
    assert rows is not None
    metric = gate.metric
    known = rows.filter(pc.field(metric).is_valid())
    why = f"It is undefined: {CATALOGUE[metric].undefined_when}"
    if metric != "selection_rate_scored" and len(known):
        known = known.filter(~pc.field("provisional"))
        why = "It is provisional: too many labels are still missing"
    # Below overall, some of many small cohorts will always stray, so the whole interval must.
    by_interval = gate.level != "overall" and f"{metric}_lo" in rows.column_names
    low, high = (pc.field(metric + (end if by_interval else "")) for end in ("_lo", "_hi"))
    beyond = pc.scalar(False)
    if gate.min is not None:
        beyond |= high < gate.min
    if gate.max is not None:
        beyond |= low > gate.max
    breaches = known.filter(beyond).sort_by(
        [(metric, "descending" if gate.min is None else "ascending")]
    )
    return (
        pa.table({"cohort_name": breaches["cohort_name"], "value": breaches[metric]}),
        len(known),
        why,
    )

"""Whether a run meets the config's gates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config, Gate
from evallib.config.models import of_class
from evallib.stats.arrays import Array, ratio
from evallib.stats.averages import AVERAGES
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.figures import CRITERIA, FIGURES, SHIFTS
from evallib.stats.keys import level_name
from evallib.stats.limits import overshoot, surely_beyond
from evallib.stats.rates import wilson
from evallib.tables import gate_figures
from evallib.tables.changes import COHORT_CHANGES
from evallib.tables.classes import COHORT_AVERAGES, provisional
from evallib.tables.comparisons import COHORT_COMPARISONS, IS_THE_REFERENCE
from evallib.tables.declaration import Table
from evallib.tables.drift import COHORT_DRIFT
from evallib.tables.evidence import NO_LABELS, Evidence
from evallib.tables.metrics import COHORT_METRICS
from evallib.tables.pairs import MODEL_COMPARISONS
from evallib.tables.profiles import COHORT_PROFILES
from evallib.tables.verdicts import ON_WATCH

NAMED = 5
"""How many cohorts a gate's result names in each of its sentences."""
LISTED = 1000
_AGAINST = {
    "reference": COHORT_COMPARISONS,
    "baseline": MODEL_COMPARISONS,
    "previous": COHORT_CHANGES,
    "history": COHORT_DRIFT,
}


@dataclass(frozen=True)
class GateResult:
    gate: str
    model: str
    status: Literal["passed", "failed", "not_evaluated"]
    detail: str
    fails_run: bool
    failing: Sequence[str] = ()
    """The ids of the first thousand cohorts that fail it, the worst first."""
    unproven: Sequence[str] = ()
    """Likewise, of those that would fail it but for what chance can do."""
    why: Literal["lost", "unknown"] | None = None
    """If it was not evaluated: whether a part of its level was lost, or nothing could be judged."""
    label_class: str | None = None

    @property
    def whose(self) -> str:
        return of_class(self.model, self.label_class)

    def __str__(self) -> str:
        return f"{self.whose}, {self.gate}: {self.status.replace('_', ' ')}. {self.detail}".strip()


class _Tested(NamedTuple):
    """A gate's level. Each array has an item per cohort, or per cohort and baseline."""

    cohorts: Array
    value: Array
    gravity: Array
    failing: Array
    unproven: Array
    unjudged: Array
    why: str
    """Why no cohort could be judged, if none could."""


def table_of(config: Config, gate: Gate) -> Table:
    if config.averages(gate):
        return COHORT_AVERAGES
    if gate.verdict:
        return _AGAINST[gate.against]
    return COHORT_PROFILES if gate.metric in SHIFTS else COHORT_METRICS


def check_gates(run: Evidence) -> list[GateResult]:
    """The gates' tables must have been derived."""
    gates = run.config.gates
    return [_check(run, gate, model) for gate in gates for model in run.config.gated(gate)]


def _check(run: Evidence, gate: Gate, model: str) -> GateResult:
    [level] = [at for x, at in run.counted.cohorts.positions.items() if level_name(x) == gate.level]
    found = (_by_verdict if gate.verdict else _by_value)(run, gate, model, level)

    def worst_first(marked: Array) -> Array:
        return np.flatnonzero(marked)[np.argsort(-found.gravity[marked], kind="stable")]

    def named(marked: Array) -> str:
        first = worst_first(marked)[:NAMED]
        names = run.described["cohort_name"].take(found.cohorts[first]).to_pylist()
        values = ("" if np.isnan(x) else f" ({x:.4g})" for x in found.value[first])
        return _few([x + y for x, y in zip(names, values, strict=True)], int(marked.sum()))

    def ids(marked: Array) -> list[str]:
        cohorts = found.cohorts[worst_first(marked)[:LISTED]]
        return list(run.described["cohort_id"].take(cohorts).to_pylist())

    status: Literal["passed", "failed", "not_evaluated"] = "not_evaluated"
    why: Literal["lost", "unknown"] | None = None
    if found.failing.any():
        status, said = "failed", [named(found.failing)]
    elif lost := list(_lost(run, gate, model, level)):
        why, said = "lost", lost
    elif found.unjudged.all():
        why, said = "unknown", [found.why]
    else:
        status, said = "passed", []
        if found.unproven.any():
            how = "On watch" if gate.verdict else "Beyond the limit, but not beyond chance"
            said.append(f"{how}: {named(found.unproven)}")
        if found.unjudged.any():
            counts = f"{found.unjudged.sum():,} of {len(found.cohorts):,}"
            said.append(f"{counts} cohorts could not be judged: {named(found.unjudged)}")
    own = run.config.classifiers[model]
    if (rule := own.rule) and gate.level == "overall" and gate.metric in rule.fixes:
        said.append(f"This proves nothing, as the rule {{{rule}}} has set {gate.metric} itself")
    fails_run = status == "failed" or (status == "not_evaluated" and gate.if_unknown == "fail")
    detail = " ".join(f"{sentence}." for sentence in said)
    return GateResult(
        str(gate),
        own.model,
        status,
        detail,
        fails_run,
        ids(found.failing),
        ids(found.unproven),
        why,
        None if run.config.averages(gate) else own.label_class,
    )


def _few(names: Sequence[str], count: int) -> str:
    return "; ".join(names) + (f", and {count - len(names):,} more" if count > len(names) else "")


def _lost(run: Evidence, gate: Gate, model: str, level: Array) -> Iterator[str]:
    """A gate cannot vouch for a level of which a part is not there to be tested."""
    if run.vanished and (gone := run.vanished.filter(pc.field("cohort_level") == gate.level)):
        names = _few(gone["cohort_name"][:NAMED].to_pylist(), len(gone))
        yield f"Vanished since {gone['last_seen'][0]}: {names}"
    baselines = [x for x, y in run.config.pairs if y == model and gate.against == "baseline"]
    for name in (model, *baselines):
        counts = run.counted.counts[name].take(level)
        rows = counts.unscored + counts.cells.n_scored
        share = wilson(ratio(counts.unscored, rows), rows)
        if len(lost := level[surely_beyond(share, None, 0.5, run.config.fairness.alpha)]):
            names = _few(run.described["cohort_name"].take(lost[:NAMED]).to_pylist(), len(lost))
            yield f"Most rows have no score from {name} in: {names}"


def _by_verdict(run: Evidence, gate: Gate, model: str, level: Array) -> _Tested:
    table = run.tables.get(table_of(run.config, gate).name)
    if (rows := table.of(model, gate.metric) if table else None) is None:
        no_past = gate.metric in run.testable([gate.metric])
        why = "There is no earlier run" if no_past else f"It is undefined: {NO_LABELS}"
        none, nothing = np.zeros(len(level), dtype=bool), np.full(len(level), np.nan)
        return _Tested(level, nothing, nothing, none, none, ~none, why)
    rows = rows.filter((pc.field("cohort") >= level[0]) & (pc.field("cohort") <= level[-1]))
    others = rows.filter(~pc.field("reason").isin([IS_THE_REFERENCE]))
    rows = others if others and "undefined" not in gate.verdict else rows
    failing = pc.is_in(rows["verdict"], pa.array(gate.verdict)).to_numpy()
    cohorts, value, excess = (rows[x].to_numpy() for x in ("cohort", "value", "excess"))
    watched = pc.is_in(rows["reason"], pa.array([ON_WATCH])).to_numpy() & bool(
        {"worse", "differs"} & set(gate.verdict)
    )
    why = f"No cohort could be tested: {rows['reason'][0]}"
    return _Tested(
        cohorts, value, excess, failing, watched, rows["q_value"].is_null().to_numpy(), why
    )


def _by_value(run: Evidence, gate: Gate, model: str, level: Array) -> _Tested:
    found = gate_figures.read(run, gate, model, level)
    gravity = overshoot(found.value, gate.min, gate.max)
    failing = beyond = gravity > 0
    if found.estimate and not gate.bare:
        each_class = not (gate.label_class or run.config.averages(gate))
        alpha = run.config.fairness.alpha / ((len(run.config.classes) if each_class else 0) or 1)
        failing = beyond & surely_beyond(found.estimate, gate.min, gate.max, alpha, found.choices)
    why = _why_unknown(run, gate, model, level)
    return _Tested(
        level, found.value, gravity, failing, beyond & ~failing, np.isnan(found.value), why
    )


def _why_unknown(run: Evidence, gate: Gate, model: str, level: Array) -> str:
    averages = run.config.averages(gate)
    by_labels = averages or FIGURES[gate.metric].by_labels
    unsettled = (
        provisional(run, run.config.classifiers[model].model)
        if averages
        else run.provisional(model)
    )
    if gate.metric in SHIFTS and model not in run.earlier:
        return "There is no earlier run"
    if not run.labelled and (by_labels or gate.metric not in CRITERIA):
        return f"It is undefined: {NO_LABELS}"
    if by_labels and run.untested[level].any():
        return "It is provisional: only flagged rows seem to have been tested"
    if by_labels and unsettled[level].any():
        return "It is provisional: too many labels are still missing"
    if averages:
        return f"It is undefined: {AVERAGES[gate.metric].undefined_when}"
    if gate.metric in CATALOGUE:
        return f"It is undefined: {CATALOGUE[gate.metric].undefined_when}"
    return "Too few cohorts have this figure"

"""Each cohort's verdicts, and whether the figures behind them may be shown."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.scope import Scope
from evallib.stats.arrays import Array
from evallib.stats.verdicts import DIFFERS, VERDICTS, WORSE

STATES = (*VERDICTS, "hidden", "reference", "unjudged")
"""A verdict, or why the page has none."""
HIDDEN, REFERENCE, UNJUDGED = range(len(VERDICTS), len(STATES))


@dataclass(frozen=True)
class Judgements:
    """One model and metric. Each array has a value per cohort of the scope."""

    state: Array
    excess: Array
    open_reference: Array
    """Whether the reference's own rate may be shown."""
    open_gap: Array
    """Whether the rate that the verdict rests on may be. With `adjust_for`, that is another."""

    @property
    def adverse(self) -> Array:
        return (self.state == WORSE) | (self.state == DIFFERS)


Judged = dict[tuple[str, str], Judgements]


def judge(scope: Scope) -> Judged:
    judged = {
        (model, metric): Judgements(
            np.where(scope.hidden, HIDDEN, UNJUDGED).astype(np.int8),
            np.full(len(scope), np.nan),
            np.zeros(len(scope), dtype=bool),
            np.zeros(len(scope), dtype=bool),
        )
        for model in scope.config.models
        for metric in scope.metrics(model)
    }
    fairness = scope.config.fairness
    columns = ["model", "metric", "verdict", "excess"]
    columns += ["reference_cohort_id"] if fairness.reference else []
    columns += ["value", "raw_value"] if fairness.adjust_for else []
    rows = scope.read("cohort_comparisons", columns)
    if rows is None:
        return judged

    at, state = rows["at"].to_numpy(), state_codes(rows["verdict"])
    open_reference = np.ones(len(rows), dtype=bool)
    if fairness.reference:
        # Even a verdict against a hidden cohort says something of it. Against another owner's
        # cohort the verdict stays, and only the figures go.
        sibling = rows["reference_cohort_id"]
        position = scope.position(sibling)
        state = np.where(position == at, REFERENCE, state)
        state = np.where(_is_hidden(scope, sibling), HIDDEN, state)
        open_reference = (sibling.is_null().to_numpy() | (position >= 0)) & (state < HIDDEN)
    open_gap = open_reference & ~_adjustment_hidden(scope, rows)
    excess = np.where(open_gap, rows["excess"].to_numpy(), np.nan)

    for key, own in by_model_and_metric(rows, list(judged)):
        found = judged[key]
        found.state[at[own]], found.excess[at[own]] = state[own], excess[own]
        found.open_reference[at[own]], found.open_gap[at[own]] = open_reference[own], open_gap[own]
    return judged


def by_model_and_metric(
    rows: pa.Table, keys: list[tuple[str, str]]
) -> Iterator[tuple[tuple[str, str], Array]]:
    """Each key, with the positions of its rows."""
    models, metrics = (list(dict.fromkeys(key[part] for key in keys)) for part in (0, 1))
    model, metric = _codes(rows["model"], models), _codes(rows["metric"], metrics)
    for key in keys:
        own = (model == models.index(key[0])) & (metric == metrics.index(key[1]))
        yield key, np.flatnonzero(own)


def state_codes(verdicts: pa.ChunkedArray) -> Array:
    return _codes(verdicts, list(VERDICTS))


def _codes(column: pa.ChunkedArray, names: list[str]) -> Array:
    return pc.index_in(column, pa.array(names, pa.string())).fill_null(-1).to_numpy()


def _is_hidden(scope: Scope, ids: pa.ChunkedArray) -> Array:
    hidden = scope.run.read("shareable_metrics", ["cohort_id"], pc.field("hidden"))
    return pc.is_in(ids, hidden["cohort_id"]).to_numpy() if hidden else np.zeros(len(ids), bool)


def _adjustment_hidden(scope: Scope, rows: pa.Table) -> Array:
    if not scope.config.fairness.adjust_for:
        return np.zeros(len(rows), dtype=bool)
    models = list(scope.config.models)
    marks = np.zeros((len(models), len(scope)), dtype=bool)
    if marked := scope.read("shareable_metrics", ["model"], pc.field("adjustment_hidden")):
        marks[_codes(marked["model"], models), marked["at"].to_numpy()] = True
    value, raw = rows["value"].to_numpy(), rows["raw_value"].to_numpy()
    # Adjusting drops the strata that the reference lacks, and they may hold a single person.
    trimmed = np.abs(value - raw) > 1e-9
    marked_rows = marks[_codes(rows["model"], models), rows["at"].to_numpy()]
    return ~np.isnan(raw) & (trimmed | marked_rows)

"""`fairness_summary` among the cohorts that are shown: a stored extreme may be a hidden one."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from evallib.report.judgements import HIDDEN, REFERENCE, STATES, Judged
from evallib.report.results import Row
from evallib.report.scope import Scope, column_of
from evallib.stats.arrays import Array
from evallib.stats.figures import CRITERIA
from evallib.tables.fairness import CRITERIA_METRICS, PRECEDENCE, spread

_ORDER = [STATES.index(state) for state in ("hidden", *PRECEDENCE, "reference", "unjudged")]


def tally(states: Array) -> dict[str, int]:
    counts = np.bincount(states, minlength=len(STATES))
    return {STATES[i]: int(counts[i]) for i in range(REFERENCE) if counts[i]}


def criteria(scope: Scope, judged: Judged, model: str) -> list[Row]:
    """A row per level and criterion. An owner's report has none, since it has no whole level."""
    if scope.owner or len(scope) == 1 or not scope.config.models[model].flags:
        return []
    columns = [column_of(metric) for metric in CRITERIA_METRICS]
    rows = scope.read("shareable_metrics", columns, pc.field("model") == model)
    if rows is None:
        return []
    rates = {metric: np.full(len(scope), np.nan) for metric in CRITERIA_METRICS}
    for metric, values in rates.items():
        values[rows["at"].to_numpy()] = rows[column_of(metric)].to_numpy()
    return list(_rows(scope, judged, model, rates))


def _rows(scope: Scope, judged: Judged, model: str, rates: dict[str, Array]) -> Iterator[Row]:
    gravity = np.argsort(_ORDER)
    for index, level in enumerate(scope.levels[1:], 1):
        members = np.flatnonzero(scope.level_of == index)
        for criterion, metrics in CRITERIA.items():
            if any(np.isnan(rates[metric][0]) for metric in metrics):
                continue
            gap = spread(scope.config, criterion, {x: rate[members] for x, rate in rates.items()})
            states = np.full(scope.hidden[members].sum(), HIDDEN)
            if all((model, metric) in judged for metric in metrics):
                ranks = [gravity[judged[model, metric].state[members]] for metric in metrics]
                states = np.take(_ORDER, np.min(ranks, axis=0))
            worst = None if gap.worst is None else int(members[gap.worst])
            own = {"level": level, "criterion": criterion, "worst": worst, "tally": tally(states)}
            yield gap._asdict() | own

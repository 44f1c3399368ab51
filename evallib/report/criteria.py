"""`fairness_summary` among the cohorts that are shown: a stored extreme may be a hidden one."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from evallib.report.judgements import HIDDEN, REFERENCE, STATES, Judged
from evallib.report.scope import Scope, column_of
from evallib.report.source import Row
from evallib.stats.arrays import Array
from evallib.tables.fairness import CRITERIA, GRAVEST_FIRST, widest_gap
from evallib.tables.judged import rule_of

_ORDER = [STATES.index(state) for state in ("hidden", *GRAVEST_FIRST, "reference", "unjudged")]


def tally(states: Array) -> dict[str, int]:
    counts = np.bincount(states, minlength=len(STATES))
    return {STATES[i]: int(counts[i]) for i in range(REFERENCE) if counts[i]}


def criteria(scope: Scope, judged: Judged, model: str) -> list[Row]:
    """A row per level and criterion. One owner's cohorts are no level, so they get none."""
    if scope.owner or len(scope) == 1 or not scope.config.models[model].flags:
        return []
    metrics = {metric for listed in CRITERIA.values() for metric in listed}
    rows = scope.read(
        "shareable_metrics", sorted(map(column_of, metrics)), pc.field("model") == model
    )
    if rows is None:
        return []
    rates = {metric: np.full(len(scope), np.nan) for metric in metrics}
    for metric, values in rates.items():
        values[rows["at"].to_numpy()] = rows[column_of(metric)].to_numpy()
    return list(_rows(scope, judged, model, rates))


def _rows(scope: Scope, judged: Judged, model: str, rates: dict[str, Array]) -> Iterator[Row]:
    rule, gravity = rule_of(scope.config), np.argsort(_ORDER)
    for index, level in enumerate(scope.levels[1:], 1):
        members = np.flatnonzero(scope.level_of == index)
        for criterion, metrics in CRITERIA.items():
            if any(np.isnan(rates[metric][0]) for metric in metrics):
                continue
            own = {metric: rates[metric][members] for metric in metrics}
            sides = {metric: rule.better_side(metric) or 1 for metric in metrics}
            if criterion == "impact_ratio" and rule.flag_is == "burden":
                own, sides = {metrics[0]: 1 - own[metrics[0]]}, {metrics[0]: 1}
            gap = widest_gap(own, sides)
            states = np.full(scope.hidden[members].sum(), HIDDEN)
            if all((model, metric) in judged for metric in metrics):
                ranks = [gravity[judged[model, metric].state[members]] for metric in metrics]
                states = np.take(_ORDER, np.min(ranks, axis=0))
            yield {
                "level": level,
                "criterion": criterion,
                "difference": gap.get("difference"),
                "ratio": gap.get("ratio"),
                "worst": int(members[gap["worst"]]) if "worst" in gap else None,
                "tally": tally(states),
            }

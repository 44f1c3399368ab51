"""One of the report's charts on a page of its own, drawn by the report's own scripts."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from evallib.config.models import of_class
from evallib.errors import ConfigError, suggest
from evallib.report.content import Content
from evallib.report.page import framed, render_chart
from evallib.report.past import past_of
from evallib.report.publish import save
from evallib.report.results import Results
from evallib.report.scope import Scope
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.keys import level_name

Kind = Literal["intervals", "funnel", "roc", "precision_recall", "calibration", "trend"]
_OF_RATES = ("intervals", "funnel")
_MOST_INTERVALS, _MOST_LINES = 30, 5
"""As plots.js and trend.js have it."""
_LACKING = {
    "calibration": "a model with `probability: true`, and labels",
    "trend": "an `output` with an earlier run",
}


@dataclass(frozen=True, repr=False)
class Chart:
    html: str
    height: int

    def _repr_html_(self) -> str:
        return framed(self.html, self.height)

    def save(self, path: str | os.PathLike[str]) -> str:
        """Write it as one HTML file, and return the path."""
        return save(self.html, Path(path))


def chart(
    run: Results,
    kind: Kind,
    cohorts: str | Sequence[str | Mapping[str, object]],
    model: str | None,
    label_class: object,
    metric: str | None,
) -> Chart:
    scope, config = Scope(run, {}), run.config
    _choice("kind", kind, get_args(Kind))
    named = _choice("model", model, list(config.models))
    name = of_class(named, _choice("label_class", label_class, config.classes))
    metric = _choice("metric", metric, scope.metrics(name))
    chosen = _chosen(scope, cohorts, kind)
    if len(chosen) > _MOST_LINES and kind not in _OF_RATES:
        raise ConfigError(
            f"plot: a chart of this kind shows up to {_MOST_LINES} cohorts. List fewer."
        )
    content = Content(scope, past_of(run) if kind == "trend" else [run], chosen)
    curves = [x for x in content.curves.get(name, []) if x["bands"] or kind != "calibration"]
    if kind == "funnel" and metric and CATALOGUE[metric].test != "fisher":
        raise ConfigError(f"plot: a funnel is for rates, and not for {metric}. Use intervals.")
    if not (metric if kind in _OF_RATES else content.trends[name] if kind == "trend" else curves):
        raise ConfigError(
            f"plot: {kind} needs {_LACKING.get(kind, 'a model with a score, and labels')}."
        )
    wanted: dict[str, object] = {
        "kind": kind,
        "model": list(config.classifiers).index(name),
        "metric": metric,
    }
    wanted["cohorts"] = [at for at in content.listing.place[chosen].tolist() if at >= 0]
    lines = min(len(chosen), _MOST_INTERVALS) if kind == "intervals" else 0
    height = 250 + max(20 * lines, 30 * min(lines, 8)) if lines else 470
    return Chart(render_chart(content, wanted), height)


def _choice(keyword: str, given: object, known: Sequence[str]) -> str:
    """What is given, or else the first that is known."""
    if given is not None and str(given) not in known:
        raise ConfigError(f"plot: {given!r} is no {keyword} here. {suggest(str(given), known)}")
    return next(iter(known), "") if given is None else str(given)


def _chosen(
    scope: Scope, cohorts: str | Sequence[str | Mapping[str, object]], kind: Kind
) -> list[int]:
    levels = [level_name(level) for level in scope.levels]
    cohorts = cohorts or (levels[1:2] if kind in _OF_RATES else []) or "overall"
    names, found = scope.roster["cohort_name"].to_pylist(), []
    for cohort in [cohorts] if isinstance(cohorts, str | Mapping) else cohorts:
        if cohort in levels:
            found += np.flatnonzero(scope.level_of == levels.index(str(cohort))).tolist()
            continue
        if isinstance(cohort, Mapping):
            level = next((x for x in scope.levels if set(x) == set(cohort)), tuple(cohort))
            cohort = ", ".join(f"{name}={cohort[name]}" for name in level)
        found.append(names.index(_choice("cohort or level", cohort, [*names, *levels])))
    return list(dict.fromkeys(found))

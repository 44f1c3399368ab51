"""All that one report says: `Content` for its templates, and `for_scripts` for its charts."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evallib.config.models import Model
from evallib.report import differences
from evallib.report.criteria import criteria, tally
from evallib.report.curves import Curves, curves_by_model
from evallib.report.differences import Differences
from evallib.report.findings import Finding, rank_findings, sentence
from evallib.report.gates import gate_rows
from evallib.report.judgements import STATES, judge
from evallib.report.listing import Listing, choose_listed
from evallib.report.past import Past
from evallib.report.results import OVERALL, Row
from evallib.report.scope import Scope
from evallib.report.wording import Wording
from evallib.stats.audit import REASONS
from evallib.stats.catalogue import CATALOGUE, COMPARABLE, Proportion
from evallib.stats.counts import CONFUSION
from evallib.tables.evidence import looks_reversed
from evallib.tables.formats import FORMULA_START, number

_FOLLOWED = 5
_SCRIPTS_SAY = ("chart.", "table.", "metric.", "question.", "state.", "reason.", "page.overall")


@dataclass
class ModelContent:
    name: str
    settings: Model
    metrics: list[str]
    overall: Row | None
    subject: Row | None
    """Either is None where the cohort is hidden."""
    findings: list[tuple[Finding, str]]
    more_findings: int
    tally: dict[str, int]
    """The states of all cohorts in the first metric."""
    provisional: int
    curves: Curves
    criteria: list[Row]
    baselines: dict[str, Differences]
    changes: Differences | None

    @property
    def reversed(self) -> bool:
        return self.overall is not None and looks_reversed(self.overall)

    def followed(self, subject: int) -> list[int]:
        """The cohorts whose trend is drawn."""
        changed = [row["at"] for row in self.changes.worse] if self.changes else []
        found = [finding.at for finding, _ in self.findings]
        return list(dict.fromkeys([0, subject, *changed[:1], *found]))[:_FOLLOWED]


class Content:
    def __init__(self, scope: Scope, past: Past) -> None:
        self.scope, self.config, self.row = scope, scope.config, scope.run.row
        self.say = Wording(self.config.report)
        judged = judge(scope)
        ranked = {model: rank_findings(scope, judged, model) for model in self.config.models}
        found = [0, *(finding.at for findings, _ in ranked.values() for finding in findings)]
        self.listing = Listing(scope, judged, np.union1d(choose_listed(scope, judged), found))
        curves = curves_by_model(scope)
        waiting = scope.read("shareable_metrics", ["model"], pc.field("provisional") & ~OVERALL)
        provisional = waiting["model"].to_pylist() if waiting else []

        self.models = []
        for name, (findings, total) in ranked.items():
            metrics = scope.metrics(name)
            self.models.append(
                ModelContent(
                    name=name,
                    settings=self.config.models[name],
                    metrics=metrics,
                    overall=scope.headlines.get((name, 0)),
                    subject=scope.headlines.get((name, scope.subject)),
                    findings=[(x, sentence(self.say, self.listing, name, x)) for x in findings],
                    more_findings=total - len(findings),
                    tally=tally(judged[name, metrics[0]].state[1:]) if metrics else {},
                    provisional=provisional.count(name),
                    curves=curves[name],
                    criteria=criteria(scope, judged, name),
                    baselines=differences.model_differences(scope, name),
                    changes=differences.changes(scope, past, name),
                )
            )
        self._tallies = {
            key: [tally(x.state[scope.level_of == level]) for level in range(len(scope.levels))]
            for key, x in judged.items()
        }
        self.trends = past.trends(scope, {x.name: x.followed(scope.subject) for x in self.models})
        self.gates = gate_rows(scope, self.say)
        self.excluded = {r: self.row[f"excluded_{r}"] for r in REASONS if self.row[f"excluded_{r}"]}
        # A note may quote any cohort's values, so the page only says that there are some.
        self.notes = len(json.loads(self.row["notes"]))
        self.hidden = int(scope.hidden.sum())
        self.left_out = len(scope) - len(self.listing.listed)

    def name(self, at: int) -> str:
        return " › ".join(self.scope.values(at)) or self.say("page.overall")

    def for_scripts(self) -> dict[str, Any]:
        scope, fairness = self.scope, self.config.fairness
        levels = [{"dimensions": x, "strata": fairness.strata_of(x)} for x in scope.levels]
        models = []
        for model in self.models:
            figures = dict(self.listing.models[model.name])
            for name, columns in figures["metrics"].items():
                columns |= {"name": name, "better": fairness.rule.better_side(name)}
                columns["tallies"] = self._tallies[model.name, name]
            figures["metrics"] = list(figures["metrics"].values())
            lines = self.trends.get(model.name, [])
            figures["steps"] = [_step(row) for row in model.curves.steps]
            figures["trend"] = [{"name": self.name(line["at"])} | line for line in lines]
            models.append(figures | {"name": model.name, "bands": model.curves.bands})
        return {
            "phrases": {k: x for k, x in self.say.phrases.items() if k.startswith(_SCRIPTS_SAY)},
            "terms": self.say.terms,
            "states": STATES,
            "catalogue": {name: _entry(name) for name in COMPARABLE},
            "formulaStart": FORMULA_START,
            "weighted": self.config.sampling,
            "date": str(scope.run.day),
            "levels": levels,
            "cohorts": self.listing.cohorts(),
            "models": models,
        }


def _entry(name: str) -> Row:
    """A metric's entry for the scripts. `base` has the figures that add up to its denominator."""
    metric, formula = CATALOGUE[name], CATALOGUE[name].judged.formula
    cells = [*formula.hits, *formula.misses] if isinstance(formula, Proportion) else []
    base = cells if set(cells) <= set(CONFUSION) else ["n_scored"]
    return {"format": metric.format, "range": metric.range, "test": metric.test, "base": base}


def _step(row: Row) -> Row:
    cells = {cell: round(row[cell], 2) for cell in CONFUSION}
    return cells | {"threshold": number(row["threshold"]), "inUse": row.get("in_use", False)}

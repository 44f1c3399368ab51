"""All that one report says: `Content` for its templates, and `for_scripts` for its charts."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evallib.config import Classifier
from evallib.report import classes, differences, findings
from evallib.report.criteria import criteria
from evallib.report.curves import choose_drawn, curves
from evallib.report.differences import Differences
from evallib.report.findings import Finding
from evallib.report.gates import gate_rows
from evallib.report.judgements import STATES, in_order, judge, tally
from evallib.report.listing import MOST_COHORTS, Listing, choose_listed
from evallib.report.past import trends
from evallib.report.results import OVERALL, Results, Row
from evallib.report.scope import Scope, has_outcomes
from evallib.report.wording import Wording
from evallib.stats.audit import REASONS
from evallib.stats.catalogue import CATALOGUE, COMPARABLE, Proportion
from evallib.stats.counts import CONFUSION
from evallib.tables.evidence import looks_reversed
from evallib.tables.formats import FORMULA_START

_FOLLOWED = 5
_SCRIPTS_SAY = (
    "chart",
    "table",
    "metric",
    "question",
    "state",
    "reason",
    "errors",
    "classes",
    "page.overall",
)


@dataclass
class ModelContent:
    name: str
    settings: Classifier
    say: Wording
    metrics: list[str]
    overall: Row
    own: Row
    """The figures of whoever the report is about."""
    findings: list[Finding]
    """The weak spots, and then the findings that they do not explain."""
    more_findings: int
    explained: int
    tally: dict[str, int]
    """The states of all cohorts in the first metric."""
    provisional: int
    gates: list[Row]
    criteria: list[Row]
    baselines: dict[str, Differences]
    changes: Differences | None
    drift: Differences | None
    vanished: list[str]
    next_steps: list[str]
    classes: Sequence["ModelContent"] = ()
    """Set only for the page over all of a model's classes, as is the next."""
    averages: Row | None = None

    @property
    def labelled(self) -> bool:
        return has_outcomes(self.own)

    @property
    def reversed(self) -> bool:
        return any(looks_reversed(x.overall) for x in self.classes or [self])

    @property
    def untested(self) -> bool:
        """Whether only flagged rows seem to have been tested, which leaves recall no range."""
        known = self.own["label_coverage"] is not None and self.own["recall"] is not None
        return bool(known and self.own["provisional"] and self.own["recall_min"] is None)


class Content:
    def __init__(self, scope: Scope, past: Sequence[Results], chosen: Sequence[int] = ()) -> None:
        """`chosen` has the cohorts of a single chart. A report picks its own."""
        self._chosen = list(chosen)
        self.scope, self.config, self.row = scope, scope.config, scope.run.row
        self.say, self.released, models = (
            Wording(self.config),
            scope.run.released,
            self.config.classifiers,
        )
        self._judged = judge(scope)
        self._ranked = {x: findings.rank_findings(scope, self._judged, x) for x in models}
        self._harmed = {model: self._most_harmed(model) for model in models}
        harmed = [at for cohorts in self._harmed.values() for at in cohorts]
        drawn = self._chosen[:_FOLLOWED] or choose_drawn(scope, harmed)
        listed = np.union1d(
            choose_listed(scope, self._judged), [*harmed, *drawn, *chosen[:MOST_COHORTS]]
        )
        self.listing = Listing(scope, self.say, self._judged, listed)
        self.curves = curves(scope, drawn)
        waiting = scope.read("cohort_metrics", ["model"], pc.field("provisional") & ~OVERALL)
        self._waiting = waiting["model"].to_pylist() if waiting else []
        self.models, self._drawn = list(map(self._of_model, models)), drawn
        self.overviews = [self._over_classes(x) for x in self.config.models if self.config.classes]
        self.trends = trends(scope, past, {x.name: self._followed(x) for x in self.models})

        self.excluded = {
            r: self.row[f"excluded_{r}"] for r in REASONS if self.row.get(f"excluded_{r}")
        }
        self.notes = len(json.loads(self.row.get("notes", "[]")))
        self.left_out = len(scope) - len(listed)

    def _most_harmed(self, model: str) -> list[int]:
        """The cohorts of a model's findings, and of a few that its weak spots explain."""
        found = [at for at, _ in self._ranked[model][0]]
        for metric in self.scope.metrics(model)[:1]:
            own = self._judged[model, metric]
            adverse = np.flatnonzero(own.adverse)
            found += adverse[np.argsort(-own.excess[adverse], kind="stable")][:_FOLLOWED].tolist()
        return found

    def _of_model(self, name: str) -> ModelContent:
        scope, settings, metrics = (
            self.scope,
            self.config.classifiers[name],
            self.scope.metrics(name),
        )
        say = Wording(self.config, settings.label_class)
        (ranked, total), own = self._ranked[name], scope.own(name)
        found = findings.weak_spots(scope, say, name)
        found += [findings.of_cohort(say, self.listing, name, *finding) for finding in ranked]
        judged = [self._judged[name, metric] for metric in metrics]
        states = tally(judged[0].state[1:]) if metrics else {}
        return ModelContent(
            name=name,
            settings=settings,
            say=say,
            metrics=metrics,
            overall=scope.overall(name),
            own=own,
            findings=found,
            more_findings=total - len(ranked),
            explained=0
            if scope.owner
            else sum(int((x.adverse & x.explained).sum()) for x in judged),
            tally=states,
            provisional=self._waiting.count(name),
            gates=gate_rows(scope, say, settings.model, settings.label_class),
            criteria=criteria(scope, name),
            baselines=differences.model_differences(scope, name),
            changes=differences.changes(scope, name),
            drift=differences.drift(scope, name),
            vanished=list(map(say.cohort, differences.vanished(scope, name))),
            next_steps=list(findings.next_steps(say, own, found, states)),
        )

    def _over_classes(self, model: str) -> ModelContent:
        own = [x for x in self.models if x.settings.model == model]
        found = sorted((x for one in own for x in one.findings), key=lambda finding: finding.rank)
        states = Counter[str]()
        for one in own:
            states.update(one.tally)
        waiting = next((x for x in own if x.own["provisional"]), own[0])
        return replace(
            waiting,
            name=model,
            say=self.say,
            findings=found[: findings.MOST_FINDINGS],
            more_findings=len(found[findings.MOST_FINDINGS :]) + sum(x.more_findings for x in own),
            explained=sum(x.explained for x in own),
            tally=in_order(states),
            provisional=max(x.provisional for x in own),
            gates=gate_rows(self.scope, self.say, model, None),
            next_steps=list(
                findings.next_steps(self.say, waiting.own, found, states, over_classes=True)
            ),
            classes=own,
            averages=classes.averages(self.scope, model),
        )

    def _followed(self, model: ModelContent) -> list[int]:
        """The cohorts whose trend is drawn."""
        changed = [
            x["at"] for found in (model.drift, model.changes) if found for x in found.worse[:1]
        ]
        cohorts = self._chosen or [0, self.scope.subject or 0, *changed, *self._harmed[model.name]]
        return list(dict.fromkeys(cohorts))[:_FOLLOWED]

    def name(self, at: int) -> str:
        return self.say.cohort(self.scope.values(at))

    def for_scripts(self) -> dict[str, Any]:
        scope, fairness, place = self.scope, self.config.fairness, self.listing.place.tolist()
        sizes = np.bincount(scope.level_of).tolist()
        levels = [
            {"dimensions": level, "strata": fairness.strata_of(level), "size": size}
            for level, size in zip(scope.levels, sizes, strict=True)
        ]
        models = []
        for model in self.models:
            figures = dict(self.listing.models[model.name])
            for name, columns in figures["metrics"].items():
                states = self._judged[model.name, name].state
                columns |= {"name": name, "better": fairness.rule.better_side(name)}
                columns["tallies"] = [tally(states[scope.level_of == x]) for x in range(len(sizes))]
            figures["metrics"] = list(figures["metrics"].values())
            figures["curves"] = [
                x | {"at": place[x["at"]]} for x in self.curves.get(model.name, [])
            ]
            figures["trend"] = [x | {"name": self.name(x["at"])} for x in self.trends[model.name]]
            models.append(figures | {"name": model.name, "terms": model.say.terms})
        return {
            "phrases": {
                k: x
                for k, x in self.say.phrases.items()
                if self._chosen or k.startswith(_SCRIPTS_SAY)
            },
            "terms": self.say.terms,
            "states": STATES,
            "catalogue": {name: _entry(name) for name in COMPARABLE},
            "formulaStart": FORMULA_START,
            "weighted": self.config.sampling,
            "released": self.released,
            "date": str(scope.run.day),
            "owned": bool(scope.owner),
            "subject": None if scope.subject is None else place[scope.subject],
            "firstLevel": scope.first_level,
            "levels": levels,
            "cohorts": self.listing.cohorts(),
            "models": models,
            "classes": self.config.classes,
            "overviews": [
                classes.matrices(self.listing, x.name, self._drawn) for x in self.overviews
            ],
        }


def _entry(name: str) -> Row:
    """A metric's entry for the scripts. `base` has the figures that add up to its denominator."""
    metric, formula = CATALOGUE[name], CATALOGUE[name].judged.formula
    cells = [*formula.hits, *formula.misses] if isinstance(formula, Proportion) else []
    base = cells if set(cells) <= set(CONFUSION) else ["n_scored"]
    shown = {"format": metric.format, "range": metric.range, "test": metric.test}
    return shown | {"base": base, "column": metric.judged.name}

"""The whole config, and the checks that span its sections."""

from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from evallib.config.base import Name, Names, Section, as_list
from evallib.config.data import Dimension, Input, Label, Search, Weight
from evallib.config.judging import Fairness, Gate
from evallib.config.models import Model
from evallib.config.publishing import Output, Privacy, Report
from evallib.config.tuning import Tuning
from evallib.config.watching import Drift, Variables
from evallib.errors import suggest
from evallib.stats.catalogue import CATALOGUE, COMPARABLE, PAIRED
from evallib.stats.figures import ACROSS_A_LEVEL
from evallib.stats.keys import Level, level_name
from evallib.stats.slices import Bands


class Auc(Section):
    max_error: Annotated[float, Field(ge=0, le=0.1)] = 0.001


class Limits(Section):
    max_cohorts: Annotated[int, Field(ge=1)] = 3_000_000
    max_cohorts_per_row: Annotated[float, Field(gt=0, le=1)] = 0.8


class Config(Section):
    name: Name
    input: Input = Input()
    label: Label | None = None
    models: Annotated[dict[Name, Model], Field(min_length=1)]
    weight: Weight | None = None
    dimensions: dict[Name, Dimension] = Field(default_factory=dict)
    cohorts: Annotated[tuple[Names, ...], BeforeValidator(as_list)] = ()
    search: Search = Search()
    auc: Auc = Auc()
    fairness: Fairness = Fairness()
    compare: tuple[tuple[Name, Name], ...] = ()
    gates: tuple[Gate, ...] = ()
    drift: Drift = Drift()
    notify: Variables = ()
    limits: Limits = Limits()
    privacy: Privacy = Privacy()
    report: Report = Report()
    output: Output | None = None
    tuning: Tuning = Field(Tuning(), exclude=True)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """Overall, then every level after its parent."""
        listed = [level for level in self.cohorts if level != ("overall",)]
        nested = (level[:depth] for level in listed for depth in range(1, len(level) + 1))
        return tuple(dict.fromkeys([(), *nested]))

    @cached_property
    def cohort_dimensions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for level in self.levels for name in level))

    @cached_property
    def read_dimensions(self) -> dict[str, Dimension]:
        """Every dimension that a run reads, with where it comes from."""
        names = [*self.cohort_dimensions, *self.fairness.adjust_for, *self.search.categories]
        return {name: self.source_of(name) for name in names}

    def source_of(self, name: str) -> Dimension:
        """Where a dimension or a searched column comes from: SQL, or else a column."""
        given = self.dimensions.get(name, Dimension())
        return given if given.sql else given.model_copy(update={"column": given.column or name})

    @property
    def searched(self) -> list[str]:
        """The columns in which weak spots are looked for."""
        return [*self.read_dimensions, *self.search.numbers]

    @property
    def bands(self) -> Bands:
        return {name: source.band_names for name, source in self.read_dimensions.items()}

    @property
    def sampling(self) -> bool:
        return self.weight is not None and self.weight.kind == "sampling"

    def compared_metrics(self, model: str) -> list[str]:
        """Those that are listed, and those whose verdict a gate tests."""
        gated = [x.metric for x in self.gates if x.verdict and x.against != "baseline"]
        metrics = dict.fromkeys([*self.fairness.metrics, *gated])
        return [metric for metric in metrics if self.models[model].can_have(metric)]

    def paired_metrics(self, baseline: str, candidate: str) -> list[str]:
        """The metrics that both models of a pair can have."""
        models = self.models[baseline], self.models[candidate]
        return [metric for metric in PAIRED if all(model.can_have(metric) for model in models)]

    @property
    def released_models(self) -> list[str]:
        """By default the first that flags rows, since each further one adds noise to them all."""
        flagging = [name for name, model in self.models.items() if model.flags]
        return list(dict.fromkeys(self.privacy.models)) or flagging[:1]

    def gated_models(self, gate: Gate) -> list[str]:
        """The model that a gate names, or else every model that can have its metric."""
        candidates = {candidate for _, candidate in self.compare}
        return [
            name
            for name, model in self.models.items()
            if gate.model in (None, name)
            and model.can_have(gate.metric)
            and (gate.against != "baseline" or name in candidates)
        ]

    @model_validator(mode="after")
    def _levels_are_distinct(self) -> "Config":
        for level in self.levels:
            if len(set(level)) < len(level):
                raise ValueError(f"cohorts: {level_name(level)} names a dimension twice.")
        for kind, names in [
            ("dimensions", self.cohort_dimensions),
            ("levels", [level_name(level) for level in self.levels]),
        ]:
            folded = [name.casefold() for name in names]
            if twins := [name for name in names if folded.count(name.casefold()) > 1]:
                raise ValueError(
                    f"cohorts: the {kind} {twins[0]!r} and {twins[1]!r} cannot be told apart in "
                    "SQL. Spell them alike, or rename one under dimensions."
                )
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> "Config":
        last = [level[-1] for level in self.levels if level]
        for name in self.fairness.reference:
            _require("fairness.reference", name, "the last dimension of a level", last)
        for baseline, candidate in self.compare:
            _require("compare", baseline, "a model", list(self.models))
            _require("compare", candidate, "a model", list(self.models))
            if baseline == candidate:
                raise ValueError(f"compare: {baseline!r} is compared with itself.")
            if not self.paired_metrics(baseline, candidate):
                raise ValueError(
                    f"compare: {baseline!r} and {candidate!r} have no metric in common. "
                    "Give the one with a score a threshold."
                )
        for index, gate in enumerate(self.gates):
            self._check_gate(f"gates.{index}", gate)
        return self

    @model_validator(mode="after")
    def _a_release_is_covered(self) -> "Config":
        """One person's label must move no more than one count in each level, and by one."""
        for level in self.privacy.levels:
            _require("privacy.levels", level, "a level", [level_name(x) for x in self.levels])
        for name in self.privacy.models:
            _require("privacy.models", name, "a model", list(self.models))
        if not self.privacy.release:
            return self
        models = {name: self.models[name] for name in self.released_models}
        if not models or not all(model.flags for model in models.values()):
            raise ValueError(
                "privacy.release: a release counts flags. Give each of its models a threshold."
            )
        for name in (name for name, x in models.items() if x.rule and not x.rule.top):
            raise ValueError(
                f"privacy.release: the threshold of {name} is chosen by the labels, so one "
                "label can move many counts, and the noise would not cover it. Give the threshold "
                "as a number, or name another model in privacy.models."
            )
        if self.sampling:
            raise ValueError(
                "privacy.release: with sampling weights one person can move a count by any amount, "
                "and the noise would not cover it. Release from a run without them."
            )
        if self.input.repeats == "keep":
            raise ValueError(
                "privacy.release: with `repeats: keep` one person has several rows, and the noise "
                "would not cover them. Use `repeats: latest` or `first`."
            )
        return self

    def _check_gate(self, where: str, gate: Gate) -> None:
        _require(f"{where}.level", gate.level, "a level", [level_name(x) for x in self.levels])
        if gate.model:
            _require(f"{where}.model", gate.model, "a model", list(self.models))
        if gate.verdict and gate.against == "baseline":
            _require(f"{where}.metric", gate.metric, "compared between models", list(PAIRED))
        elif gate.verdict:
            _require(f"{where}.metric", gate.metric, "a metric with verdicts", COMPARABLE)
        if gate.verdict and gate.against == "reference" and gate.level == "overall":
            raise ValueError(f"{where}: overall has no reference. Give the gate a level.")
        if gate.metric in ACROSS_A_LEVEL and gate.level == "overall":
            raise ValueError(f"{where}: {gate.metric} compares cohorts. Give the gate a level.")
        sideless = gate.verdict and CATALOGUE[gate.metric].better == 0 and not self.fairness.flag_is
        if gate.verdict and set(gate.verdict) <= ({"worse", "better"} if sideless else {"differs"}):
            raise ValueError(
                f"{where}: {gate.metric} never gets the verdict {gate.verdict[0]}. "
                + ("Use differs, or set fairness.flag_is." if sideless else "Use worse or better.")
            )
        if not self.gated_models(gate):
            raise ValueError(
                f"{where}: no model here can have {gate.metric}. It takes a threshold for rates, "
                "a score for ranking, probability: true for calibration, a cost for net benefit, "
                "and a place under compare for a baseline."
            )


def _require(where: str, name: str, kind: str, choices: list[str] | tuple[str, ...]) -> None:
    if name not in choices:
        raise ValueError(f"{where}: {name!r} is not {kind}. {suggest(name, choices)}")

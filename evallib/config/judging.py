"""Settings that say how cohorts are compared, and when a run fails."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from evallib.config.base import LevelName, Name, Names, Number, Section, Share, Text, as_list
from evallib.errors import suggest
from evallib.stats.averages import AVERAGES
from evallib.stats.catalogue import COMPARABLE
from evallib.stats.figures import CRITERIA, FIGURES
from evallib.stats.keys import Level, level_name
from evallib.stats.verdicts import VerdictRule

COMPARED_BY_DEFAULT = ("recall", "fpr", "selection_rate")
"""Precision, NPV and accuracy follow prevalence, so a gap in them need be no fault of the model."""


Reference = Annotated[
    Annotated[Text, Tag("(value)")] | Annotated[dict[Name, Text], Tag("(cohort)")],
    Discriminator(lambda given: "(cohort)" if isinstance(given, dict) else "(value)"),
]


def _among(choices: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"{name!r} is not a metric that fits here. {suggest(name, choices)}")
        return name

    return AfterValidator(check)


class Impact(Section):
    min_share: Annotated[float, Field(ge=0, lt=1)] = 0.02


class Fairness(Section):
    metrics: Annotated[
        tuple[Annotated[str, _among(COMPARABLE)], ...],
        BeforeValidator(as_list),
        AfterValidator(lambda names: tuple(dict.fromkeys(names))),
    ] = COMPARED_BY_DEFAULT
    reference: dict[Name, Reference] = Field(default_factory=dict)
    margin: Share | None = None
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    flag_is: Literal["benefit", "burden"] | None = None
    adjust_for: Names = ()
    impact: Impact = Impact()

    @property
    def rule(self) -> VerdictRule:
        return VerdictRule(self.alpha, self.margin, self.flag_is)

    def reference_of(self, level: Level) -> str | dict[str, str]:
        """What a level is compared with: `rest`, `largest`, a sibling's value, or one cohort's."""
        if isinstance(whole := self.reference.get(level_name(level)), dict) and level[1:]:
            return {name: whole[name] for name in level}
        return self.reference.get(level[-1], "rest")

    def strata_of(self, level: Level) -> Level:
        """The dimensions that a level's comparisons are adjusted for."""
        return tuple(name for name in self.adjust_for if name not in level) if level else ()


class Gate(Section):
    metric: Annotated[str, _among(FIGURES | AVERAGES)]
    level: LevelName = "overall"
    model: Name | None = None
    label_class: Name | None = None
    min: Number | None = None
    max: Number | None = None
    verdict: Annotated[
        tuple[Literal["worse", "better", "differs", "inconclusive", "undefined"], ...],
        BeforeValidator(as_list),
    ] = ()
    against: Literal["reference", "baseline", "previous", "history"] = "reference"
    bare: bool = False
    if_unknown: Literal["fail", "warn"] = "fail"

    @model_validator(mode="after")
    def _one_test(self) -> "Gate":
        if bool(self.verdict) == (self.min is not None or self.max is not None):
            raise ValueError("give either a verdict, or min and/or max.")
        if not self.verdict and self.against != "reference":
            raise ValueError("against goes with a verdict, not with min or max.")
        if self.verdict and self.bare:
            raise ValueError("bare goes with min or max, not with a verdict.")
        if self.metric in CRITERIA and self.metric != "impact_ratio" and self.min is not None:
            raise ValueError(
                f"{self.metric} is a gap, so give its max. For a ratio of rates, use impact_ratio."
            )
        if max(self.min or 0, self.max or 0) > (
            highest := (AVERAGES | FIGURES)[self.metric].highest
        ):
            raise ValueError(f"{self.metric} is never above {highest:g}. Write 80% as 0.8.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could pass.")
        return self

    def __str__(self) -> str:
        demands = [f"at least {self.min:.15g}"] if self.min is not None else []
        demands += [f"at most {self.max:.15g}"] if self.max is not None else []
        if self.verdict:
            demands = [f"never {' or '.join(self.verdict)} against the {self.against}"]
        bare = ", by the bare value" if self.bare else ""
        run = " run" if self.against == "previous" else ""
        return f"{self.metric} at level {self.level}: {' and '.join(demands)}{run}{bare}"

    @property
    def may_average(self) -> bool:
        """Whether, for a label with classes, it tests a model's average rather than each class."""
        return self.metric in AVERAGES and not (self.label_class or self.verdict)

"""Settings that describe a model and where it draws the line."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from evallib.config.base import Name, Number, Section, Share, Text, Texts
from evallib.stats.figures import FIGURES
from evallib.stats.thresholds import Goal

_FIXED = {
    "recall": ("recall", "fnr"),
    "precision": ("precision",),
    "fpr": ("fpr", "specificity"),
    "top": ("selection_rate", "selection_rate_scored"),
}


class Cost(Section):
    fn: Annotated[Number, Field(gt=0)]
    fp: Annotated[Number, Field(gt=0)]


def _count_or_percentage(top: str) -> str:
    number = top.removesuffix("%").strip()
    if top.endswith("%"):
        valid = number.replace(".", "", 1).isdecimal() and 0 < float(number) <= 100
    else:
        valid = number.isdecimal() and int(number) > 0
    if not valid:
        raise ValueError(f"{top!r} is neither a count such as 500 nor a percentage such as 5%.")
    return top


class ThresholdRule(Section):
    """How to pick a threshold on the overall data."""

    recall: Share | None = None
    precision: Share | None = None
    fpr: Share | None = None
    top: Annotated[Text, AfterValidator(_count_or_percentage)] | None = None
    maximize: Literal["f1", "youden"] | None = None
    cost: Cost | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> "ThresholdRule":
        self.require_one_of(*type(self).model_fields)
        return self

    @property
    def goal(self) -> Goal:
        if self.cost:
            return Goal("cost", miss_cost=self.cost.fn, alarm_cost=self.cost.fp)
        if self.top:
            return Goal("top_percent" if "%" in self.top else "top", float(self.top.rstrip("%")))
        kind, target = next((key, value) for key, value in self if value is not None)
        return Goal(self.maximize) if self.maximize else Goal(kind, target)

    @property
    def fixes(self) -> tuple[str, ...]:
        """The overall metrics that come out as the rule says, however good the model is."""
        return _FIXED.get(self.goal.kind.removesuffix("_percent"), ())

    def __str__(self) -> str:
        if self.cost:
            return f"cost: fn {self.cost.fn:g}, fp {self.cost.fp:g}"
        return "".join(f"{key}: {value}" for key, value in self if value is not None)


Threshold = Annotated[
    Annotated[Number, Tag("(number)")] | Annotated[ThresholdRule, Tag("(rule)")],
    Discriminator(lambda given: "(rule)" if isinstance(given, dict | Section) else "(number)"),
]


class Model(Section):
    score: Name | None = None
    prediction: Name | None = None
    positive: Texts = ()
    negative: Texts = ()
    threshold: Threshold | None = None
    thresholds: Annotated[tuple[Number, ...], Field(max_length=200)] = ()
    probability: bool = False
    cost: Cost | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> "Model":
        self.require_one_of("score", "prediction")
        if self.prediction and (self.threshold is not None or self.thresholds or self.probability):
            raise ValueError(
                "threshold, thresholds and probability need a score, not a prediction."
            )
        if self.score and (self.positive or self.negative):
            raise ValueError("positive and negative describe a prediction, not a score.")
        return self

    @property
    def flags(self) -> bool:
        """Whether the model says yes or no, and so has a confusion matrix."""
        return self.prediction is not None or self.threshold is not None

    def can_have(self, metric: str) -> bool:
        needs = FIGURES[metric].needs
        return needs is None or bool(getattr(self, needs))

    @property
    def rule(self) -> ThresholdRule | None:
        return self.threshold if isinstance(self.threshold, ThresholdRule) else None

    @property
    def costs(self) -> Cost | None:
        """What its errors cost, if that is given and it makes any."""
        return (self.cost or (self.rule.cost if self.rule else None)) if self.flags else None

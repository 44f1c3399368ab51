"""Settings that describe a model and where it draws the line."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from evallib.config.base import Name, Number, Section, Share, Text, Texts
from evallib.stats.arrays import Array
from evallib.stats.counts import UNKNOWN, YES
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


class ThresholdColumn(Section):
    """A threshold for each row."""

    column: Name


def _kind_of_threshold(given: Any) -> str:
    if not isinstance(given, dict | Section):
        return "(number)"
    return "(column)" if "column" in dict(given) else "(rule)"


Threshold = Annotated[
    Annotated[Number, Tag("(number)")]
    | Annotated[ThresholdRule, Tag("(rule)")]
    | Annotated[ThresholdColumn, Tag("(column)")],
    Discriminator(_kind_of_threshold),
]
OF_CLASS = " (", ")"
"""What stands round the class in the name of a classifier."""
OTHER_MODELS = "*"
"""With `input.model_column`, the entry for each model that has none of its own."""


class Model(Section):
    score: Name | None = None
    scores: dict[Name, Name] = Field(default_factory=dict)
    prediction: Name | None = None
    positive: Texts = ()
    negative: Texts = ()
    threshold: Threshold | None = None
    thresholds: Annotated[tuple[Number, ...], Field(max_length=200)] = ()
    probability: bool = False
    cost: Cost | None = None

    @model_validator(mode="after")
    def _well_formed(self) -> "Model":
        if not (self.ranks or self.prediction):
            raise ValueError("give a score, a prediction, or both.")
        if self.score and self.scores:
            raise ValueError("give score or scores, not both.")
        if not self.ranks and (self.threshold is not None or self.thresholds or self.probability):
            raise ValueError(
                "threshold, thresholds and probability need a score, not a prediction."
            )
        if self.prediction and self.threshold is not None:
            raise ValueError("the prediction says which rows are flagged. Remove the threshold.")
        if not self.prediction and (self.positive or self.negative):
            raise ValueError("positive and negative describe a prediction, not a score.")
        return self

    @property
    def ranks(self) -> bool:
        return bool(self.score or self.scores)

    @property
    def threshold_column(self) -> str | None:
        return self.threshold.column if isinstance(self.threshold, ThresholdColumn) else None

    @property
    def rule(self) -> ThresholdRule | None:
        return self.threshold if isinstance(self.threshold, ThresholdRule) else None


class Classifier(Model):
    """What is counted and judged: a two-class model, or one class of a model against the rest."""

    model: str
    label_class: str | None = None
    position: int = YES
    classes: int = 2
    """The label's position for the class that is to be found, among so many."""

    @classmethod
    def all_of(cls, name: str, model: Model, classes: Sequence[str]) -> dict[str, "Classifier"]:
        given: dict[str, Any] = dict(model, model=name)
        if not classes:
            return {name: cls.model_construct(**given)}
        found = {}
        for at, x in enumerate(classes):
            own: dict[str, Any] = {
                "label_class": x,
                "position": at,
                "score": model.scores.get(x, model.score),
            }
            found[of_class(name, x)] = cls.model_construct(**given | own, classes=len(classes))
        return found

    @property
    def decides(self) -> bool:
        """Whether its flags come from a decision in each row, and not from one threshold."""
        return bool(self.prediction or self.threshold_column or self.label_class)

    @property
    def flags(self) -> bool:
        """Whether it says yes or no, and so has a confusion matrix."""
        return self.decides or self.threshold is not None

    def can_have(self, metric: str) -> bool:
        needs = FIGURES[metric].needs
        return needs is None or bool(getattr(self, needs))

    @property
    def costs(self) -> Cost | None:
        """What its errors cost, if that is given and it makes any."""
        return (self.cost or (self.rule.cost if self.rule else None)) if self.flags else None

    def answers(self, positions: Array) -> Array:
        """From positions among the classes, with one more for unknown, to NO, YES or UNKNOWN."""
        if not self.label_class:
            return positions
        unknown = (positions >= self.classes).view(np.uint8)
        return (positions == self.position).view(np.uint8) + np.uint8(UNKNOWN) * unknown


def of_class(model: str, label_class: str | None) -> str:
    """The name of a `Classifier`."""
    return model + label_class.join(OF_CLASS) if label_class else model

"""Every metric: its formula, and all that tables, verdicts, gates and reports know about it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Literal, get_args

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.auc import Auc, average_precision
from evallib.stats.counts import CONFUSION, Cell, Cells, Counts, ProbabilitySums, RankingSums
from evallib.stats.rates import Estimate, Rate, Z, difference, wilson

Harm = Literal["misses", "false_alarms", "errors", None]
NO_POSITIVES = "the cohort has no positives"
NO_NEGATIVES = "the cohort has no negatives"
ONE_CLASS = "the cohort lacks positives or negatives"
NO_ROWS = "the cohort has no evaluated rows"


@dataclass(frozen=True)
class Proportion:
    """The formula of a metric that is hits / (hits + misses), with Wilson's interval."""

    hits: tuple[Cell, ...]
    misses: tuple[Cell, ...]

    def rate(self, cells: Cells) -> Rate:
        return cells.rate(self.hits, self.misses)

    def __call__(self, counts: Counts) -> Estimate:
        return self.rate(counts.cells).estimate


@dataclass(frozen=True)
class Metric:
    name: str
    question: str
    formula: Callable[[Counts], Estimate | Array]
    undefined_when: str = NO_ROWS
    better: Literal[1, 0, -1] = 1
    """1 if higher is better, -1 if lower is, 0 if neither."""
    needs: Literal["flags", "score", "probability", None] = "flags"
    """What a model must have for the metric to exist."""
    range: tuple[float, float] = (0, 1)
    format: Literal["percent", "decimal"] = "percent"
    interval: bool = True
    """Whether the formula gives an `Estimate`, rather than values alone."""
    harm: Harm = None
    """What a gap's `excess` counts. Only a rate within one true class names a kind of error."""
    test: Literal["fisher", "delong", None] = None
    """How a cohort is compared with its reference or its past, if it can be."""
    paired_test: Literal["mcnemar", "delong", None] = None
    """How two models are compared on the same rows, if they can be."""
    judged_as: str | None = None
    """Another metric, which stands in for this one in every comparison."""

    @property
    def judged(self) -> "Metric":
        """The metric whose value a verdict on this one is about."""
        return CATALOGUE[self.judged_as] if self.judged_as else self

    def rate(self, cells: Cells) -> Rate:
        assert isinstance(self.formula, Proportion)
        return self.formula.rate(cells)


def ranking_of(counts: Counts) -> RankingSums:
    assert counts.ranking is not None, "only a model with a score is ranked"
    return counts.ranking


def auc_of(counts: Counts) -> Auc:
    return Auc.of(counts.cells, ranking_of(counts))


def _probability(counts: Counts) -> ProbabilitySums:
    assert counts.probability is not None, "only a probability has these sums"
    return counts.probability


def _per_row(total: Array | None, counts: Counts) -> Array:
    return ratio(total, counts.cells.positives.weight + counts.cells.negatives.weight)


def _baseline_accuracy(c: Counts) -> Estimate:
    positive = CATALOGUE["prevalence"].rate(c.cells)
    return wilson(np.maximum(positive.value, 1 - positive.value), positive.size)


def _balanced_accuracy(c: Counts) -> Estimate:
    youden = difference(*(CATALOGUE[name].rate(c.cells).estimate for name in ("recall", "fpr")))
    return Estimate(*((1 + x) / 2 for x in youden))


def _f1(c: Counts) -> Estimate:
    # F1 rises with tp / (tp + fp + fn), a plain proportion, so Wilson's interval carries over.
    return Estimate(*(2 * x / (1 + x) for x in c.cells.rate(["tp"], ["fp", "fn"]).estimate))


def _correlation(tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
    margins = np.sqrt((tp + fp) * (tp + fn)) * np.sqrt((tn + fp) * (tn + fn))
    return np.clip(ratio(tp * tn - fp * fn, margins), -1, 1), margins


def _mcc(c: Counts) -> Estimate:
    """The interval is the delta method's on Fisher's scale, with half a row added to each cell."""
    cells, whole = [c.cells.total(cell) for cell in CONFUSION], c.cells.total(*CONFUSION)
    value, _ = _correlation(*(cell.weight for cell in cells))
    row = ratio(whole.squares, whole.weight)
    tp, fp, fn, tn = (cell.weight + row / 2 for cell in cells)
    centre, margins = _correlation(tp, fp, fn, tn)
    slopes = [
        tn / margins - centre / 2 * (1 / (tp + fp) + 1 / (tp + fn)),
        -fn / margins - centre / 2 * (1 / (tp + fp) + 1 / (tn + fp)),
        -fp / margins - centre / 2 * (1 / (tp + fn) + 1 / (tn + fn)),
        tp / margins - centre / 2 * (1 / (tn + fp) + 1 / (tn + fn)),
    ]
    variance = sum(s**2 * (x.squares + row**2 / 2) for s, x in zip(slopes, cells, strict=True))
    half = Z * ratio(np.sqrt(variance), 1 - centre**2)
    middle = np.arctanh(np.clip(centre, -1 + 1e-15, 1 - 1e-15))
    low, high = np.tanh(middle - half), np.tanh(middle + half)
    return Estimate(value, np.minimum(low, value), np.maximum(high, value))


# An entry is easier to read as three lines than as the formatter's nine.
# fmt: off
_METRICS = [
    Metric("prevalence", "What share of the cohort is really positive?",
           Proportion(("tp", "fn"), ("fp", "tn")), better=0, needs=None),
    Metric("selection_rate", "Of the labelled rows, what share did the model flag?",
           Proportion(("tp", "fp"), ("fn", "tn")),
           better=0, test="fisher", paired_test="mcnemar", judged_as="selection_rate_scored"),
    Metric("selection_rate_scored",
           "Of all scored rows, labelled or not, what share did the model flag?",
           Proportion(("tp", "fp", "flagged_unlabelled"), ("fn", "tn", "unflagged_unlabelled")),
           "the cohort has no scored rows", better=0),
    Metric("accuracy", "What share did the model get right?",
           Proportion(("tp", "tn"), ("fp", "fn")),
           harm="errors", test="fisher", paired_test="mcnemar"),
    Metric("baseline_accuracy", "How accurate is always answering the cohort's commoner class?",
           _baseline_accuracy, better=0, needs=None),
    Metric("balanced_accuracy",
           "How accurate would the model be if both classes were equally common?",
           _balanced_accuracy, ONE_CLASS),
    Metric("precision", "Of the flagged rows, what share is really positive?",
           Proportion(("tp",), ("fp",)), "no row was flagged", harm="errors", test="fisher"),
    Metric("recall", "Of the real positives, what share did the model flag?",
           Proportion(("tp",), ("fn",)), NO_POSITIVES,
           harm="misses", test="fisher", paired_test="mcnemar"),
    Metric("specificity", "Of the real negatives, what share did the model clear?",
           Proportion(("tn",), ("fp",)), NO_NEGATIVES,
           harm="false_alarms", test="fisher", paired_test="mcnemar"),
    Metric("npv", "Of the cleared rows, what share is really negative?",
           Proportion(("tn",), ("fn",)), "every row was flagged", harm="errors", test="fisher"),
    Metric("fpr", "Of the real negatives, what share did the model flag?",
           Proportion(("fp",), ("tn",)), NO_NEGATIVES,
           better=-1, harm="false_alarms", test="fisher"),
    Metric("fnr", "Of the real positives, what share did the model miss?",
           Proportion(("fn",), ("tp",)), NO_POSITIVES, better=-1, harm="misses", test="fisher"),
    Metric("f1", "How good are precision and recall together?",
           _f1, "every row is a true negative", format="decimal"),
    Metric("mcc", "How strongly do flags and labels go together?",
           _mcc, "the labels or the flags are all alike", range=(-1, 1), format="decimal"),
    Metric("auc", "How often does a positive outscore a negative?",
           lambda c: auc_of(c).estimate(), ONE_CLASS,
           needs="score", format="decimal", test="delong", paired_test="delong"),
    Metric("auc_se", "What is DeLong's standard error of the AUC?",
           lambda c: np.sqrt(auc_of(c).variance),
           "the cohort has fewer than two positives or two negatives",
           better=0, needs="score", format="decimal", interval=False),
    Metric("average_precision",
           "Going down the scores, what is the precision at a typical positive?",
           lambda c: average_precision(c.cells, ranking_of(c)), NO_POSITIVES,
           needs="score", format="decimal"),
    Metric("brier", "What is the mean squared gap between probability and outcome?",
           lambda c: _per_row(_probability(c).squared_error, c),
           better=-1, needs="probability", format="decimal", interval=False),
    Metric("log_loss", "How surprised is the model by the outcomes, on average?",
           lambda c: _per_row(_probability(c).log_loss, c),
           better=-1, needs="probability", range=(0, inf), format="decimal", interval=False),
    Metric("ece", "How far are probabilities from observed rates, averaged over ten bands?",
           lambda c: _per_row(c.miscalibration.total if c.miscalibration else None, c),
           better=-1, needs="probability", format="decimal", interval=False),
    Metric("observed_over_expected",
           "How many positives are there for each one that the probabilities promise?",
           lambda c: ratio(c.cells.positives.weight, _probability(c).expected),
           "the probabilities promise no positives",
           better=0, needs="probability", range=(0, inf), format="decimal", interval=False),
]
# fmt: on

CATALOGUE = {metric.name: metric for metric in _METRICS}
_BY_HARM = sorted(_METRICS, key=lambda metric: get_args(Harm).index(metric.harm))
COMPARABLE = tuple(metric.name for metric in _BY_HARM if metric.test)
PAIRED = tuple(metric.name for metric in _BY_HARM if metric.paired_test)

"""Every metric: its formula, and all that tables, verdicts and reports need to know about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evallib.stats import auc
from evallib.stats.arrays import Array, ratio
from evallib.stats.counts import Counts
from evallib.stats.rates import Estimate, Rate, Z, difference, wilson

NO_POSITIVES = "the cohort has no positives"
NO_NEGATIVES = "the cohort has no negatives"
ONE_CLASS = "the cohort lacks positives or negatives"
NO_ROWS = "the cohort has no evaluated rows"


@dataclass(frozen=True)
class Metric:
    name: str
    question: str
    formula: Callable[[Counts], Any]
    """Gives a `Rate`, an `Estimate`, or bare values where there is no interval."""
    undefined_when: str = NO_ROWS
    better: Literal[1, 0, -1] = 1
    """1 if higher is better, -1 if lower is, 0 if neither."""
    needs: Literal["flags", "score", "probability"] | None = "flags"
    """What the model must have."""

    def estimate(self, counts: Counts) -> Estimate | Array:
        found = self.formula(counts)
        return found.estimate if isinstance(found, Rate) else found


def _share(hits: str, misses: str) -> Callable[[Counts], Rate]:
    return lambda c: c.rate(hits.split(), misses.split())


recall, specificity = _share("tp", "fn"), _share("tn", "fp")
prevalence = _share("tp fn", "fp tn")


def _baseline_accuracy(c: Counts) -> Estimate:
    positive = prevalence(c)
    return wilson(np.maximum(positive.value, 1 - positive.value), positive.size)


def _balanced_accuracy(c: Counts) -> Estimate:
    youden = difference(recall(c).estimate, c.rate(["fp"], ["tn"]).estimate)
    return Estimate(*((1 + x) / 2 for x in youden))


def _f1(c: Counts) -> Estimate:
    # F1 rises with tp / (tp + fp + fn), a plain proportion, so Wilson's interval carries over.
    return Estimate(*(2 * x / (1 + x) for x in c.rate(["tp"], ["fp", "fn"]).estimate))


def _correlation(tp: Array, fp: Array, fn: Array, tn: Array) -> tuple[Array, Array]:
    margins = np.sqrt((tp + fp) * (tp + fn)) * np.sqrt((tn + fp) * (tn + fn))
    return np.clip(ratio(tp * tn - fp * fn, margins), -1, 1), margins


def _mcc(c: Counts) -> Estimate:
    """The delta method on Fisher's scale, with half a row added to each cell."""
    names = ["tp", "fp", "fn", "tn"]
    value, _ = _correlation(*(c[name] for name in names))
    row = ratio(c.total(names, "_squared"), c.total(names))
    tp, fp, fn, tn = (c[name] + row / 2 for name in names)
    centre, margins = _correlation(tp, fp, fn, tn)
    slopes = {
        "tp": tn / margins - centre / 2 * (1 / (tp + fp) + 1 / (tp + fn)),
        "fp": -fn / margins - centre / 2 * (1 / (tp + fp) + 1 / (tn + fp)),
        "fn": -fp / margins - centre / 2 * (1 / (tp + fn) + 1 / (tn + fn)),
        "tn": tp / margins - centre / 2 * (1 / (tn + fp) + 1 / (tn + fn)),
    }
    variance = sum(s**2 * (c.total([name], "_squared") + row**2 / 2) for name, s in slopes.items())
    half = Z * ratio(np.sqrt(variance), 1 - centre**2)
    middle = np.arctanh(np.clip(centre, -1 + 1e-15, 1 - 1e-15))
    low, high = np.tanh(middle - half), np.tanh(middle + half)
    return Estimate(value, np.minimum(low, value), np.maximum(high, value))


def _mean(name: str) -> Callable[[Counts], Array]:
    return lambda c: ratio(c[name], c.positives + c.negatives)


_METRICS = [
    Metric(
        "prevalence",
        "What share of the cohort is really positive?",
        prevalence,
        better=0,
        needs=None,
    ),
    Metric(
        "selection_rate",
        "Of the labelled rows, what share did the model flag?",
        _share("tp fp", "fn tn"),
        better=0,
    ),
    Metric(
        "selection_rate_scored",
        "Of all scored rows, labelled or not, what share did the model flag?",
        _share("tp fp flagged_unlabelled", "fn tn unflagged_unlabelled"),
        "the cohort has no scored rows",
        better=0,
    ),
    Metric("accuracy", "What share did the model get right?", _share("tp tn", "fp fn")),
    Metric(
        "baseline_accuracy",
        "How accurate is always answering the cohort's commoner class?",
        _baseline_accuracy,
        better=0,
        needs=None,
    ),
    Metric(
        "balanced_accuracy",
        "How accurate would the model be if both classes were equally common?",
        _balanced_accuracy,
        ONE_CLASS,
    ),
    Metric(
        "precision",
        "Of the flagged rows, what share is really positive?",
        _share("tp", "fp"),
        "no row was flagged",
    ),
    Metric("recall", "Of the real positives, what share did the model flag?", recall, NO_POSITIVES),
    Metric(
        "specificity",
        "Of the real negatives, what share did the model clear?",
        specificity,
        NO_NEGATIVES,
    ),
    Metric(
        "npv",
        "Of the cleared rows, what share is really negative?",
        _share("tn", "fn"),
        "every row was flagged",
    ),
    Metric(
        "fpr",
        "Of the real negatives, what share did the model flag?",
        _share("fp", "tn"),
        NO_NEGATIVES,
        better=-1,
    ),
    Metric(
        "fnr",
        "Of the real positives, what share did the model miss?",
        _share("fn", "tp"),
        NO_POSITIVES,
        better=-1,
    ),
    Metric(
        "f1",
        "How good are precision and recall together?",
        _f1,
        "every row is a true negative",
    ),
    Metric(
        "mcc",
        "How strongly do flags and labels go together?",
        _mcc,
        "the labels or the flags are all alike",
    ),
    Metric(
        "auc",
        "How often does a positive outscore a negative?",
        auc.auc_estimate,
        ONE_CLASS,
        needs="score",
    ),
    Metric(
        "auc_se",
        "What is DeLong's standard error of the AUC?",
        auc.standard_error,
        "the cohort has fewer than two positives or two negatives",
        better=0,
        needs="score",
    ),
    Metric(
        "average_precision",
        "Going down the scores, what is the precision at a typical positive?",
        auc.average_precision_estimate,
        NO_POSITIVES,
        needs="score",
    ),
    Metric(
        "brier",
        "What is the mean squared gap between probability and outcome?",
        _mean("squared_error"),
        better=-1,
        needs="probability",
    ),
    Metric(
        "log_loss",
        "How surprised is the model by the outcomes, on average?",
        _mean("surprise"),
        better=-1,
        needs="probability",
    ),
    Metric(
        "ece",
        "How far are probabilities from observed rates, averaged over ten bands?",
        _mean("miscalibration"),
        better=-1,
        needs="probability",
    ),
    Metric(
        "observed_over_expected",
        "How many positives are there for each one that the probabilities promise?",
        lambda c: ratio(c.positives, c["expected"]),
        "the probabilities promise no positives",
        better=0,
        needs="probability",
    ),
]

CATALOGUE = {metric.name: metric for metric in _METRICS}
COMPARED_BY_DEFAULT = ("recall", "fpr", "precision", "npv", "accuracy", "selection_rate")
COMPARABLE = (*COMPARED_BY_DEFAULT, "fnr", "specificity", "auc")
PAIRED = ("recall", "specificity", "accuracy", "selection_rate", "auc")


def compared_rate(name: str, counts: Counts) -> Rate:
    """The rate that a verdict is about. Selection needs no label, so it takes all scored rows."""
    return CATALOGUE["selection_rate_scored" if name == "selection_rate" else name].formula(counts)

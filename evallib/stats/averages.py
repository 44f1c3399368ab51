"""A model's figures over all its classes, from the counts of each class against the rest.

The definitions are scikit-learn's. An average leaves out a class whose metric is undefined.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import inf
from operator import add
from typing import Literal, NamedTuple

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE, NO_ROWS
from evallib.stats.counts import Counts
from evallib.stats.rates import Estimate, Rate, Tally, Z, wilson

AVERAGED = ("precision", "recall", "f1", "auc")


@dataclass
class ByClass:
    """Each array has a row for each class, and a column for each cohort."""

    counts: Sequence[Counts]

    def weights(self, *cells: str) -> Array:
        return np.array([sum(getattr(x.cells, y).weight for y in cells) for x in self.counts])

    def summed(self, cell: str) -> Tally:
        return reduce(add, (getattr(x.cells, cell) for x in self.counts))

    @cached_property
    def observed(self) -> Array:
        return self.weights("tp", "fn")

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        ranked = self.counts[0].ranking is not None
        metrics = [CATALOGUE[name] for name in AVERAGED if ranked or name != "auc"]
        return {x.name: Estimate(*np.stack(list(map(x.formula, self.counts)), 1)) for x in metrics}


class Average(NamedTuple):
    question: str
    formula: Callable[[ByClass], Estimate | Array]
    interval: bool = True
    undefined_when: str = NO_ROWS
    needs: Literal["score", "probability", None] = None
    highest: float = 1


def _accuracy(by: ByClass) -> Estimate:
    return Rate.of(by.summed("tp"), by.summed("fn")).estimate


def _baseline_accuracy(by: ByClass) -> Estimate:
    whole = by.summed("positives")
    return wilson(ratio(by.observed.max(axis=0), whole.weight), whole.effective_size)


def _mean(values: Array, weights: Array | int = 1) -> Array:
    counted = ~np.isnan(values) * weights
    return ratio(np.nansum(values * counted, axis=0), counted.sum(axis=0))


def _of_separate_rows(metric: str, by: ByClass) -> Estimate:
    """No row counts for two classes, so their variances add.

    As in Price and Bonett (2004), two hits and two misses are first shared out among the classes.
    """
    rates = [CATALOGUE[metric].rate(x.cells) for x in by.counts]
    value, size = np.array([x.value for x in rates]), np.array([x.size for x in rates])
    mean, classes = _mean(value), (~np.isnan(value)).sum(axis=0)
    added = ratio(2, classes)
    p = (value * size + added) / (size + 2 * added)
    half = Z * ratio(np.sqrt(np.nansum(p * (1 - p) / (size + 2 * added), axis=0)), classes)
    return Estimate(mean, np.clip(_mean(p) - half, 0, mean), np.clip(_mean(p) + half, mean, 1))


def _of_shared_rows(metric: str, by: ByClass) -> Estimate:
    """However the classes go together, their mean varies no more than they do on average."""
    found = by.estimates[metric]
    return Estimate(*(_mean(x, ~np.isnan(found.value)) for x in found))


def _weighted(metric: str, by: ByClass) -> Array:
    return _mean(by.estimates[metric].value, by.observed)


def _unlike(one: Array, other: Array) -> Array:
    """The weight of the pairs of rows that two classings put in different classes."""
    return np.sum(one * (other.sum(axis=0) - other), axis=0)


def _agreement(by: ByClass, scale: Callable[[Array, Array], Array]) -> Array:
    """How far the errors fall short of those of chance, on some scale."""
    observed, called = by.observed, by.weights("tp", "fp")
    errors = by.summed("fn").weight * observed.sum(axis=0)
    return np.clip(ratio(_unlike(observed, called) - errors, scale(observed, called)), -1, 1)


def _spreads(observed: Array, called: Array) -> Array:
    return np.sqrt(_unlike(observed, observed)) * np.sqrt(_unlike(called, called))


def _brier(by: ByClass) -> Array:
    return np.sum([CATALOGUE["brier"].formula(x) for x in by.counts], axis=0)


def _log_loss(by: ByClass) -> Array:
    return ratio(sum(x.surprise for x in by.counts if x.surprise is not None), by.observed.sum(0))


_ONE_CLASS = "the cohort has only one class"
# fmt: off
AVERAGES = {
    "accuracy": Average("What share did the model get right?", _accuracy),
    "baseline_accuracy": Average("How accurate is always answering the cohort's commonest class?",
                                 _baseline_accuracy),
    "kappa": Average("How much of the way from chance to perfect agreement does it get?",
                     partial(_agreement, scale=_unlike), False,
                     "every label and every prediction is the same class"),
    "mcc": Average("How strongly do predictions and labels go together?",
                   partial(_agreement, scale=_spreads), False,
                   "the labels or the predictions are all alike"),
    "balanced_accuracy": Average("How accurate would it be if the classes were equally common?",
                                 partial(_of_separate_rows, "recall")),
    "precision_macro": Average("The mean precision of the classes that it predicts.",
                               partial(_of_separate_rows, "precision")),
    "recall_macro": Average("The mean recall of the classes that the cohort has.",
                            partial(_of_separate_rows, "recall")),
    "f1_macro": Average("The mean F1 of the classes that are there or are predicted.",
                        partial(_of_shared_rows, "f1")),
    "precision_weighted": Average("The classes' precision, weighted by their true sizes.",
                                  partial(_weighted, "precision"), False,
                                  "it predicts no class that the cohort has"),
    "recall_weighted": Average("The classes' recall, so weighted, which is accuracy.", _accuracy),
    "f1_weighted": Average("The classes' F1, so weighted.", partial(_weighted, "f1"), False),
    "auc_macro": Average("The mean AUC of each class against the rest.",
                         partial(_of_shared_rows, "auc"), True, _ONE_CLASS, "score"),
    "auc_weighted": Average("The classes' AUC, weighted by their true sizes.",
                            partial(_weighted, "auc"), False, _ONE_CLASS, "score"),
    "log_loss": Average("How surprised is the model by the true class, on average?",
                        _log_loss, False, needs="probability", highest=inf),
    "brier": Average("The mean squared gap between probability and outcome, summed over classes.",
                     _brier, False, needs="probability", highest=2),
}
# fmt: on

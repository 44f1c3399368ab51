"""The tables that only a label with classes has: a model's averages, and its confusion matrix."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.errors import quoted
from evallib.stats.arrays import Array
from evallib.stats.averages import AVERAGED, AVERAGES, ByClass
from evallib.stats.catalogue import NO_ROWS
from evallib.stats.counted import Confusion
from evallib.stats.rates import Estimate
from evallib.tables.columns import COHORT, COUNT, FLAG, TEXT, WHOLE_MODEL, Column, N, choose
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import NO_LABELS, Evidence

_LEFT_OUT = {
    "precision": "it is never predicted",
    "recall": "the cohort lacks it",
    "f1": "the cohort lacks it, and it is never predicted",
    "auc": "the cohort lacks it, or has no other",
}


def provisional(run: Evidence, model: str) -> Array:
    return np.any([run.provisional(name) for name in run.config.classifiers_of(model)], axis=0)


def _averages(run: Evidence, model: str) -> Values:
    names = run.config.classifiers_of(model)
    by, own = ByClass([run.counted.counts[x] for x in names]), run.config.classifiers[names[0]]
    able = {name: x for name, x in AVERAGES.items() if not x.needs or getattr(own, x.needs)}
    values = {name: average.formula(by) for name, average in able.items()}
    cells = by.counts[0].cells
    return (
        dict.fromkeys(AVERAGES)
        | values
        | {
            "model": model,
            "cohort": np.arange(len(cells)),
            "cohort_order": np.arange(len(cells)),
            "n": cells.n if run.labelled else cells.n_scored,
            "n_classes": (by.observed > 0).sum(axis=0),
            "provisional": provisional(run, model),
            "undefined": _undefined(run, by, values),
        }
    )


def _undefined(run: Evidence, by: ByClass, values: dict[str, Any]) -> pa.Array:
    """Few cohorts differ in what they lack, so each pattern is put into words once."""
    nulls = [np.isnan(x.value if isinstance(x, Estimate) else x) for x in values.values()]
    lacking = {
        name: np.isnan(by.estimates[name].value) for name in AVERAGED if name in by.estimates
    }
    packed = np.packbits(np.vstack([*nulls, *lacking.values()]), axis=0).T.copy()
    _, examples, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)

    @cache
    def leaves_out(metric: str, marks: bytes) -> str:
        left = compress(run.config.classes, marks)
        return f"{metric} leaves out {quoted(left)}: {_LEFT_OUT[metric]}" if any(marks) else ""

    def told(at: int) -> str:
        if not by.observed[:, at].any():
            return f"{', '.join(values)}: {NO_ROWS if run.labelled else NO_LABELS}"
        null = [name for name, marks in zip(values, nulls, strict=True) if marks[at]]
        said = [f"{name}: {AVERAGES[name].undefined_when}" for name in null]
        said += [leaves_out(metric, marks[:, at].tobytes()) for metric, marks in lacking.items()]
        return "; ".join(filter(None, said))

    texts = [told(at) for at in examples]
    return choose(np.where(np.array(list(map(bool, texts)))[codes], codes, -1), texts)


def _confusion(cells: Confusion, _: float | None, classes: Sequence[str]) -> Iterator[Values]:
    yield {
        "label_class": choose(cells.label, classes),
        "predicted_class": choose(cells.decision, classes),
        "n": cells.tally.weight,
    }


COHORT_AVERAGES = Table(
    "cohort_averages",
    "A model's figures over all its classes, in each cohort.",
    "model, cohort",
    [
        WHOLE_MODEL,
        COHORT,
        Column("cohort_order", "As in cohort_metrics.", COUNT),
        N,
        Column("n_classes", "The classes that the cohort has.", COUNT),
        *(Column(name, x.question, interval=x.interval) for name, x in AVERAGES.items()),
        Column("provisional", "Whether any class's row of cohort_metrics is.", FLAG),
        Column(
            "undefined", "Which figures are NULL, and which classes an average leaves out.", TEXT
        ),
    ],
    lambda run: (_averages(run, model) for model in run.config.models),
    applies=lambda run: run.config.classes,
    requires="`label.classes`",
    with_classes=True,
)
COHORT_CONFUSION = Table(
    "cohort_confusion",
    "Each cohort's confusion matrix. A cell without rows has no row.",
    "model, cohort, true class, predicted class",
    [
        WHOLE_MODEL,
        COHORT,
        Column("label_class", "The true class.", TEXT),
        Column("predicted_class", "The class that the model gave.", TEXT),
        Column("n", "The rows, or their weight."),
    ],
    _confusion,
    needs=[Need.DETAILS],
    detail=Confusion,
    applies=COHORT_AVERAGES.applies,
    requires=COHORT_AVERAGES.requires,
    with_classes=True,
)

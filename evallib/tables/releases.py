"""`shareable_metrics`, which is all that a release holds, and `releases`, which logs it.

Both are built from the `Evidence` that `privacy` makes, in which every count is noisy.
"""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE, COMPARABLE, Proportion
from evallib.stats.counts import CONFUSION, Cells
from evallib.stats.figures import FIGURES
from evallib.stats.noisy import NoisyRate, noisy_gap
from evallib.tables import budget, columns, comparisons, verdicts
from evallib.tables.columns import COHORT, COUNT, DATE, FLAG, MODEL, MOMENT, TEXT, Column, choose
from evallib.tables.declaration import Table, Values
from evallib.tables.evidence import Evidence, Release
from evallib.tables.references import REST, References
from evallib.tables.verdicts import Judged

_RATES = [
    x
    for x in CATALOGUE
    if isinstance(CATALOGUE[x].formula, Proportion) and x != "selection_rate_scored"
]
JUDGED = [metric for metric in COMPARABLE if metric in _RATES]
OF_A_VERDICT = {
    "verdict": (TEXT, "The verdict on {}, allowing for the noise."),
    "reason": (TEXT, "Why that is inconclusive or undefined."),
    "reference_value": (columns.NUMBER, "The reference's {}."),
    "excess": (columns.NUMBER, "Errors (or flags) beyond the reference's rate."),
}
"""Each is a column `<metric>_<name>`, and has the meaning of `cohort_comparisons.<name>`."""
_OF_THE_RELEASE = [
    Column("window_start", "The first day released. NULL without input.date_column.", DATE),
    Column("window_end", "The last day released.", DATE),
    Column("noise_sd", "The standard deviation of the noise in each cell."),
    Column("epsilon", "This release's epsilon, for one person's label."),
    Column("delta", "The delta that goes with it."),
    Column("epsilon_spent", "The epsilon of this and all earlier releases that overlap it."),
]


def _rate(release: Release, metric: str, cells: Cells, cohorts: Array | int = 1) -> NoisyRate:
    """`cohorts` is the number of noisy cohorts that each record of `cells` adds up."""
    formula = CATALOGUE[metric].judged.formula
    assert isinstance(formula, Proportion)
    sides = formula.hits, formula.misses
    hits, misses = (cells.total(*side).weight for side in sides)
    variance = cohorts * release.log[-1]["noise_sd"] ** 2
    return NoisyRate(hits, misses, *(variance * len(set(x) & set(release.counted)) for x in sides))


def _against(run: Evidence, metric: str, share: float, references: References) -> Judged:
    release = run.release
    assert release
    own, cohorts = release.cells[references.model], run.counted.cohorts
    provisional = release.provisional[references.model]
    references = references.without(
        provisional & FIGURES[metric].by_labels & ~references.overlapping
    )
    summed = references.count_in(np.ones(len(own), dtype=bool))
    # A rest that is the parent less the cohort has the cohort's own noise, the other way.
    outside = references.outside & (references.sibling == REST)
    gap = noisy_gap(
        _rate(release, metric, own, 1 + outside),
        _rate(release, metric, references.cells(own), np.where(outside, 3, summed)),
    )
    unsettled = provisional | (references.count_in(provisional) > 0)
    return verdicts.judge(run, metric, gap, unsettled, share, list(cohorts.positions.values())[1:])


def _verdicts(run: Evidence, model: str) -> Iterator[tuple[str, object]]:
    release = run.release
    assert release
    references = References.choose(run.config, run.counted, model)
    names = references.names
    yield (
        "reference",
        choose(np.where(references.sibling == REST, -1, names.codes.astype(int)), names.values),
    )
    metrics = [x for x in run.compared(model) if x in JUDGED and run.config.levels[1:]]
    for metric, share in budget.metric_shares(run.config.fairness.flag_is, metrics).items():
        against = partial(_against, run, metric, share / len(run.config.classifiers))
        judged = comparisons.beside_outliers(against, references)
        found = judged.columns("the reference", [(references.is_own, comparisons.IS_THE_REFERENCE)])
        found = {**found, "reference_value": judged.gap.reference}
        for name in OF_A_VERDICT:  # overall has no reference
            yield f"{metric}_{name}", comparisons.only_where(np.arange(len(names)) > 0, found[name])


def _shareable(run: Evidence, model: str) -> Values:
    release = run.release
    assert release
    shown, noisy = run.counted.counts[model].cells, release.cells[model]
    values: dict[str, object] = dict.fromkeys(column.name for column in SHAREABLE_METRICS.columns)
    values |= {"model": model, "cohort": (at := np.arange(len(shown))), "cohort_order": at}
    values |= {
        "n": shown.n_scored,
        "provisional": release.provisional[model],
        "settings": _settings(run),
    }
    values |= {column.name: release.log[-1][column.name] for column in _OF_THE_RELEASE}
    values |= {metric: _rate(release, metric, noisy).estimate for metric in run.testable(_RATES)}
    if run.labelled:
        values |= {cell: shown.total(cell).weight for cell in CONFUSION}
        prevalence = CATALOGUE["prevalence"].rate(shown).value
        values |= {"n_positive": shown.positives.weight}
        values |= {"baseline_accuracy": np.maximum(prevalence, 1 - prevalence)}
    return values | dict(_verdicts(run, model))


def _settings(run: Evidence) -> str:
    assert run.release
    config, read = run.config, run.config.read_dimensions
    settings = {
        "models": list(config.models),
        "classes": config.classes,
        "lists": [name for name in read if config.list_in([name])],
        "cohorts": config.cohorts,
        "columns": {name: run.layout.dimensions[name] for name in read},
        "bins": {name: source.bins for name, source in read.items() if source.bins},
        "metrics": [metric for metric in config.fairness.metrics if metric in JUDGED],
        "alpha": config.fairness.alpha,
        "flag_is": config.fairness.flag_is,
        "not_adjusted_for": run.release.not_adjusted_for,
        "report": config.report.model_dump(),
    }
    return json.dumps(settings, ensure_ascii=False)


RELEASES: Table = Table(
    "releases",
    "The log of releases. No rerun removes a row.",
    "release",
    [
        Column("release_id", "The run that made it: the run_id of its shareable_metrics.", TEXT),
        Column("released_at", "When it was made.", MOMENT),
        Column("models", "The models that it holds.", TEXT),
        Column("levels", "The levels that it holds.", TEXT),
        *_OF_THE_RELEASE,
    ],
    lambda run: ({x.name: row[x.name] for x in RELEASES.columns} for row in run.release.log),
    applies=lambda run: run.release,
    requires="a [release](privacy.md)",
    lasting=True,
)
SHAREABLE_METRICS = Table(
    "shareable_metrics",
    "A release: each cohort's noisy cells, and only what follows from them.",
    "released model, cohort",
    [
        MODEL,
        COHORT,
        Column("cohort_order", "Sorts the release's cohorts.", COUNT),
        Column("n", "The sum of the noisy cells.", COUNT),
        Column("n_positive", "The sum of the noisy tp and fn.", COUNT),
        *columns.CONFUSION_COLUMNS,
        *map(Column.of_metric, _RATES),
        Column("baseline_accuracy", CATALOGUE["baseline_accuracy"].question),
        Column("provisional", "Whether labels are too few or too lopsided for a verdict.", FLAG),
        Column("reference", "The sibling that it is compared with. NULL for the rest shown.", TEXT),
        *(
            Column(f"{x}_{name}", meaning.format(x), kind)
            for x in JUDGED
            for name, (kind, meaning) in OF_A_VERDICT.items()
        ),
        *_OF_THE_RELEASE,
        Column("settings", "The levels and words that its report needs, as JSON.", TEXT),
    ],
    lambda run: (_shareable(run, x) for x in run.config.classifiers if len(run.counted.cohorts)),
    applies=RELEASES.applies,
    requires=RELEASES.requires,
    lasting=True,
)

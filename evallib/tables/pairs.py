"""`model_comparisons`: a candidate against its baseline, on the rows that both scored."""

from collections.abc import Iterator

import numpy as np

from evallib.stats.catalogue import CATALOGUE
from evallib.stats.paired import delong_gap, mcnemar_gap
from evallib.tables import verdicts
from evallib.tables.columns import COHORT, MODEL, TEXT, Column, N
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence


def _model_comparisons(run: Evidence) -> Iterator[Values]:
    for (baseline, candidate), paired in run.pairs.items():
        sides = paired.baseline, paired.candidate
        unsettled = np.any([verdicts.provisional(run.config, side) for side in sides], axis=0)
        whose = {"model": candidate, "baseline": baseline, "candidate": candidate, "n": sides[1].n}
        disjoint = [(paired.candidate.n_scored == 0, "the two models scored no row in common")]
        for metric in run.config.paired_metrics(baseline, candidate):
            if CATALOGUE[metric].paired_test == "delong":
                gap, gained, lost = delong_gap(paired), None, None
            else:
                before, after, moved = map(CATALOGUE[metric].judged.rate, (*sides, paired.moved))
                gap, gained, lost = mcnemar_gap(before, after, moved), moved.hits, moved.misses
            found = verdicts.judged(run, metric, gap, unsettled, "the baseline", disjoint)
            figures = {"baseline_value": gap.reference, "gained": gained, "lost": lost}
            yield {**whose, **found, **figures}


MODEL_COMPARISONS = Table(
    "model_comparisons",
    "Each pair of models on the rows that both scored, with a verdict.",
    "pair, cohort, metric",
    [
        MODEL,
        COHORT,
        Column("baseline", "The model that is compared with.", TEXT),
        Column("candidate", "The model that is judged, which is also in model.", TEXT),
        verdicts.METRIC,
        N,
        Column("value", "The candidate's value."),
        verdicts.DENOMINATOR,
        Column("baseline_value", "The baseline's value."),
        verdicts.DIFFERENCE,
        Column(
            "gained", "People whom only the candidate gets right; for selection, only it flags."
        ),
        Column("lost", "People whom only the baseline gets right; for selection, only it flags."),
        *verdicts.VERDICT_COLUMNS,
    ],
    _model_comparisons,
    needs=[Need.PAIRS],
    applies=lambda run: run.config.compare,
    requires="a pair of models under `compare`",
)

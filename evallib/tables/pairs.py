"""`model_comparisons`: a candidate against its baseline, on the rows that both scored."""

from collections.abc import Iterator

import numpy as np

from evallib.stats.catalogue import CATALOGUE
from evallib.stats.paired import delong_gap, mcnemar_gap
from evallib.tables import budget, echoes, verdicts
from evallib.tables.columns import COHORT, MODEL, TEXT, Column, N
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence


def _model_comparisons(run: Evidence) -> Iterator[Values]:
    for (baseline, candidate), paired in run.pairs.items():
        sides = paired.baseline, paired.candidate
        unsettled = np.any([run.untested, *map(run.lacks_labels, sides)], axis=0)
        whose: dict[str, object] = {
            "model": candidate,
            "baseline": run.config.classifiers[baseline].model,
            "candidate": run.config.classifiers[candidate].model,
        }
        whose |= {"n": sides[1].n if run.labelled else sides[1].n_scored}
        disjoint = [(paired.candidate.n_scored == 0, "the two models scored no row in common")]
        metrics = run.testable(run.config.paired_metrics(baseline, candidate))
        judged, switches = [], []
        for metric, share in budget.shares(run, "model_comparisons", metrics).items():
            if CATALOGUE[metric].paired_test == "delong":
                gap, gained, lost = delong_gap(paired), None, None
            else:
                before, after, moved = map(CATALOGUE[metric].judged.rate, (*sides, paired.moved))
                gap, gained, lost = mcnemar_gap(before, after, moved), moved.hits, moved.misses
            judged.append(verdicts.judge(run, metric, gap, unsettled, share))
            switches.append({"gained": gained, "lost": lost})
        causes = echoes.by_other_cohorts(run, candidate, paired.candidate, judged)
        for one, switched, cause in zip(judged, switches, causes, strict=True):
            figures = {"baseline_value": one.gap.reference, "explained_by": cause}
            yield {**whose, **one.columns("the baseline", disjoint), **switched, **figures}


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
        verdicts.ECHO_OF,
    ],
    _model_comparisons,
    needs=[Need.PAIRS],
    applies=lambda run: run.config.compare,
    requires="a pair of models under `compare`",
)

"""`cohort_comparisons`: each cohort against its reference."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array
from evallib.stats.auc import Auc
from evallib.stats.catalogue import CATALOGUE, auc_of, ranking_of
from evallib.stats.gaps import Gap, auc_gap, rate_gap, standardised
from evallib.stats.rates import Estimate
from evallib.tables import verdicts
from evallib.tables.columns import COHORT, MODEL, NUMBER, TEXT, Column, choose
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence
from evallib.tables.references import ABSENT, REST, References

IS_THE_REFERENCE = "this cohort is the reference"
_NUMBERS = ("value", "reference_value", "difference", "ratio", "q_value", "excess")
_RAW = dict.fromkeys(_NUMBERS, NUMBER) | {"verdict": TEXT}


def _comparisons(run: Evidence, model: str) -> Iterator[Values]:
    config, cohorts, counts = run.config, run.counted.cohorts, run.counted.counts[model]
    references = References.choose(config, run.counted, model)
    own, theirs, strata = counts.cells, references.cells(), references.by_stratum()
    unsettled = verdicts.provisional(config, own) | verdicts.provisional(config, theirs, own)
    explanations = [
        (references.is_own, IS_THE_REFERENCE),
        (references.sibling == ABSENT, "the cohort's parent has no rows with the reference value"),
        (theirs.n_scored == 0, "the reference has no rows"),
    ]
    sibling = pa.array(references.sibling, mask=references.sibling < 0)
    whose = {
        "model": model,
        "reference": choose(references.names.codes, references.names.values),
        "reference_cohort_id": run.described["cohort_id"].take(sibling),
    }
    strata_names = [", ".join(config.fairness.strata_of(level)) for level in config.levels]
    strata_codes = cohorts.by_level([at if x else -1 for at, x in enumerate(strata_names)])
    adjusted = strata_codes >= 0

    def judged(metric: str, gap: Gap, *more: tuple[Array, str]) -> Values:
        why = [*explanations, *more]
        found = verdicts.judged(run, metric, gap, unsettled, "the reference", why)
        return {**whose, **found, "reference_value": gap.reference, "ratio": gap.ratio}

    unadjusted = dict.fromkeys(["adjusted_for", *(f"raw_{name}" for name in _RAW)])
    for metric in config.compared_metrics(model):
        if CATALOGUE[metric].test == "delong":
            reference = auc_of(counts.take_or_empty(references.others))
            if model in run.placed:
                rest = Auc.of_rest(own, ranking_of(counts), run.placed[model], cohorts)
                reference = rest.where(references.sibling == REST, reference)
            gap = auc_gap(auc_of(counts), reference, config.sampling)
            yield {**judged(metric, gap), **unadjusted}
            continue
        rate = CATALOGUE[metric].judged.rate
        rates = rate(own), rate(theirs)
        raw = judged(metric, rate_gap(*rates))
        if strata is None:
            yield {**raw, **unadjusted}
            continue
        alike = standardised(rate(strata.own), rate(strata.reference), strata.cohort, len(own))
        gap = rate_gap(alike[0].where(adjusted, rates[0]), alike[1].where(adjusted, rates[1]))
        apart = (rates[0].total > 0) & (rates[1].total > 0)
        yield {
            **judged(metric, gap, (apart, "the reference shares no stratum with the cohort")),
            "adjusted_for": choose(strata_codes, strata_names),
            **{f"raw_{name}": _only_where(adjusted, raw[name]) for name in _RAW},
        }


def _only_where(shown: Array, values: Any) -> Any:
    if isinstance(values, pa.Array):
        return values.take(pa.array(np.arange(len(shown)), mask=~shown))
    blanked = np.where(shown, values, np.nan)
    return Estimate(*blanked) if isinstance(values, Estimate) else blanked


COHORT_COMPARISONS = Table(
    "cohort_comparisons",
    "Each cohort against its reference, metric by metric, with a verdict.",
    "model, cohort, metric",
    [
        MODEL,
        COHORT,
        verdicts.METRIC,
        Column("value", "The metric's value in the cohort."),
        verdicts.DENOMINATOR,
        Column("reference", "What the cohort is compared with: rest, or a sibling's value.", TEXT),
        Column("reference_cohort_id", "That sibling. NULL for the rest of the parent.", TEXT),
        Column("reference_value", "The reference's value; if adjusted, at the cohort's own mix."),
        verdicts.DIFFERENCE,
        verdicts.RATIO,
        *verdicts.VERDICT_COLUMNS,
        Column("adjusted_for", "The strata that value to verdict are adjusted for, if any.", TEXT),
        *(
            Column(f"raw_{x}", f"The unadjusted {x}, in an adjusted row.", kind, x == "difference")
            for x, kind in _RAW.items()
        ),
    ],
    lambda run: (rows for model in run.config.models for rows in _comparisons(run, model)),
    needs=[Need.PARENTS],
    has_overall=False,
)

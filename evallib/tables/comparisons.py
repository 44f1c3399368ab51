"""`cohort_comparisons`: each cohort against its reference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array, ratio
from evallib.stats.auc import Auc
from evallib.stats.catalogue import CATALOGUE, auc_of, ranking_of
from evallib.stats.figures import FIGURES
from evallib.stats.gaps import Gap, auc_gap, rate_gap, standardised
from evallib.stats.rates import Estimate
from evallib.stats.verdicts import BETTER, DIFFERS, INCONCLUSIVE, WORSE
from evallib.tables import budget, echoes, verdicts
from evallib.tables.columns import COHORT, MODEL, NUMBER, TEXT, Column, choose
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence
from evallib.tables.references import ABSENT, REST, References
from evallib.tables.verdicts import Judged

IS_THE_REFERENCE = "this cohort is the reference"
_NUMBERS = ("value", "reference_value", "difference", "ratio", "q_value", "excess")
_RAW = dict.fromkeys(_NUMBERS, NUMBER) | {"verdict": TEXT}


def _comparisons(run: Evidence, model: str) -> Iterator[Values]:
    config, cohorts = run.config, run.counted.cohorts
    everyone = References.choose(config, run.counted, model)
    settled, unsettled = _with_settled_labels(run, everyone)
    shares = budget.shares(run, "cohort_comparisons", run.compared(model))
    sibling = pa.array(everyone.sibling, mask=everyone.sibling < 0)
    whose = {
        "model": model,
        "reference": choose(everyone.names.codes, everyone.names.values),
        "reference_cohort_id": run.described["cohort_id"].take(sibling),
    }
    strata_names = [", ".join(config.fairness.strata_of(level)) for level in config.levels]
    strata_codes = cohorts.by_level([at if x else -1 for at, x in enumerate(strata_names)])
    adjusted = strata_codes >= 0
    explanations = [
        (everyone.is_own, IS_THE_REFERENCE),
        (everyone.sibling == ABSENT, "the cohort's parent has no rows with the reference value"),
        (everyone.cells().n_scored == 0, "the reference has no rows"),
    ]

    def columns(judged: Judged, *more: tuple[Array, str]) -> Values:
        found = judged.columns("the reference", [*explanations, *more])
        return {
            **whose,
            **found,
            "reference_value": judged.gap.reference,
            "ratio": judged.gap.ratio,
        }

    def judge(metric: str, adjusted: Array | None) -> Judged:
        references = settled if FIGURES[metric].by_labels else everyone
        against = partial(_against, run, metric, shares[metric], unsettled, adjusted)
        return beside_outliers(against, references)

    adjusts = [x for x in shares if adjusted.any() and CATALOGUE[x].test == "fisher"]
    main = [judge(metric, adjusted if metric in adjusts else None) for metric in shares]
    for judged, cause in zip(main, echoes.by_weak_spots(run, settled, main), strict=True):
        if judged.metric not in adjusts:
            unadjusted = dict.fromkeys(["adjusted_for", *(f"raw_{name}" for name in _RAW)])
            yield {**columns(judged), **unadjusted, "explained_by": cause}
            continue
        plain = judge(judged.metric, None)
        apart, raw = ~np.isnan(plain.gap.difference.value), columns(plain)
        yield {
            **columns(judged, (apart, "the reference shares no stratum with the cohort")),
            "explained_by": cause,
            "adjusted_for": choose(strata_codes, strata_names),
            **{f"raw_{name}": only_where(adjusted, raw[name]) for name in _RAW},
        }


def _with_settled_labels(run: Evidence, everyone: References) -> tuple[References, Array]:
    """Leave provisional siblings out of a rest that they would make provisional too.

    Also marks the comparisons in which a side is provisional even so.
    """
    own, groups = run.counted.counts[everyone.model].cells, run.counted.cohorts.sibling_groups
    provisional = run.provisional(everyone.model)

    def in_doubt(references: References) -> Array:
        return run.lacks_labels(references.cells(), own) | (references.count_in(run.untested) > 0)

    spoilt = np.bincount(groups, in_doubt(everyone) & ~provisional) > 0
    enough_left = np.bincount(groups, ~provisional) > 1
    settled = everyone.without(provisional & (spoilt & enough_left)[groups] & ~everyone.overlapping)
    return settled, provisional | in_doubt(settled)


def _against(
    run: Evidence,
    metric: str,
    share: float,
    unsettled: Array,
    adjusted: Array | None,
    references: References,
) -> Judged:
    levels = list(run.counted.cohorts.positions.values())[1:]
    ranks = CATALOGUE[metric].test == "delong"
    gap = _auc_gap(run, references) if ranks else _rate_gap(metric, references, adjusted)
    return verdicts.judge(run, metric, gap, unsettled, share, levels)


def _rate_gap(metric: str, references: References, adjusted: Array | None) -> Gap:
    rate, own = CATALOGUE[metric].judged.rate, references.counted.counts[references.model].cells
    rates = rate(own), rate(references.cells())
    if adjusted is None:
        return rate_gap(*rates)
    strata = references.by_stratum
    alike = standardised(rate(strata.own), rate(strata.reference), strata.cohort, len(own))
    return rate_gap(alike[0].where(adjusted, rates[0]), alike[1].where(adjusted, rates[1]))


def _auc_gap(run: Evidence, references: References) -> Gap:
    counts, cohorts = run.counted.counts[references.model], run.counted.cohorts
    own, reference = auc_of(counts), auc_of(counts.take_or_empty(references.others))
    if references.model in run.placed:
        rest = Auc.of_rest(
            counts.cells,
            ranking_of(counts),
            run.placed[references.model],
            cohorts,
            references.overlapping,
        )
        # The passes rank a whole parent, so a part of one can only be had as its members' mean.
        groups, left_out = cohorts.sibling_groups, references.left_out & (counts.cells.n > 0)
        partly = np.bincount(groups, left_out)[groups] > left_out
        rest = own.mean_of_siblings(groups, ~left_out).where(partly, rest)
        reference = rest.where(references.sibling == REST, reference)
    return auc_gap(own, reference, run.config.sampling)


def beside_outliers(against: Callable[[References], Judged], references: References) -> Judged:
    """One bad school lowers the rest that all the others are compared with.

    So a gap the other way stands only if it also holds without the siblings that stand out.
    """
    first = against(references)
    verdict, difference = first.found.verdict, first.gap.difference.value
    groups, size = references.counted.cohorts.sibling_groups, np.abs(difference) * first.found.real
    widest = np.zeros((2, groups.max() + 1))
    np.maximum.at(widest, ((difference > 0) * 1, groups), np.nan_to_num(size))
    # Where neither side is the worse one, the widest gap is taken for the outlier.
    leads = (difference > 0) == (widest[1] > widest[0])[groups]
    outliers = (verdict == WORSE) | ((verdict == DIFFERS) & leads)
    doubted = (verdict == BETTER) | (
        ((verdict == DIFFERS) | first.found.watch) & ~leads & first.sideless
    )
    doubted &= (references.sibling == REST) & (np.bincount(groups, outliers)[groups] > 0)
    if not doubted.any():
        return first
    second = against(references.without(outliers))
    same_side = ratio(second.gap.difference.value, difference) > 0
    echo = doubted & ~np.isnan(second.gap.difference.value) & ~(second.found.real & same_side)
    verdict = np.where(
        echo, np.where(second.found.real, INCONCLUSIVE, second.found.verdict), verdict
    )
    watch = np.where(echo, second.found.watch & same_side, first.found.watch)
    return replace(first, found=replace(first.found, verdict=verdict, watch=watch), mirrors=echo)


def only_where(shown: Array, values: Any) -> Any:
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
        Column("explained_by", "The weak spot that accounts for the gap, if one does.", TEXT),
        Column("adjusted_for", "The strata that value to verdict are adjusted for, if any.", TEXT),
        *(
            Column(f"raw_{x}", f"The unadjusted {x}, in an adjusted row.", kind, x == "difference")
            for x, kind in _RAW.items()
        ),
    ],
    lambda run: (rows for model in run.config.classifiers for rows in _comparisons(run, model)),
    needs=[Need.PARENTS, Need.SPOTS],
    has_overall=False,
)

"""`fairness_summary`: the usual criteria as raw gaps, each beside the verdicts that back it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.figures import CRITERIA
from evallib.stats.keys import MISSING, level_name
from evallib.stats.verdicts import VERDICTS
from evallib.tables.columns import COUNT, LEVEL, MODEL, TEXT, Column
from evallib.tables.comparisons import COHORT_COMPARISONS, IS_THE_REFERENCE
from evallib.tables.declaration import Table, Values
from evallib.tables.evidence import Evidence
from evallib.tables.impact import favourable, impact_of

CRITERIA_METRICS = tuple(
    dict.fromkeys(metric for metrics in CRITERIA.values() for metric in metrics)
)
PRECEDENCE = ("worse", "differs", "undefined", "inconclusive", "better", "ok")
"""Over several metrics, a cohort counts under the first of these verdicts that it has."""


class Spread(NamedTuple):
    """How far apart a level's highest and lowest cohorts are in a criterion."""

    n_unmeasured: int
    difference: float | None = None
    ratio: float | None = None
    worst: int | None = None
    """The position, within the level, of the cohort at the unfavourable end."""
    n_below_four_fifths: int | None = None
    reason: str | None = None


def spread(
    config: Config, criterion: str, of_level: Mapping[str, Array], eligible: Array
) -> Spread:
    """`of_level` has the value of each of CRITERIA_METRICS in each cohort of the level.

    `eligible` marks those that may be the benchmark of impact ratios.
    """
    rates, below = {metric: of_level[metric] for metric in CRITERIA[criterion]}, None
    sides = {metric: config.fairness.rule.better_side(metric) or 1 for metric in rates}
    if criterion == "impact_ratio":
        rate = favourable(config, rates["selection_rate"])
        benchmark = np.fmax.reduce(rate[eligible], initial=np.nan)
        rates, sides = {"selection_rate": np.minimum(rate, benchmark)}, {"selection_rate": 1}
        below = int((rate < 0.8 * benchmark - 1e-15).sum())
    unmeasured = int(np.isnan(list(rates.values())).any(axis=0).sum())
    for metric in (metric for metric, rate in rates.items() if (~np.isnan(rate)).sum() < 2):
        reason = f"fewer than two cohorts have a {metric}"
        return Spread(unmeasured, n_below_four_fifths=below, reason=reason)
    spans = {metric: (np.nanmin(rate), np.nanmax(rate)) for metric, rate in rates.items()}
    widest = max(spans, key=lambda metric: spans[metric][1] - spans[metric][0])
    ratio = min((low / high for low, high in spans.values() if high > 0), default=None)
    worst = int(np.nanargmin(rates[widest] * sides[widest]))
    no_ratio = "the highest rate is 0, so there is no ratio" if ratio is None else None
    return Spread(unmeasured, spans[widest][1] - spans[widest][0], ratio, worst, below, no_ratio)


def _summary(run: Evidence, model: str) -> Iterator[Values]:
    config, cohorts, cells = run.config, run.counted.cohorts, run.counted.counts[model].cells
    rates = {metric: CATALOGUE[metric].judged.rate(cells).value for metric in CRITERIA_METRICS}
    ranks = {metric: _precedence(run, model, metric) for metric in CRITERIA_METRICS}
    unsettled, scored = run.provisional(model), cells.n_scored
    eligible = impact_of(config, cohorts, cells).eligible
    for criterion in run.testable(list(CRITERIA)):
        metrics = CRITERIA[criterion]
        for level in config.levels[1:]:
            members, keys = cohorts.positions[level], cohorts.levels[level]
            row = spread(
                config,
                criterion,
                {x: rate[members] for x, rate in rates.items()},
                eligible[members],
            )._asdict()
            worst = run.described[members[0] :].take(pa.array([row.pop("worst")], pa.int64()))
            row |= {
                f"worst_{name}": worst[name][0].as_py() for name in ("cohort_id", "cohort_name")
            }
            judged = [x[members] for metric in metrics if (x := ranks[metric]) is not None]
            gravest = np.min(judged, axis=0) if len(judged) == len(metrics) else None
            for rank, verdict in enumerate(PRECEDENCE):
                row[f"n_{verdict}"] = None if gravest is None else int((gravest == rank).sum())
            missing = np.any([keys[name].equals(MISSING) for name in level], axis=0)
            row |= {"model": model, "cohort_level": level_name(level), "criterion": criterion}
            row |= {"n_cohorts": len(members), "n_provisional": int(unsettled[members].sum())}
            yield row | {"n_missing": round(scored[members][missing].sum())}


def _precedence(run: Evidence, model: str, metric: str) -> Array | None:
    """Each cohort's verdict as a position in PRECEDENCE, or -1 for overall and for a reference."""
    if (rows := run.tables[COHORT_COMPARISONS.name].of(model, metric)) is None:
        return None
    positions = pc.index_in(rows["verdict"], pa.array(PRECEDENCE)).to_numpy()
    itself = pc.is_in(rows["reason"], pa.array([IS_THE_REFERENCE])).to_numpy()
    return np.append(-1, np.where(itself, -1, positions))


FAIRNESS_SUMMARY = Table(
    "fairness_summary",
    "The raw gap of each fairness criterion per level, beside its verdicts.",
    "model, level, criterion",
    [
        MODEL,
        LEVEL,
        Column("criterion", "The fairness criterion.", TEXT),
        Column("difference", "The highest cohort's rate less the lowest's."),
        Column("ratio", "The lowest cohort's rate over the highest's."),
        Column("worst_cohort_id", "The cohort at the unfavourable end of the gap.", TEXT),
        Column("worst_cohort_name", "That cohort's name.", TEXT),
        Column("n_cohorts", "Cohorts in the level.", COUNT),
        Column("n_unmeasured", "Cohorts that cannot have the criterion's metrics.", COUNT),
        Column("n_provisional", "Cohorts whose labels are too few or too lopsided.", COUNT),
        Column("n_missing", "Scored rows in the level's cohorts with a (missing) value.", COUNT),
        Column("n_below_four_fifths", "Cohorts whose impact ratio is under 0.8.", COUNT),
        *(
            Column(f"n_{x}", f"Cohorts whose gravest verdict is {x}, if compared.", COUNT)
            for x in VERDICTS
        ),
        Column("reason", "Why the difference or the ratio is NULL.", TEXT),
    ],
    lambda run: (
        row for name, x in run.config.classifiers.items() if x.flags for row in _summary(run, name)
    ),
    needs=[COHORT_COMPARISONS],
)

"""`fairness_summary`: the usual criteria as raw gaps, each beside the verdicts that back it."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.root import Config, Level, level_name
from evallib.counting.count import Counted
from evallib.inputs.values import MISSING
from evallib.stats import verdicts
from evallib.stats.arrays import Array
from evallib.stats.catalogue import compared_rate
from evallib.tables.comparisons import IS_THE_REFERENCE
from evallib.tables.judged import rule_of
from evallib.tables.metrics import favourable_rate, provisional, scored_rows

CRITERIA = {
    "demographic_parity": ("selection_rate",),
    "equal_opportunity": ("recall",),
    "equalised_odds": ("recall", "fpr"),
    "predictive_parity": ("precision",),
    "impact_ratio": ("selection_rate",),
}
_COUNTS = ["n_cohorts", "n_unmeasured", "n_provisional", "n_missing", "n_below_four_fifths"]
_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("model", "cohort_level", "criterion")]
    + [(name, pa.float64()) for name in ("difference", "ratio")]
    + [(name, pa.string()) for name in ("worst_cohort_id", "worst_cohort_name")]
    + [(name, pa.int64()) for name in _COUNTS + [f"n_{verdict}" for verdict in verdicts.VERDICTS]]
    + [("reason", pa.string())]
)
# Over several metrics, a cohort counts under the first of these that it has.
GRAVEST_FIRST = ("worse", "differs", "undefined", "inconclusive", "better", "ok")


def summary_table(
    config: Config, counted: Counted, described: pa.Table, comparisons: list[pa.Table]
) -> pa.Table:
    judged = {
        (t["model"][0].as_py(), t["metric"][0].as_py()): _gravity(t) for t in comparisons if len(t)
    }
    rows = []
    for model in (name for name, settings in config.models.items() if settings.flags):
        c = counted.counts[model]
        unsettled, scored = provisional(config, c, c), scored_rows(c)
        for criterion, metrics in CRITERIA.items():
            rates = {metric: compared_rate(metric, c).value for metric in metrics}
            sides = {metric: rule_of(config).better_side(metric) or 1 for metric in metrics}
            if criterion == "impact_ratio":
                rates, sides = {"selection_rate": favourable_rate(config, c)}, {"selection_rate": 1}
            for level in config.levels[1:]:
                members = counted.cohorts.positions[level]
                row = widest_gap({m: rate[members] for m, rate in rates.items()}, sides)
                if (worst := row.pop("worst", None)) is not None:
                    for column in ("cohort_id", "cohort_name"):
                        row[f"worst_{column}"] = described[column][members[worst]].as_py()
                if criterion == "impact_ratio":
                    rate = rates["selection_rate"][members]
                    row["n_below_four_fifths"] = int(
                        (rate < 0.8 * np.fmax.reduce(rate) - 1e-15).sum()
                    )
                if all((model, metric) in judged for metric in metrics):
                    gravest = np.min([judged[model, metric][members] for metric in metrics], axis=0)
                    row |= {
                        f"n_{v}": int((gravest == i).sum()) for i, v in enumerate(GRAVEST_FIRST)
                    }
                rows.append(
                    {"model": model, "cohort_level": level_name(level), "criterion": criterion}
                    | {"n_cohorts": len(members), "n_provisional": int(unsettled[members].sum())}
                    | {"n_missing": round(scored[members][_has_missing(counted, level)].sum())}
                    | row
                )
    return pa.Table.from_pylist(rows, _SCHEMA)


def _gravity(comparison: pa.Table) -> Array:
    """Each cohort's verdict as a position in GRAVEST_FIRST; -1 for overall and a reference."""
    verdict = comparison["verdict"].cast(pa.string())
    positions = pc.index_in(verdict, pa.array(GRAVEST_FIRST)).to_numpy()
    itself = pc.equal(comparison["reason"].cast(pa.string()), IS_THE_REFERENCE)
    return np.append(-1, np.where(itself.fill_null(False).to_numpy(), -1, positions))


def widest_gap(rates: dict[str, Array], sides: dict[str, int]) -> dict[str, Any]:
    """The widest of the metrics' gaps between the highest cohort and the lowest."""
    unmeasured = {"n_unmeasured": int(np.isnan(list(rates.values())).any(axis=0).sum())}
    for metric, rate in rates.items():
        if np.count_nonzero(~np.isnan(rate)) < 2:
            return unmeasured | {"reason": f"fewer than two cohorts have a {metric}"}
    spans = {metric: (np.nanmin(rate), np.nanmax(rate)) for metric, rate in rates.items()}
    widest = max(spans, key=lambda metric: spans[metric][1] - spans[metric][0])
    ratios = [low / high for low, high in spans.values() if high > 0]
    return unmeasured | {
        "difference": spans[widest][1] - spans[widest][0],
        "ratio": min(ratios, default=None),
        "worst": int(np.nanargmin(rates[widest] * sides[widest])),
        "reason": None if ratios else "the highest rate is 0, so there is no ratio",
    }


def _has_missing(counted: Counted, level: Level) -> Array:
    return np.any([counted.cohorts.holding(level, name, MISSING) for name in level], axis=0)

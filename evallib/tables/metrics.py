"""`cohort_metrics` and `cohort_profiles`."""

from typing import Any

import numpy as np
import pyarrow as pa

from evallib.config.data import Label
from evallib.config.models import Model
from evallib.config.root import Config
from evallib.counting.cohorts import Cohorts
from evallib.counting.summaries import QUANTILES
from evallib.stats import auc, coverage
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE, Metric, compared_rate
from evallib.stats.counts import CELLS, CLASSES, Counts
from evallib.stats.rates import Estimate
from evallib.stats.thresholds import net_benefit
from evallib.tables.layout import bare_table, choose, unknown, whole

CONFUSION = ("tp", "fp", "fn", "tn")
_LACKING = {"flags": "the model has no threshold", "score": "the model gives no score"}
_RANKING_SUMS = ["pairs_won", "pairs_in_doubt"] + [
    f"{kind}_placed{power}" for kind in CLASSES for power in ("", "_squared")
]
PROFILE_SUMS = [cell + kind for kind in ("", "_rows", "_squared") for cell in CELLS] + _RANKING_SUMS


def metrics_table(
    config: Config, name: str, threshold: float | None, cohorts: Cohorts, c: Counts
) -> pa.Table:
    model, length = config.models[name], len(c)
    metrics = {m.name: _only_if(_can_have(model, m), m.estimate(c)) for m in CATALOGUE.values()}
    flagged, unflagged = coverage.coverage_by_flag(c)
    least, most = coverage.recall_range(c)
    with_flags = {
        "impact_ratio": impact_ratio(config, cohorts, c),
        "label_coverage_flagged": flagged.value,
        "label_coverage_unflagged": unflagged.value,
        "recall_min": least,
        "recall_max": most,
    }
    return bare_table(
        length,
        {
            "model": name,
            "cohort": np.arange(length),
            "cohort_order": np.arange(length),
            "threshold": _threshold(model, threshold, length),
            "n": whole(c.n),
            "n_excluded": whole(c["excluded"] + scored_rows(c) - c.n),
            "n_positive": whole(c.total(CLASSES["positives"], "_rows")),
            "n_scored": whole(scored_rows(c)),
            **{cell: _only_if(model.flags, c[cell]) for cell in CONFUSION},
            **metrics,
            "auc_error_bound": _only_if(model.score, auc.error_bound(c)),
            "average_precision_error_bound": _only_if(model.score, auc.precision_error_bound(c)),
            "label_coverage": coverage.coverage(c).value,
            **{column: _only_if(model.flags, values) for column, values in with_flags.items()},
            "provisional": provisional(config, c, c),
            **_benefit(model, c),
            "undefined": _undefined(model, metrics, c),
        },
    )


def profiles_table(config: Config, name: str, threshold: float | None, c: Counts) -> pa.Table:
    sums = {
        cell + kind: c.total([cell], kind) for kind in ("", "_rows", "_squared") for cell in CELLS
    }
    model = config.models[name]
    return bare_table(
        len(c),
        {
            "model": name,
            "cohort": np.arange(len(c)),
            "threshold": _threshold(model, threshold, len(c)),
        }
        | {quantile: c.sums.get(quantile, unknown(len(c))) for quantile in QUANTILES}
        | {"has_flags": np.full(len(c), model.flags)}
        | sums
        | {column: _only_if(model.score, c[column]) for column in _RANKING_SUMS},
    )


def scored_rows(c: Counts) -> Array:
    return c.total(list(CELLS), "_rows")


def provisional(config: Config, c: Counts, all_cohorts: Counts) -> Array:
    label = config.label or Label(column="none")
    overall = all_cohorts.take(np.zeros(1, dtype=int))
    return coverage.is_provisional(c, overall, label.min_coverage, label.max_coverage_gap)


def favourable_rate(config: Config, c: Counts) -> Array:
    """How often a cohort gets the outcome that people want: a flag, unless that is a burden."""
    flagged = compared_rate("selection_rate", c).value
    return 1 - flagged if config.fairness.flag_is == "burden" else flagged


def impact_ratio(config: Config, cohorts: Cohorts, c: Counts) -> Array:
    rate = favourable_rate(config, c)
    highest = [np.full(len(at), np.fmax.reduce(rate[at])) for at in cohorts.positions.values()]
    return ratio(rate, np.concatenate(highest))


def _threshold(model: Model, threshold: float | None, length: int) -> Array:
    return np.full(length, threshold if model.score and threshold is not None else np.nan)


def _can_have(model: Model, metric: Metric) -> bool:
    return metric.needs is None or bool(getattr(model, metric.needs))


def _only_if(condition: object, values: Any) -> Any:
    if condition:
        return values
    is_estimate = isinstance(values, Estimate)
    return Estimate(*[unknown(len(values.value))] * 3) if is_estimate else unknown(len(values))


def _benefit(model: Model, c: Counts) -> dict[str, Any]:
    own, everyone = (
        net_benefit(c, model.costs) if model.costs and model.flags else [unknown(len(c))] * 2
    )
    beats = pa.array(own > np.maximum(everyone, 0) + 1e-12, mask=np.isnan(own))
    return {"net_benefit": own, "net_benefit_flag_all": everyone, "beats_default": beats}


def _undefined(model: Model, values: dict[str, Any], c: Counts) -> pa.Array:
    """Few cohorts differ in what they lack, so each pattern is put into words once."""
    listed = [m for m in CATALOGUE.values() if m.needs != "probability" or model.probability]
    patterns = (c.n == 0).astype(np.int64) << len(listed)
    for bit, metric in enumerate(listed):
        value = values[metric.name]
        patterns |= (
            np.isnan(value.value if isinstance(value, Estimate) else value).astype(np.int64) << bit
        )
    distinct, codes = np.unique(patterns, return_inverse=True)
    texts = []
    for pattern in distinct:
        by_reason: dict[str, list[str]] = {}
        for metric in (m for bit, m in enumerate(listed) if pattern >> bit & 1):
            reason = (
                CATALOGUE["accuracy"].undefined_when
                if pattern >> len(listed)
                else metric.undefined_when
            )
            reason = reason if _can_have(model, metric) else _LACKING[str(metric.needs)]
            by_reason.setdefault(reason, []).append(metric.name)
        texts.append("; ".join(f"{', '.join(names)}: {why}" for why, names in by_reason.items()))
    return choose(np.where(patterns == 0, -1, codes), texts)

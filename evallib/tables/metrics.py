"""`cohort_metrics`: every metric in every cohort."""

from typing import Any

import numpy as np
import pyarrow as pa

from evallib.config import Classifier
from evallib.stats import auc, coverage
from evallib.stats.arrays import Array
from evallib.stats.catalogue import (
    CATALOGUE,
    NO_NEGATIVES,
    NO_POSITIVES,
    NO_ROWS,
    ONE_CLASS,
    auc_of,
    ranking_of,
)
from evallib.stats.counts import CONFUSION, Cells, Counts
from evallib.stats.rates import Estimate
from evallib.stats.thresholds import net_benefit
from evallib.tables import columns
from evallib.tables.columns import COHORT, COUNT, FLAG, MODEL, TEXT, Column, choose
from evallib.tables.declaration import Table, Values
from evallib.tables.evidence import NO_LABELS, Evidence
from evallib.tables.impact import STATUSES, impact_of

_UNKNOWN_WITHOUT_LABELS = ("n_positive", *CONFUSION, "recall_min", "recall_max")
_OF_A_CLASS = {
    NO_POSITIVES: "the cohort lacks this class",
    NO_NEGATIVES: "the cohort has no other class",
    ONE_CLASS: "the cohort lacks this class, or has no other",
}
_LACKING = {"flags": "the model has no threshold", "score": "the model gives no score"}


def _metrics(run: Evidence, name: str) -> Values:
    model, counts = run.config.classifiers[name], run.counted.counts[name]
    c, position = counts.cells, np.arange(len(counts))
    able = {name: entry for name, entry in CATALOGUE.items() if model.can_have(name)}
    metrics = dict.fromkeys(CATALOGUE) | {name: x.formula(counts) for name, x in able.items()}
    ap_bound = auc.precision_bound(c, ranking_of(counts)) if model.score else None
    (flagged, unflagged), (least, most) = coverage.coverage_by_flag(c), coverage.recall_range(c)
    impact = impact_of(run.config, run.counted.cohorts, c)
    of_flags = {cell: c.total(cell).weight for cell in CONFUSION} | {
        "impact_ratio": impact.ratio,
        "impact_status": choose(impact.status, STATUSES),
        "label_coverage_flagged": flagged.value,
        "label_coverage_unflagged": unflagged.value,
        "recall_min": np.where(run.untested, np.nan, least),
        "recall_max": np.where(run.untested, np.nan, most),
    }
    if not run.labelled:
        metrics["selection_rate"] = metrics["selection_rate_scored"]
    values = {
        "model": name,
        "cohort": position,
        "cohort_order": position,
        "threshold": run.threshold(name),
        "n": (n := c.n if run.labelled else c.n_scored),
        "n_excluded": counts.excluded + c.n_scored - n,
        "n_positive": c.positives.rows,
        "n_scored": c.n_scored,
        "confused_with": _confused_with(run, counts),
        **metrics,
        **(of_flags if model.flags else dict.fromkeys(of_flags)),
        "auc_error_bound": auc_of(counts).bound if model.score else None,
        "average_precision_error_bound": ap_bound,
        "label_coverage": coverage.coverage(c).value,
        "provisional": run.provisional(name),
        **_benefit(model, c),
        "undefined": _undefined(run, model, metrics, n),
    }
    return values if run.labelled else values | dict.fromkeys(_UNKNOWN_WITHOUT_LABELS)


def _confused_with(run: Evidence, counts: Counts) -> pa.Array | None:
    if counts.confused_with is None or not run.config.classes:
        return None
    at = np.where(counts.cells.fn.weight > 0, np.nan_to_num(counts.confused_with, nan=-1), -1)
    return choose(at, run.config.classes)


def _benefit(model: Classifier, c: Cells) -> dict[str, Any]:
    own = everyone = beats = None
    if model.costs:
        own, everyone = net_benefit(c, model.costs.fp / model.costs.fn)
        beats = pa.array(own > np.maximum(everyone, 0) + 1e-12, mask=np.isnan(own))
    return {"net_benefit": own, "net_benefit_flag_all": everyone, "beats_default": beats}


def _undefined(run: Evidence, model: Classifier, values: dict[str, Any], n: Array) -> pa.Array:
    """Few cohorts differ in what they lack, so each pattern of NULLs is put into words once."""
    listed = [m for m in CATALOGUE.values() if m.needs != "probability" or model.probability]
    patterns = (n == 0).astype(np.int64) << len(listed)
    for bit, value in enumerate(values[metric.name] for metric in listed):
        value = value.value if isinstance(value, Estimate) else value
        patterns |= (1 if value is None else np.isnan(value).astype(np.int64)) << bit
    distinct, codes = np.unique(patterns, return_inverse=True)
    texts = []
    for pattern in distinct:
        by_reason: dict[str, list[str]] = {}
        for metric in (m for bit, m in enumerate(listed) if pattern >> bit & 1):
            reason = NO_ROWS if pattern >> len(listed) else metric.undefined_when
            reason = _OF_A_CLASS.get(reason, reason) if model.label_class else reason
            reason = reason if run.testable([metric.name]) else NO_LABELS
            reason = reason if model.can_have(metric.name) else _LACKING[str(metric.needs)]
            by_reason.setdefault(reason, []).append(metric.name)
        texts.append("; ".join(f"{', '.join(names)}: {why}" for why, names in by_reason.items()))
    return choose(np.where(patterns == 0, -1, codes), texts)


COHORT_METRICS = Table(
    "cohort_metrics",
    "Every metric with its interval, for each model and cohort.",
    "model, cohort",
    [
        MODEL,
        COHORT,
        Column("cohort_order", "Sorts levels as configured, and bands in their order.", COUNT),
        columns.THRESHOLD,
        columns.N,
        Column("n_excluded", "Rows of the cohort that were not evaluated, for any reason.", COUNT),
        columns.N_POSITIVE,
        Column("n_scored", "Rows with a score, labelled or not.", COUNT),
        *columns.CONFUSION_COLUMNS,
        columns.CONFUSED_WITH,
        *map(Column.of_metric, CATALOGUE),
        Column("auc_error_bound", "The most that binning can have moved the AUC."),
        Column("average_precision_error_bound", "The same bound for average_precision."),
        Column("label_coverage", "The share of scored rows that have a label."),
        Column("impact_ratio", "The rate of the favourable outcome over the benchmark's."),
        Column(
            "impact_status",
            "benchmark or included; or small or unknown, which cannot be the benchmark.",
            TEXT,
        ),
        Column("label_coverage_flagged", "The share of flagged rows that have a label."),
        Column("label_coverage_unflagged", "The share of unflagged rows that have a label."),
        Column("recall_min", "The least that recall can be once every label has arrived."),
        Column("recall_max", "The most that recall can be once every label has arrived."),
        Column(
            "provisional", "Whether labels are too few, lopsided or doubtful for a verdict.", FLAG
        ),
        Column("net_benefit", "With costs: true positives less weighted false alarms, per row."),
        Column("net_benefit_flag_all", "The net benefit of flagging everyone. No one gives 0."),
        Column("beats_default", "Whether the model beats flagging everyone and no one.", FLAG),
        Column("undefined", "Which metrics are NULL, and why.", TEXT),
    ],
    lambda run: (_metrics(run, model) for model in run.config.classifiers),
)

"""The short summary that a run prints."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.evaluation import Evaluation
from evallib.inputs.ledger import REASONS
from evallib.stats.verdicts import VERDICTS

Row = dict[str, Any]
_LISTED = 5
_HEADLINES = {
    "recall": "recall",
    "precision": "precision",
    "specificity": "specificity",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "avg precision",
    "accuracy": "accuracy",
}
_HARMS = {
    "recall": "misses",
    "fnr": "misses",
    "npv": "misses",
    "fpr": "false alarms",
    "specificity": "false alarms",
    "precision": "false alarms",
    "accuracy": "errors",
}


def summary(run: Evaluation) -> str:
    ledger, window = run.counted.ledger, f", window {run.window}" if run.window else ""
    reasons = [
        f"{ledger.excluded[r]:,} {r.replace('_', ' ')}" for r in REASONS if ledger.excluded[r]
    ]
    lines = [
        f"{run.config.name}, as of {run.layout.as_of_date}{window}",
        f"{ledger.read:,} rows read, {ledger.evaluated:,} evaluated, "
        f"{ledger.read - ledger.evaluated:,} excluded"
        + (f" ({', '.join(reasons)})" if reasons else "")
        + f"; {len(run.counted.cohorts):,} cohorts",
    ]
    for bare in run.bare("cohort_metrics"):
        lines += ["", *_model(run, bare.slice(0, 1).to_pylist()[0])]
    sections = {
        "cohort_comparisons": "Cohorts against their references",
        "model_comparisons": "Candidates against their baselines",
        "cohort_changes": "Changes since the last earlier run",
    }
    for table, title in sections.items():
        if table in run.table_names and any(map(len, run.bare(table))):
            lines += ["", *_findings(run, title, pa.concat_tables(run.bare(table)))]
    if run.gates:
        lines += ["", "Gates", *(f"  {'FAIL' if g.fails_run else 'ok  '} {g}" for g in run.gates)]
    lines += [line for note in run.notes for line in ("", f"Note: {note}")]
    # Cohort values are the user's text, and must not steer the terminal.
    return "\n".join(
        "".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines
    )


def _model(run: Evaluation, row: Row) -> Iterator[str]:
    model = run.config.models[row["model"]]
    if row["threshold"] is not None:
        chosen = f", chosen on these rows for {{{model.rule}}}" if model.rule else ""
        yield f"Model {row['model']}: flagged when {model.score} >= {row['threshold']:.6g}{chosen}"
    else:
        yield f"Model {row['model']}: " + ("a hard prediction" if model.flags else "no threshold")
    if model.flags:
        yield f"  {'':<18}{'predicted positive':>20}{'predicted negative':>20}"
        yield f"  observed positive {_people(row['tp']):>20}{_people(row['fn']):>20}  <- misses"
        yield f"  observed negative {_people(row['fp']):>20}{_people(row['tn']):>20}"
    for metric, title in _HEADLINES.items():
        if row[metric] is not None:
            value, low, high = (_rate(metric, row[metric + end]) for end in ("", "_lo", "_hi"))
            baseline = _baseline(row) if metric == "accuracy" else ""
            yield f"  {title:<14}{value:>7}  ({low} to {high}){baseline}"
    if row["brier"] is not None:
        yield f"  calibration   Brier {row['brier']:.4f}, ECE {row['ece']:.4f}"
    if row["beats_default"] is False:
        yield "  At these costs the model is no better than flagging everyone or no one."
    if row["provisional"]:
        yield f"  Provisional: {row['label_coverage']:.0%} of scored rows have a label."
        if row["recall_min"] is not None:
            yield f"  Recall could end between {row['recall_min']:.1%} and {row['recall_max']:.1%}."
        if row["selection_rate_scored"] is not None:
            yield f"  The model flags {row['selection_rate_scored']:.1%} of all scored rows."


def _baseline(row: Row) -> str:
    answer = "positive" if row["prevalence"] > 0.5 else "negative"
    return f"; baseline {row['baseline_accuracy']:.1%}, by calling everyone {answer}"


def _findings(run: Evaluation, title: str, table: pa.Table) -> Iterator[str]:
    verdicts = table["verdict"].cast(pa.string())
    tally = {row["values"]: row["counts"] for row in pc.value_counts(verdicts).to_pylist()}
    yield f"{title}: " + ", ".join(f"{tally[v]:,} {v}" for v in VERDICTS if v in tally)
    real = table.filter(pc.is_in(verdicts, pa.array(["worse", "differs"])))
    metric = real["metric"].cast(pa.string())
    order = pa.table(
        {
            "of_misses": pc.is_in(metric, pa.array(["recall", "fnr"])),
            "worse": pc.equal(real["verdict"].cast(pa.string()), "worse"),
            "harm": pc.abs(real["excess"]),
        }
    )
    worst = real.take(
        pc.sort_indices(order, [(n, "descending") for n in order.column_names])[:_LISTED]
    )
    for row in run.layout.dress(worst, run.described).to_pylist():
        yield f"  {row['model']}: {_sentence(row)}"
    if len(real) > _LISTED:
        yield f"  and {len(real) - _LISTED:,} more"


def _sentence(row: Row) -> str:
    metric, name = row["metric"], row["cohort_name"]
    if "baseline" in row:
        other, theirs = row["baseline"], row["baseline_value"]
    elif "previous_date" in row:
        other, theirs = f"the run of {row['previous_date']}", row["previous_value"]
    else:
        other = "the rest" if row["reference_cohort_id"] is None else row["reference"]
        other += f" at the same {row['adjusted_for']}" if row["adjusted_for"] else ""
        theirs = row["reference_value"]
    gap = f"{metric} {_rate(metric, row['value'])} against {_rate(metric, theirs)} for {other}"
    if metric in ("recall", "fnr"):
        missed = row["denominator"] * (1 - row["value"] if metric == "recall" else row["value"])
        return (
            f"{name} misses {_people(missed)} of {_people(row['denominator'])} positives, "
            f"about {row['excess']:,.0f} too many ({gap})"
        )
    harm = f", about {row['excess']:,.0f} excess {_HARMS[metric]}" if metric in _HARMS else ""
    return f"{name} has {gap}{harm}"


def _rate(metric: str, value: float) -> str:
    return f"{value:.3f}" if metric in ("auc", "f1", "average_precision") else f"{value:.1%}"


def _people(weight: float) -> str:
    return f"{weight:,.1f}".removesuffix(".0")

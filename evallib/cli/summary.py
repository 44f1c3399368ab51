"""The short summary that a run prints."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.cli.class_summary import over_classes
from evallib.config.models import of_class
from evallib.pipeline import Run
from evallib.stats.audit import REASONS
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.verdicts import VERDICTS
from evallib.tables import TABLES
from evallib.tables.evidence import Evidence
from evallib.tables.formats import exact, people, rate
from evallib.tables.gates import check_gates
from evallib.tables.layout import TableRows
from evallib.tables.verdicts import FINDINGS, ON_WATCH, gravest_first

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
_SECTIONS = {
    "cohort_comparisons": "Cohorts against their references",
    "model_comparisons": "Candidates against their baselines",
    "cohort_changes": "Changes since the last earlier run",
    "cohort_drift": "Drift from each cohort's longer past",
}
SUMMARISED = [
    TABLES[name] for name in ("cohort_metrics", "cohort_averages", "weak_spots", *_SECTIONS)
]
"""The tables that `summary` reads."""


def summary(run: Run) -> str:
    known, source, audit = run.evidence, run.scanner.source, run.evidence.audit
    window = f", window {known.window}" if known.window else ""
    reasons = [f"{audit.excluded[x]:,} {x.replace('_', ' ')}" for x in REASONS if audit.excluded[x]]
    lines = [
        *(line for alarm in known.alarms() for line in (alarm, "")),
        f"{known.config.name}, as of {known.layout.as_of_date}{window}",
        f"{audit.read:,} rows read, {audit.evaluated:,} evaluated, "
        f"{audit.read - audit.evaluated:,} excluded"
        + (f" ({', '.join(reasons)})" if reasons else "")
        + f"; {len(known.counted.cohorts):,} cohorts",
        f"Engine: {source.engine}, as {source.why_there}.",
        f"Read with {source.reader}. Passes: {'; '.join(source.passes).lower()}.",
    ]
    if not known.labelled:
        lines += [
            "No row has a label, so this is a selection audit: of who is flagged, not of errors."
        ]
    elif known.config.searched and any(model.flags for model in known.config.classifiers.values()):
        lines += ["", *_weak_spots(known)]
    if known.config.classes:
        lines += [x for model in known.config.models for x in ("", *over_classes(known, model))]
    else:
        lines += [x for row in known.overall for x in ("", *_model(known, row))]
    for name, title in _SECTIONS.items():
        if name in known.tables and known.tables[name].count:
            lines += ["", *_findings(known, title, known.tables[name])]
    if known.vanished:
        gone = [
            f"{x['cohort_name']} ({x['rows']:,.0f} rows on {x['last_seen']})"
            for x in known.vanished[:_LISTED].to_pylist()
        ]
        more = (
            f", and {len(known.vanished) - _LISTED:,} more" if len(known.vanished) > _LISTED else ""
        )
        lines += ["", f"Vanished: {'; '.join(gone)}{more}"]
    if gates := check_gates(known):
        lines += ["", "Gates", *(f"  {'FAIL' if x.fails_run else 'ok  '} {x}" for x in gates)]
    lines += [line for note in known.notes() for line in ("", f"Note: {note}")]
    # Cohort values are the user's text, and must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in x) for x in lines)


def _weak_spots(run: Evidence) -> Iterator[str]:
    yield f"Weak spots, in {', '.join(run.config.searched)}"
    spots = run.tables["weak_spots"].arrow().to_pylist()
    for model in dict.fromkeys(x.model for x in run.config.classifiers.values() if x.flags):
        if not (own := [row for row in spots if row["model"] == model]):
            searched = set(run.config.classifiers_of(model)) <= set(run.searched)
            yield f"  {model}: " + ("none found" if searched else "not searched while provisional")
        for row in sorted(own, key=lambda x: -x["excess"]) if run.config.classes else own:
            does, whom = (
                ("misses", _positives(row)) if row["kind"] == "misses" else ("flags", "negatives")
            )
            yield (
                f"  {model}, where {row['description']}: {does} {people(row['errors'])} of "
                f"{people(row['denominator'])} {whom}, about {row['excess']:,.0f} too many "
                f"({rate(row['value'])} against {rate(row['reference_value'])})"
            )


def _positives(row: Row) -> str:
    if not row.get("label_class"):
        return "positives"
    mostly = f", mostly calling them {row['confused_with']}" if row.get("confused_with") else ""
    return f"{row['label_class']} cases{mostly}"


def _model(run: Evidence, row: Row) -> Iterator[str]:
    model = run.config.classifiers[row["model"]]
    if row["threshold"] is not None:
        chosen = f", chosen on these rows for {{{model.rule}}}" if model.rule else ""
        cut = f"{model.score} >= {exact(row['threshold'])}"
        yield f"Model {row['model']}: flagged when {cut}{chosen}"
    else:
        decided = "a hard prediction" + (f", ranked by {model.score}" if model.score else "")
        if model.threshold_column:
            decided = f"flagged when {model.score} >= {model.threshold_column}"
        yield f"Model {row['model']}: {decided if model.flags else 'no threshold'}"
    if not run.labelled:
        if model.flags:
            value, low, high = (rate(row[f"selection_rate{end}"]) for end in ("", "_lo", "_hi"))
            yield f"  flags {value} of {people(row['n'])} rows  ({low} to {high})"
        return
    if model.flags:
        yield f"  {'':<18}{'predicted positive':>20}{'predicted negative':>20}"
        yield f"  observed positive {people(row['tp']):>20}{people(row['fn']):>20}  <- misses"
        yield f"  observed negative {people(row['fp']):>20}{people(row['tn']):>20}"
    for metric, title in _HEADLINES.items():
        if row[metric] is not None:
            value, low, high = (rate(row[metric + end], metric) for end in ("", "_lo", "_hi"))
            baseline = _baseline(row) if metric == "accuracy" else ""
            yield f"  {title:<14}{value:>7}  ({low} to {high}){baseline}"
    if row["brier"] is not None:
        yield f"  calibration   Brier {row['brier']:.4f}, ECE {row['ece']:.4f}"
    if row["beats_default"] is False:
        yield "  At these costs the model is no better than flagging everyone or no one."
    if run.untested[0]:
        yield "  Provisional: only flagged rows seem to have been tested."
    elif row["provisional"]:
        yield f"  Provisional: {row['label_coverage']:.0%} of scored rows have a label."
        if row["recall_min"] is not None:
            yield f"  Recall could end between {row['recall_min']:.1%} and {row['recall_max']:.1%}."
        if row["selection_rate_scored"] is not None:
            yield f"  The model flags {row['selection_rate_scored']:.1%} of all scored rows."


def _baseline(row: Row) -> str:
    answer = "positive" if row["prevalence"] > 0.5 else "negative"
    return f"; baseline {row['baseline_accuracy']:.1%}, by calling everyone {answer}"


def _findings(run: Evidence, title: str, table: TableRows) -> Iterator[str]:
    """The count of each verdict, then each cohort with a finding that nothing else explains."""
    rows = pa.concat_tables(table.compact)
    counts = pc.value_counts(rows["verdict"]).to_pylist()
    tally = {found["values"]: found["counts"] for found in counts}
    watched = (
        f" ({on_watch:,} on watch)"
        if (on_watch := len(rows.filter(pc.field("reason") == ON_WATCH)))
        else ""
    )
    tallies = (
        f"{tally[x]:,} {x}{watched if x == 'inconclusive' else ''}" for x in VERDICTS if x in tally
    )
    yield f"{title}: {', '.join(tallies)}"
    found = rows.filter(pc.field("verdict").isin(FINDINGS))
    own = gravest_first(
        found.filter(pc.field("explained_by").is_null()), run.config.fairness.flag_is
    )
    cohorts = own["cohort"].unique()
    for cohort in cohorts[:_LISTED]:
        of_cohort = own.filter(pc.field("cohort") == cohort)
        first, *others = run.layout.expand(table.schema, of_cohort, run.described).to_pylist()
        models = dict.fromkeys(x["model"] for x in others if x["model"] != first["model"])
        if (
            metrics := run.config.classes
            and "reference" in first
            and run.tables["cohort_metrics"].of(of_cohort["model"][0].as_py())
        ):
            first["confused_with"] = metrics["confused_with"][cohort.as_py()].as_py()
        yield f"  {first['model']}: {_sentence(first)}" + (
            f". Also with {', '.join(models)}" if models else ""
        )
    if len(cohorts) > _LISTED:
        yield f"  and {len(cohorts) - _LISTED:,} more cohorts"
    if echoes := len(found) - len(own):
        what = (
            "the weak spots"
            if "reference" in rows.column_names
            else "a gap in another cohort or metric"
        )
        yield f"  Findings explained by {what}: {echoes:,} of {len(found):,}"


def _sentence(row: Row) -> str:
    metric, name = row["metric"], row["cohort_name"]
    if "since" in row:
        other, theirs = f"{row['baseline_start']} to {row['baseline_end']}", row["baseline_value"]
        name = f"since {row['since']}, {name}"
    elif "baseline_value" in row:
        other, theirs = row["baseline"], row["baseline_value"]
    elif "previous_value" in row:
        other, theirs = f"the run of {row['previous_date']}", row["previous_value"]
    else:
        other = "the rest" if row["reference_cohort_id"] is None else row["reference"]
        other += f" at the same {row['adjusted_for']}" if row["adjusted_for"] else ""
        theirs = row["reference_value"]
    named = of_class(metric, row.get("label_class"))
    gap = f"{named} {rate(row['value'], metric)} against {rate(theirs, metric)} for {other}"
    entry = CATALOGUE[metric]
    if entry.harm == "misses":
        missed = row["denominator"] * (1 - row["value"] if entry.better > 0 else row["value"])
        return (
            f"{name} misses {people(missed)} of {people(row['denominator'])} {_positives(row)}, "
            f"about {row['excess']:,.0f} too many ({gap})"
        )
    harm = entry.harm and f", about {row['excess']:,.0f} excess {entry.harm.replace('_', ' ')}"
    return f"{name} has {gap}{harm or ''}"

"""The lines of a run's summary for one model with several classes."""

from collections.abc import Iterator

from evallib.tables.evidence import Evidence
from evallib.tables.formats import people, rate

_LISTED = 12
_AVERAGES = {
    "recall_macro": ("mean recall", "recall"),
    "f1_macro": ("mean F1", "f1"),
    "auc_macro": ("mean AUC", "auc"),
    "accuracy": ("accuracy", "accuracy"),
}
"""Each one's title, and the metric whose format it takes."""


def over_classes(run: Evidence, model: str) -> Iterator[str]:
    config, given = run.config, run.config.models[model]
    how = (
        f"the class in {given.prediction}" if given.prediction else "the class that scores highest"
    )
    yield f"Model {model}: {how}"
    names = dict(zip(config.classifiers_of(model), config.classes, strict=True))
    rows = [row for row in run.overall if row["model"] in names]
    if rows[_LISTED:]:
        rows.sort(key=lambda x: (x["recall"] is None, x["recall"] or 0, -x["selection_rate"]))
    width = max(len(names[row["model"]]) for row in rows[:_LISTED])
    if run.labelled:
        yield f"  {'':<{width}}{'cases':>10}{'missed':>10}{'recall':>9}{'precision':>11}{'AUC':>7}"
    for row in rows[:_LISTED]:
        name = f"  {names[row['model']]:<{width}}"
        if not run.labelled:
            yield f"{name}  given to {rate(row['selection_rate'])} of {people(row['n'])} rows"
            continue
        mostly = f"  mostly called {row['confused_with']}" if row["confused_with"] else ""
        yield (
            f"{name}{people(row['tp'] + row['fn']):>10}{people(row['fn']):>10}"
            f"{rate(row['recall']):>9}{rate(row['precision']):>11}"
            f"{rate(row['auc'], 'auc'):>7}{mostly}"
        )
    if rows[_LISTED:]:
        yield f"  and {len(rows) - _LISTED:,} more classes" + (
            ", with a higher recall" if run.labelled else ""
        )
    averages = run.tables["cohort_averages"].of(model)
    assert averages is not None
    [row] = averages[:1].to_pylist()
    for name, (title, form) in _AVERAGES.items():
        if row[name] is not None:
            value, low, high = (rate(row[name + end], form) for end in ("", "_lo", "_hi"))
            baseline = f"; baseline {rate(row['baseline_accuracy'])}, by the commonest class"
            yield f"  {title:<14}{value:>7}  ({low} to {high}){baseline if name == form else ''}"
    if row["provisional"] and run.labelled:
        yield f"  Provisional: {rows[0]['label_coverage']:.0%} of scored rows have a label."

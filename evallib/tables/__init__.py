"""From counted sums to the result tables. Each table is declared once, as a `Table`."""

from collections.abc import Iterable, Mapping

from evallib.errors import ConfigError
from evallib.tables import (
    changes,
    classes,
    comparisons,
    details,
    drift,
    fairness,
    metrics,
    pairs,
    profiles,
    releases,
    runs,
    weak_spots,
)
from evallib.tables.columns import LABEL_CLASS
from evallib.tables.declaration import Table

TABLES: dict[str, Table] = {
    table.name: table
    for table in (
        metrics.COHORT_METRICS,
        classes.COHORT_AVERAGES,
        classes.COHORT_CONFUSION,
        details.COHORT_CURVES,
        weak_spots.WEAK_SPOTS,
        comparisons.COHORT_COMPARISONS,
        fairness.FAIRNESS_SUMMARY,
        details.COHORT_THRESHOLDS,
        details.COHORT_CALIBRATION,
        pairs.MODEL_COMPARISONS,
        changes.COHORT_CHANGES,
        drift.COHORT_DRIFT,
        profiles.COHORT_PROFILES,
        releases.RELEASES,
        releases.SHAREABLE_METRICS,
        runs.RUNS,
    )
}
"""Every table, in the order that a run derives and writes them."""


def dimension_columns(
    dimensions: Iterable[str], held: Mapping[str, str], by_class: bool = False
) -> dict[str, str]:
    """The column of each dimension of a run, and of each one that its output has `held`.

    A held dimension keeps its column. A new one gets its own name, or `cohort_<name>` if that is
    taken by a result column or by another dimension.
    """
    columns = {name: held.get(name, name) for name in (*dimensions, *held)}
    beside = [
        table
        for table in TABLES.values()
        if table.meets_dimensions and (by_class or not table.with_classes)
    ]
    reserved = {field.name for table in beside for field in table.schema({}, by_class)}
    if by_class and LABEL_CLASS.name in map(str.casefold, held.values()):
        raise ConfigError(
            f"label.classes: the output has a dimension named {LABEL_CLASS.name}, which a run with "
            "classes needs for its own column. Give the evaluation a new output."
        )
    for name in (name for name in columns if name not in held):
        taken = reserved | {x.casefold() for other, x in columns.items() if other != name}
        while columns[name].casefold() in taken:
            columns[name] = f"cohort_{columns[name]}"
    return columns

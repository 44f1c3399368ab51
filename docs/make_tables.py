"""Prints docs/tables.md from the tables' declarations. Run it with `make docs`."""

from collections.abc import Iterator
from dataclasses import replace

from evallib.tables import TABLES
from evallib.tables.columns import (
    COHORT,
    COHORT_COLUMNS,
    DIMENSION,
    LABEL_CLASS,
    MODEL,
    RUN_COLUMNS,
    Column,
)

READING = """\
All but `shareable_metrics` and `releases` are exact, and need the same access control as the
input: see [privacy](privacy.md). An undefined value is NULL, never 0 or NaN. A column marked ±
is followed by `<name>_lo` and `<name>_hi`, the ends of its 95% interval.
[Metrics](metrics.md) and [verdicts](fairness.md#verdicts) have pages of their own.

## Shared columns

Every table starts with the first three, and a table of cohorts has them all. Join cohorts on
`cohort_id`, not on their names.
"""
DIMENSIONS = """
An empty value is `(missing)`. `runs.dimensions` names each dimension's column. That is the
dimension's own name, or `cohort_<name>` if a result column has that name. Once an output holds a
dimension, its column never changes: a result column that a later release gives the same name is
written as `result_<name>`."""


def listing(columns: list[Column]) -> Iterator[str]:
    yield "| Column | Meaning |\n| --- | --- |"
    for x in columns:
        only = " Only with [classes](classes.md)." if x.with_classes else ""
        yield f"| `{x.name}`{' ±' if x.interval else ''} | {x.meaning}{only} |"


def page() -> Iterator[str]:
    yield "<!-- Written by `make docs` from the declarations in evallib/tables. -->\n"
    yield "# Result tables\n\n| Table | A row per | Needs |\n| --- | --- | --- |"
    for name, table in TABLES.items():
        yield f"| [`{name}`](#{name}) | {table.row_per} | {table.requires or ''} |"
    yield f"\n{READING}"
    yield from listing(
        [*RUN_COLUMNS, MODEL, LABEL_CLASS, *COHORT_COLUMNS, replace(DIMENSION, name="<dimension>")]
    )
    yield DIMENSIONS

    first_listed_in: dict[Column, str] = {}
    for name, table in TABLES.items():
        yield f"\n## `{name}`\n\n{table.summary}"
        own = [column for column in table.columns if column not in (MODEL, COHORT)]
        if new := [column for column in own if column not in first_listed_in]:
            yield ""
            yield from listing(new)
        for other in dict.fromkeys(first_listed_in[x] for x in own if x not in new):
            same = [x for x in own if first_listed_in.get(x) == other]
            whole = set(TABLES[other].columns) <= set(table.columns)
            names = "every column" if whole else ", ".join(f"`{x.name}`" for x in same)
            yield f"\nAs in [`{other}`](#{other}): {names}."
        first_listed_in |= dict.fromkeys(new, name)


if __name__ == "__main__":
    print(*page(), sep="\n")

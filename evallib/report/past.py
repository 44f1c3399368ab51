"""How some cohorts' rates have moved over the earlier runs, or the earlier releases."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.results import Results
from evallib.report.scope import Scope, column_of

MOST_DATES = 24


def past_of(run: Results) -> list[Results]:
    """The oldest first, and the run itself last."""
    return [*reversed(list(islice(run.earlier(), MOST_DATES - 1))), run]


def trends(
    scope: Scope, past: Sequence[Results], followed: dict[str, list[int]]
) -> dict[str, list[Any]]:
    """For each model, a line of dated rates for each cohort that it follows."""
    positions = sorted({at for cohorts in followed.values() for at in cohorts})
    ids = scope.roster["cohort_id"].take(pa.array(positions, pa.int64())).combine_chunks()
    position = dict(zip(ids.to_pylist(), positions, strict=True))
    columns = [column_of(metric) for model in followed for metric in scope.metrics(model)]
    lines: dict[tuple[str, int], list[Any]] = {
        (model, at): [] for model, cohorts in followed.items() for at in cohorts
    }
    for run in past if past[1:] else []:
        rows = run.read(
            "cohort_metrics", ["model", "cohort_id", *columns], pc.field("cohort_id").isin(ids)
        )
        for row in rows.to_pylist() if rows else []:
            if (key := (row["model"], position[row["cohort_id"]])) in lines:
                rates = {metric: row[column_of(metric)] for metric in scope.metrics(row["model"])}
                lines[key].append({"date": str(run.day)} | rates)
    return {
        model: [{"at": x, "points": lines[model, x]} for x in cohorts if lines[model, x][1:]]
        for model, cohorts in followed.items()
    }

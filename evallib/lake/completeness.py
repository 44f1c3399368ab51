"""When a stored run is complete, in Python and in SQL.

A run replaces its date in one table after another: `cohort_metrics` first, and `runs` last. For a
reader, the date is complete if that first table, and each other one that it reads, holds the run
that `runs` names. A table in which the run has no rows need not.
"""

import json
from collections.abc import Iterable
from typing import Any

from evallib.tables import TABLES

FIRST_WRITTEN = "cohort_metrics"


def tables_to_check(run: dict[str, Any], read: Iterable[str]) -> list[str]:
    """The tables that must hold this row of `runs`' `run_id`, for a reader of some tables."""
    rows = json.loads(run["table_rows"])
    return [
        x for x in dict.fromkeys([FIRST_WRITTEN, *read]) if rows.get(x) and not TABLES[x].lasting
    ]


def holds_run_in_sql(table: str, source: str, rows: str, since: str | None) -> str:
    """A condition on `runs AS r`, given the table's relation and its entry in `r.table_rows`.

    With `since`, an expression for a date, it reads no earlier one.
    """
    kept = ["cohort_level = 'overall'"] if table == FIRST_WRITTEN else []
    kept += [f"as_of_date >= {since}"] if since else []
    few = f" WHERE {' AND '.join(kept)}" if kept else ""
    held = f"r.run_id IN (SELECT DISTINCT run_id FROM {source} AS t{few})"
    return f"({held}\n    OR coalesce({rows}, '0') = '0')"

"""The views, each defined once for every dialect and format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

from evallib.lake.base import Lake
from evallib.lake.completeness import FIRST_WRITTEN, holds_run_in_sql
from evallib.lake.dialects import Dialect
from evallib.tables import TABLES
from evallib.tables.columns import ALL
from evallib.tables.impact import STATUSES
from evallib.tables.verdicts import FINDINGS, gravest_first_in_sql

_METRICS, _COMPARISONS = "cohort_metrics", "cohort_comparisons"
_ALL = f"'{ALL}'"
_CANDIDATES = 10
"""The latest complete date is looked for among so many, so that the search reads no others."""


@dataclass(frozen=True)
class _View:
    table: str
    latest: bool = False
    where: str | None = None
    order: Callable[[str], str] | None = None
    """Gives the terms of its ORDER BY, from an expression for `fairness.flag_is`."""
    needs: str = "model"
    """A column that its table must have."""


def _gravest_first(flag_is: str) -> str:
    return f"{gravest_first_in_sql(flag_is)}, t.model, t.metric, t.cohort_id"


def _most_excess_first(flag_is: str) -> str:
    graver = f"CASE WHEN {flag_is} = 'burden' THEN 'false_alarms' ELSE 'misses' END"
    return f"t.model, t.kind <> {graver}, t.rank"


IMPACT_RATIOS = "impact_ratios"
VIEWS = {
    "latest_metrics": _View(_METRICS, True),
    "latest_comparisons": _View(_COMPARISONS, True),
    "findings": _View(_COMPARISONS, True, f"t.verdict IN {FINDINGS}", _gravest_first),
    "latest_weak_spots": _View("weak_spots", True, None, _most_excess_first),
    "latest_drift": _View("cohort_drift", True),
    "drifting": _View("cohort_drift", True, f"t.verdict IN {FINDINGS}", _gravest_first),
    "latest_averages": _View("cohort_averages", True),
    IMPACT_RATIOS: _View(
        _METRICS,
        True,
        "t.cohort_level <> 'overall' AND t.impact_status IS NOT NULL",
        lambda _: "t.model, t.cohort_order",
        "impact_status",
    ),
    "metric_history": _View(_METRICS),
}
COMPLETE_RUNS, LATEST_RUN = "complete_runs", "latest_run"
OF_THE_LATEST = [LATEST_RUN, *(name for name, view in VIEWS.items() if view.latest)]
READ_BY_VIEWS = list(dict.fromkeys([FIRST_WRITTEN, *(view.table for view in VIEWS.values())]))


@dataclass(frozen=True)
class Definition:
    name: str
    columns: list[str]
    query: str

    def statement(self, prefix: str = "") -> str:
        return f"CREATE OR REPLACE VIEW {prefix}{self.name} AS\n{self.query}"


class Views:
    """The views of one output.

    `source` gives the relation that holds a stored table. With `by_name=False`, that need have only
    the columns that every date has. With `day`, it holds that date alone. `more` lists dimensions'
    columns that `runs` does not record yet.
    """

    def __init__(
        self,
        lake: Lake,
        dialect: Dialect,
        source: Callable[..., str],
        prefix: str = "",
        more: Iterable[str] = (),
        day: date | None = None,
    ) -> None:
        self.dialect, self.source, self.prefix = dialect, cache(source), prefix
        self.tables, self.schema = lake.tables(), cache(lake.schema)
        self.dimensions = {*lake.dimensions(day).values(), *more}

    @property
    def names(self) -> list[str]:
        """The views that this output's tables allow, each after those that it needs."""
        return [
            COMPLETE_RUNS,
            LATEST_RUN,
            *(
                name
                for name, v in VIEWS.items()
                if v.table in self.tables and v.needs in self.schema(v.table).names
            ),
        ]

    def define(self, name: str) -> Definition:
        """Define one of `names`, or a table: on its complete dates, unless it outlasts runs."""
        if name in (COMPLETE_RUNS, LATEST_RUN, "runs"):
            return self._of_runs(name)
        view = VIEWS.get(name, _View(name))
        selected, runs = (
            self._selected(view.table),
            self.prefix + (LATEST_RUN if view.latest else COMPLETE_RUNS),
        )
        flag_is = self.dialect.json_member("r.config", "fairness.flag_is")
        selected = _for_an_auditor(selected, flag_is) if name == IMPACT_RATIOS else selected
        # An engine skips a date's files only for a plain filter, and not always for a join.
        conditions = [view.where, view.latest and f"t.as_of_date >= {self._first_candidate()}"]
        lines = [
            f"SELECT {', '.join(selected.values())}",
            f"FROM {self.source(view.table)} AS t",
            not TABLES[view.table].lasting
            and f"JOIN {runs} AS r ON r.as_of_date = t.as_of_date AND r.run_id = t.run_id",
            any(conditions) and f"WHERE {' AND '.join(x for x in conditions if x)}",
            view.order and f"ORDER BY {view.order(flag_is)}",
        ]
        return Definition(name, list(selected), "\n".join(line for line in lines if line))

    def _of_runs(self, name: str) -> Definition:
        columns = self.schema("runs").names
        listed = ", ".join(f"r.{self.dialect.name(column)}" for column in columns)
        query = f"SELECT {listed}\nFROM {self.source('runs')} AS r"
        since = self._first_candidate() if name == LATEST_RUN else None
        conditions = [
            holds_run_in_sql(
                x, self.source(x, by_name=False), self.dialect.json_member("r.table_rows", x), since
            )
            for x in READ_BY_VIEWS
            if x in self.tables and name != "runs"
        ]
        conditions += [f"r.as_of_date >= {since}"] if since else []
        query += "\nWHERE " + "\n  AND ".join(conditions) if conditions else ""
        return Definition(
            name, columns, query + ("\nORDER BY r.as_of_date DESC LIMIT 1" if since else "")
        )

    def _first_candidate(self) -> str:
        runs = self.source("runs", by_name=False)
        newest = f"SELECT as_of_date FROM {runs} AS t ORDER BY 1 DESC LIMIT {_CANDIDATES}"
        return f"(SELECT min(as_of_date) FROM ({newest}) AS newest)"

    def _selected(self, table: str) -> dict[str, str]:
        """Each column's expression, with every date's dimensions after the cohort's ids."""
        stored, quote = self.schema(table).names, self.dialect.name
        fields = self.schema(_METRICS if _METRICS in self.tables else table)
        dimensions = [name for name in fields.names if name in self.dimensions]
        selected = {}
        for column in (column for column in stored if column not in dimensions):
            selected[column] = f"t.{quote(column)}"
            for dimension in dimensions if column == "parent_cohort_id" else ():
                held = f"coalesce(t.{quote(dimension)}, {_ALL})" if dimension in stored else _ALL
                selected[dimension] = f"{held} AS {quote(dimension)}"
        return selected | {c: f"t.{quote(c)}" for c in stored if c not in selected}


def _for_an_auditor(metrics: dict[str, str], flag_is: str) -> dict[str, str]:
    """The columns of `impact_ratios`, given those of `cohort_metrics`."""
    names = list(metrics)
    whose = [x for x in names[: names.index("cohort_order")] if not x.endswith("_id")]
    whose += [x for x in names if x == "label_class" and x not in whose]
    flagged = "t.selection_rate_scored"
    rate = f"CASE WHEN {flag_is} = 'burden' THEN 1 - {flagged} ELSE {flagged} END"
    level = ", ".join(f"t.{x}" for x in ("model", "label_class", "cohort_level") if x in names)
    unknown = "CASE WHEN t.impact_status = 'unknown' THEN t.n_scored ELSE 0 END"
    figures = {
        "n": "t.n_scored",
        "n_selected": f"CAST(round(t.n_scored * {rate}) AS BIGINT)",
        "selection_rate": rate,
        "impact_ratio": f"CASE WHEN t.impact_status IN {STATUSES[:2]} THEN t.impact_ratio END",
        "impact_status": "t.impact_status",
        "n_unknown": f"CAST(sum({unknown}) OVER (PARTITION BY {level}) AS BIGINT)",
    }
    own = {x: metrics[x] for x in whose if x not in figures}
    return own | {name: f"{x} AS {name}" for name, x in figures.items()}


def script(lake: Lake, dialect: Dialect) -> list[str]:
    """The statements that give a session the views, and the tables by name."""
    views = Views(lake, dialect, partial(dialect.source, lake))
    names = [*views.names, *views.tables]
    return dialect.script(dialect.preamble(lake) + [views.define(x).statement() for x in names])

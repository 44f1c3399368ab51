"""The views, each defined once for every dialect and format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from evallib.lake.base import Lake
from evallib.lake.completeness import FIRST_WRITTEN, holds_run_in_sql
from evallib.lake.dialects import Dialect
from evallib.tables import TABLES
from evallib.tables.columns import ALL
from evallib.tables.verdicts import FINDINGS, gravest_first_in_sql

_METRICS, _COMPARISONS = "cohort_metrics", "cohort_comparisons"
_ALL = f"'{ALL}'"
_LATEST = "t.as_of_date = (SELECT max(as_of_date) FROM {runs})"


@dataclass(frozen=True)
class _View:
    table: str
    where: str | None = None
    order: Callable[[str], str] | None = None
    """Gives the terms of its ORDER BY, from an expression for `fairness.flag_is`."""


def _gravest_first(flag_is: str) -> str:
    return f"{gravest_first_in_sql(flag_is)}, t.model, t.metric, t.cohort_id"


def _most_excess_first(flag_is: str) -> str:
    graver = f"CASE WHEN {flag_is} = 'burden' THEN 'false_alarms' ELSE 'misses' END"
    return f"t.model, t.kind <> {graver}, t.rank"


VIEWS = {
    "latest_metrics": _View(_METRICS, _LATEST),
    "latest_comparisons": _View(_COMPARISONS, _LATEST),
    "findings": _View(_COMPARISONS, f"{_LATEST} AND t.verdict IN {FINDINGS}", _gravest_first),
    "latest_weak_spots": _View("weak_spots", _LATEST, _most_excess_first),
    "metric_history": _View(_METRICS),
}
COMPLETE_RUNS = "complete_runs"


@dataclass(frozen=True)
class Definition:
    name: str
    columns: list[str]
    query: str

    def statement(self, prefix: str = "") -> str:
        return f"CREATE OR REPLACE VIEW {prefix}{self.name} AS\n{self.query}"


class Views:
    """The views of one output.

    `source` gives the relation that holds a stored table, and `more` lists dimensions' columns
    that `runs` does not record yet.
    """

    def __init__(
        self,
        lake: Lake,
        dialect: Dialect,
        source: Callable[[str], str],
        prefix: str = "",
        more: Iterable[str] = (),
    ) -> None:
        self.dialect, self.source, self.prefix = dialect, cache(source), prefix
        self.tables, self.schema = lake.tables(), cache(lake.schema)
        self.dimensions = {*lake.dimensions().values(), *more}

    @property
    def names(self) -> list[str]:
        """The views that this output's tables allow, each after those that it needs."""
        return [COMPLETE_RUNS, *(name for name, v in VIEWS.items() if v.table in self.tables)]

    def define(self, name: str) -> Definition:
        """Define one of `names`, or a table: on its complete dates, unless it outlasts runs."""
        if name in (COMPLETE_RUNS, "runs"):
            columns = self.schema("runs").names
            listed = ", ".join(f"r.{self.dialect.name(column)}" for column in columns)
            agreeing = self._completeness() if name == COMPLETE_RUNS else ""
            query = f"SELECT {listed}\nFROM {self.source('runs')} AS r"
            return Definition(name, columns, query + (f"\nWHERE {agreeing}" if agreeing else ""))
        view, runs = VIEWS.get(name, _View(name)), self.prefix + COMPLETE_RUNS
        selected = self._selected(view.table)
        flag_is = self.dialect.json_member("r.config", "fairness.flag_is")
        lines = [
            f"SELECT {', '.join(selected.values())}",
            f"FROM {self.source(view.table)} AS t",
            not TABLES[view.table].lasting
            and f"JOIN {runs} AS r ON r.as_of_date = t.as_of_date AND r.run_id = t.run_id",
            view.where and f"WHERE {view.where.format(runs=runs)}",
            view.order and f"ORDER BY {view.order(flag_is)}",
        ]
        return Definition(name, list(selected), "\n".join(line for line in lines if line))

    def _completeness(self) -> str:
        read = dict.fromkeys([FIRST_WRITTEN, *(view.table for view in VIEWS.values())])
        return "\n  AND ".join(
            holds_run_in_sql(x, self.source(x), self.dialect.json_member("r.table_rows", x))
            for x in read
            if x in self.tables
        )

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


def script(lake: Lake, dialect: Dialect) -> list[str]:
    """The statements that give a session the views, and the tables by name."""
    views = Views(lake, dialect, lambda table: dialect.source(lake, table))
    names = [*views.names, *views.tables]
    return dialect.script(dialect.preamble(lake) + [views.define(x).statement() for x in names])

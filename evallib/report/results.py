"""The tables that a report is made from: one run's, or one release's."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.models import OF_CLASS
from evallib.config.stored import released_config, stored_config
from evallib.lake import Lake
from evallib.tables import TABLES
from evallib.tables.columns import LEVEL
from evallib.tables.layout import TableRows
from evallib.tables.releases import JUDGED, OF_A_VERDICT

Row = dict[str, Any]
Fetch = Callable[[str, list[str], pc.Expression], pa.Table | None]
OVERALL = pc.field(LEVEL.name) == "overall"


class Results(ABC):
    lake: Lake | None
    """Where its earlier dates are."""
    released: bool

    @property
    @abstractmethod
    def row(self) -> Row:
        """What is known of the whole: at least its date, its window and its `run_id`."""

    @property
    @abstractmethod
    def config(self) -> Config: ...

    @property
    @abstractmethod
    def columns(self) -> dict[str, str]:
        """Each dimension's column."""

    @abstractmethod
    def _fetch(self, table: str, columns: list[str], where: pc.Expression) -> pa.Table | None:
        """The rows, with at least those of the columns that the table has."""

    @abstractmethod
    def earlier(self) -> Iterator["Results"]:
        """Those of the same kind for earlier dates, the newest first."""

    @property
    def day(self) -> date:
        return self.row["as_of_date"]

    def read(self, table: str, columns: Sequence[str], where: pc.Expression) -> pa.Table | None:
        """None where there are no such rows. A column that they lack is NULL.

        `model` holds the names of classifiers, if the table has a row for each.
        """
        by_class = self.config.classes and TABLES[table].by_classifier and "model" in columns
        names = list(dict.fromkeys([*columns, *(["label_class"] if by_class else [])]))
        if not (rows := self._fetch(table, names, where)):
            return None
        declared, held = TABLES[table].schema({}, classes=True), rows.column_names
        arrays = [
            rows[x] if x in held else pa.nulls(len(rows), declared.field(x).type) for x in names
        ]
        if by_class:
            parts = rows["model"], *OF_CLASS[:1], rows["label_class"], *OF_CLASS[1:]
            arrays[names.index("model")] = pc.binary_join_element_wise(*parts, "")
        return pa.table(arrays, names)

    def cached(self) -> "Results":
        """The same results for many reports, with each table read only once."""
        return self


@dataclass
class RunResults(Results):
    run: Row
    """Its row of `runs`."""
    fetch: Fetch
    lake: Lake | None
    released = False

    @classmethod
    def stored(cls, lake: Lake, run: Row) -> "RunResults":
        day, own = run["as_of_date"], pc.field("run_id") == run["run_id"]
        held = cache(lambda table: lake.columns(table, day))

        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table | None:
            return lake.read(table, day, [x for x in columns if x in held(table)], own & where)

        return cls(run, fetch, lake)

    @classmethod
    def in_memory(cls, tables: Mapping[str, TableRows], lake: Lake | None) -> "RunResults":
        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table:
            held = [name for name in columns if name in tables[table].schema.names]
            return pa.concat_tables(x.filter(where).select(held) for x in tables[table].parts())

        return cls(tables["runs"].arrow().to_pylist()[0], fetch, lake)

    @property
    def row(self) -> Row:
        return self.run

    @cached_property
    def config(self) -> Config:
        return stored_config(self.run["config"])

    @cached_property
    def columns(self) -> dict[str, str]:
        stored = json.loads(self.run["dimensions"])
        return {name: stored[name] for name in self.config.cohort_dimensions}

    def _fetch(self, table: str, columns: list[str], where: pc.Expression) -> pa.Table | None:
        has_rows = json.loads(self.run["table_rows"]).get(table)
        return self.fetch(table, columns, where) if has_rows else None

    def earlier(self) -> Iterator[Results]:
        for day in reversed(self.lake.dates() if self.lake else []):
            if self.lake and day < self.day and (run := self.lake.run(day)):
                yield RunResults.stored(self.lake, run)

    def cached(self) -> Results:
        @cache
        def whole(table: str) -> pa.Table:
            assert self.lake
            return self.lake.read(table, self.day, None, pc.field("run_id") == self.run["run_id"])

        return replace(self, fetch=lambda table, _, where: whole(table).filter(where))


@dataclass
class ReleasedResults(Results):
    """It reads no table but `shareable_metrics`, so its report can hold nothing else."""

    lake: Lake
    rows: pa.Table
    released = True

    @cached_property
    def row(self) -> Row:
        return dict(self.rows.slice(0, 1).to_pylist()[0])

    @cached_property
    def settings(self) -> Row:
        return dict(json.loads(self.row["settings"]))

    @cached_property
    def config(self) -> Config:
        return released_config(self.row["evaluation"], self.settings)

    @property
    def columns(self) -> dict[str, str]:
        return dict(self.settings["columns"])

    @cached_property
    def _tables(self) -> dict[str, pa.Table]:
        """The release, laid out as the run's tables are."""
        # An older output's table has further columns, which a release leaves empty.
        classes = ["label_class"] if self.config.classes else []
        schema = TABLES["shareable_metrics"].schema(self.columns, bool(classes))
        rows = self.rows.select(schema.names)
        metrics = rows.append_column("n_scored", rows["n"])
        for end in ("", "_lo", "_hi"):
            metrics = metrics.append_column(
                f"selection_rate_scored{end}", rows[f"selection_rate{end}"]
            )
        below = self.rows.filter(~OVERALL)
        whose = below.select(
            ["model", *classes, "cohort_id", LEVEL.name, *self.columns.values(), "reference"]
        )
        verdicts = [
            pa.table(
                [
                    *whose.columns,
                    pa.repeat(x, len(below)),
                    *(below[f"{x}_{y}"] for y in OF_A_VERDICT),
                ],
                [*whose.column_names, "metric", *OF_A_VERDICT],
            )
            for x in JUDGED
        ]
        compared = pa.concat_tables(verdicts).filter(pc.field("verdict").is_valid())
        return {"cohort_metrics": metrics, "cohort_comparisons": compared}

    def _fetch(self, table: str, columns: list[str], where: pc.Expression) -> pa.Table | None:
        return self._tables[table].filter(where) if table in self._tables else None

    def earlier(self) -> Iterator[Results]:
        for day in reversed(self.lake.dates("shareable_metrics")):
            if day < self.day and (rows := self.lake.release(day)):
                yield ReleasedResults(self.lake, rows)

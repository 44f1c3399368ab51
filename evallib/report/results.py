"""One run's tables, from an output or from memory."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.stored import stored_config
from evallib.lake import Lake
from evallib.tables import TABLES
from evallib.tables.layout import TableRows

Row = dict[str, Any]
OVERALL = pc.field("cohort_level") == "overall"


@dataclass(frozen=True)
class Results:
    row: Row
    """Its row of `runs`."""
    fetch: Callable[[str, list[str], pc.Expression], pa.Table | None]
    lake: Lake | None
    """Where its earlier runs are."""

    @classmethod
    def stored(cls, lake: Lake, row: Row) -> "Results":
        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table | None:
            own = pc.field("run_id") == row["run_id"]
            return lake.read(table, row["as_of_date"], columns, own & where)

        return cls(row, fetch, lake)

    @classmethod
    def in_memory(cls, tables: Mapping[str, TableRows], lake: Lake | None) -> "Results":
        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table:
            return pa.concat_tables(x.filter(where).select(columns) for x in tables[table].parts())

        return cls(tables["runs"].arrow().to_pylist()[0], fetch, lake)

    def read(self, table: str, columns: Sequence[str], where: pc.Expression) -> pa.Table | None:
        """None where the run has no such rows."""
        if not json.loads(self.row["table_rows"]).get(table):
            return None
        return self.fetch(table, list(dict.fromkeys(columns)), where) or None

    def cached(self) -> "Results":
        """The same results for many reports, with each table read only once."""

        @cache
        def whole(table: str) -> pa.Table:
            assert self.lake
            own = pc.field("run_id") == self.row["run_id"]
            if TABLES[table].detail:  # they have many rows per cohort, and only overall's are shown
                own &= OVERALL
            return self.lake.read(table, self.day, None, own)

        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table:
            return whole(table).filter(where).select(columns)

        return replace(self, fetch=fetch)

    @property
    def day(self) -> date:
        return self.row["as_of_date"]

    @cached_property
    def config(self) -> Config:
        return stored_config(self.row["config"])

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each dimension's column."""
        stored = json.loads(self.row["dimensions"])
        return {name: stored[name] for name in self.config.cohort_dimensions}

"""One run's tables, from an output or from an evaluation in memory."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.root import Config
from evallib.tables.details import KINDS

if TYPE_CHECKING:
    from evallib.evaluation import Evaluation
    from evallib.lake import Lake

Row = dict[str, Any]
OVERALL = pc.field("cohort_level") == "overall"


@dataclass(frozen=True)
class Run:
    row: Row
    """Its row of `runs`."""
    tables: Sequence[str]
    fetch: Callable[[str, list[str], pc.Expression], pa.Table | None]
    lake: "Lake | None"
    """Where its earlier runs are."""

    @classmethod
    def stored(cls, lake: "Lake", row: Row) -> "Run":
        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table | None:
            own = pc.field("run_id") == row["run_id"]
            return lake.read(table, row["as_of_date"], columns, own & where)

        return cls(
            row, [t for t, rows in json.loads(row["table_rows"]).items() if rows], fetch, lake
        )

    @classmethod
    def in_memory(cls, evaluation: "Evaluation", lake: "Lake | None") -> "Run":
        def fetch(table: str, columns: list[str], where: pc.Expression) -> pa.Table:
            return pa.concat_tables(
                x.filter(where).select(columns) for x in evaluation.parts(table)
            )

        return cls(evaluation.arrow("runs").to_pylist()[0], evaluation.table_names, fetch, lake)

    def read(self, table: str, columns: Sequence[str], where: pc.Expression) -> pa.Table | None:
        """None where the run has no such rows."""
        if table not in self.tables:
            return None
        return self.fetch(table, list(dict.fromkeys(columns)), where) or None

    def cached(self) -> "Run":
        """For many reports of one run: each table is read once."""

        @cache
        def whole(table: str) -> pa.Table:
            assert self.lake
            own = pc.field("run_id") == self.row["run_id"]
            if table in KINDS:  # they have many rows per cohort, and only overall's are shown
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
        return Config.model_validate_json(self.row["config"])

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each dimension's column."""
        return json.loads(self.row["dimensions"])

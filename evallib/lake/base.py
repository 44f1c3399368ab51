"""What an output offers in every format."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from evallib.errors import ConfigError
from evallib.lake.folder import Folder
from evallib.tables import FORMAT_VERSION

if TYPE_CHECKING:
    import pyarrow.compute as pc

    from evallib.evaluation import Evaluation


class Lake(ABC):
    """The result tables of one evaluation."""

    format: str
    reports: Folder | None = None
    """Where the reports go, if not beside the tables."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.location = folder, folder.location

    @abstractmethod
    def tables(self) -> list[str]:
        """The result tables that exist."""

    @abstractmethod
    def schema(self, table: str) -> pa.Schema:
        """A table's columns, over all of its dates."""

    @abstractmethod
    def read(
        self,
        table: str,
        day: date,
        columns: Sequence[str] | None = None,
        filter: "pc.Expression | None" = None,
    ) -> pa.Table | None:
        """One date of a table. A date that the table lacks gives None, or no rows."""

    @abstractmethod
    def dates(self, table: str = "runs") -> list[date]:
        """The dates that have been published, oldest first."""

    def scan(self, table: str) -> Any:
        """Every date of a table, as an Arrow object that DuckDB can read more than once."""
        raise NotImplementedError

    def stamp(self, table: str) -> object:
        """Something that changes when a write may have disturbed a read of the table."""
        return None

    def distinct(self, table: str, day: date, column: str) -> set[Any]:
        rows = self.read(table, day, [column])
        return set(rows[column].unique().to_pylist()) if rows else set()

    def run(self, day: date) -> dict[str, Any] | None:
        """The date's row of `runs`, whether or not the other tables agree with it."""
        rows = self.read("runs", day)
        if not rows:
            return None
        run: dict[str, Any] = rows.to_pylist()[0]
        self._require_version(run.get("format_version"))
        return run

    def complete_run(self, day: date) -> dict[str, Any] | None:
        """The date's row of `runs`, if every table holds that run's rows and no other's."""
        run = self.run(day)
        if run is None:
            return None
        expected = {table for table, rows in json.loads(run["table_rows"]).items() if rows}
        held = self._run_ids(day)
        agree = all(ids <= {run["run_id"]} for ids in held.values())
        return run if agree and all(held.get(table) for table in expected) else None

    def require_known(self, day: date) -> None:
        """Refuse a date that is in a layout that this release does not know."""
        self._require_version(max(self.distinct("runs", day, "format_version"), default=None))

    def _require_version(self, version: int | None) -> None:
        if version is None:
            raise ConfigError(
                f"{self.location} has a table `runs` that evallib did not write. "
                "Give the evaluation an output of its own."
            )
        if version > FORMAT_VERSION:
            raise ConfigError(
                f"{self.location} was written by a newer evallib: its format_version is {version}, "
                f"and this release knows {FORMAT_VERSION}. Upgrade evallib."
            )

    def write_file(self, relative_path: str, data: bytes) -> str:
        """Put a file, such as a report, in place in one step, and return its full path."""
        if self.reports:
            return self.reports.write_file(relative_path.removeprefix("reports/"), data)
        return self.folder.write_file(relative_path, data)

    def _run_ids(self, day: date) -> dict[str, set[str]]:
        return {table: self.distinct(table, day, "run_id") for table in self.tables()}


class WritableLake(Lake):
    def turn(self) -> AbstractContextManager[None]:
        """Keep other runs from writing."""
        return self.folder.turn()

    @property
    def takes_files(self) -> bool:
        return bool(self.reports) or self.folder.reachable

    @abstractmethod
    def publish(self, evaluation: "Evaluation") -> None:
        """During a turn, replace the evaluation's date in every table, in the order of TABLES."""

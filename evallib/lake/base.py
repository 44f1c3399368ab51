"""What an output offers in every format."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import ConfigError
from evallib.lake.completeness import tables_to_check
from evallib.lake.folder import Folder
from evallib.tables import TABLES
from evallib.tables.history import History, PastRun
from evallib.tables.layout import TableRows
from evallib.tables.runs import FORMAT_VERSION

Names = Sequence[str] | None
RELEASED, INTERNAL = "reports", "internal"
"""The folders, beside the tables, of the two kinds of report."""


def plain(kind: pa.DataType) -> pa.DataType:
    """The type that a Parquet output gives for a column that another format gives as `kind`."""
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(kind) else kind


class Lake(ABC):
    """The result tables of one evaluation."""

    format: str
    elsewhere: Mapping[str, Folder] = {}
    """The folders that take the place of RELEASED or INTERNAL."""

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
        self, table: str, day: date, columns: Names = None, where: pc.Expression | None = None
    ) -> pa.Table | None:
        """One date of a table. A date that the table lacks gives None, or no rows."""

    @abstractmethod
    def dates(self, table: str = "runs") -> list[date]:
        """The dates that have been published, oldest first."""

    def columns(self, table: str, day: date) -> list[str]:
        """The columns that `read` can give for a date. An older evallib wrote fewer."""
        return list(self.schema(table).names)

    def has_grown(self, table: str) -> bool:
        """Whether some dates of a table are stored with fewer columns than others."""
        return False

    def whole(self, table: str) -> pa.Table:
        """Every date of a small table."""
        return pa.table(self.scan(table))

    def release_log(self) -> list[dict[str, Any]]:
        rows = self.whole("releases").to_pylist() if "releases" in self.tables() else []
        return sorted(rows, key=lambda row: row["released_at"])

    def release(self, day: date) -> pa.Table | None:
        """A date's `shareable_metrics`. Rows without noise, from an older evallib, are none."""
        held = "shareable_metrics" in self.tables() and self.read("shareable_metrics", day)
        noisy = held and "noise_sd" in held.column_names and not held["noise_sd"].null_count
        return held if noisy else None

    def scan(self, table: str, day: date | None = None) -> Any:
        """A date of a table, or all, as an Arrow object that DuckDB can read more than once."""
        raise NotImplementedError

    def stamp(self, table: str) -> object:
        """Something that changes when a write may have disturbed a read of the table."""
        return None

    def distinct(self, table: str, day: date, column: str) -> set[Any]:
        """The value of a column that is the same throughout a run, if the date has rows."""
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

    def complete_run(self, day: date, read: Iterable[str] = TABLES) -> dict[str, Any] | None:
        """The date's row of `runs`, if that run is complete for a reader of some tables."""
        run = self.run(day)
        return run if run and self._hold(tables_to_check(run, read), day, run["run_id"]) else None

    def history(self) -> History:
        columns = ["as_of_date", "run_id", "window_start", "window_end", "config"]
        rows = self.whole("runs").select(columns).to_pylist() if "runs" in self.tables() else []
        runs = sorted(map(PastRun.of, rows), key=lambda run: run.day, reverse=True)
        return History(runs, self._profiles)

    def _profiles(self, runs: Sequence[PastRun], columns: Names) -> Iterator[pa.Table | None]:
        for run in runs:
            yield (
                self.read("cohort_profiles", run.day, columns, pc.field("run_id") == run.run_id)
                or None
            )

    def dimensions(self, day: date | None = None) -> dict[str, str]:
        """The column of each dimension that a date's run, or any run, has had."""
        stored = [] if day or "runs" not in self.tables() else self._of_every_run("dimensions")
        stored += self.distinct("runs", day, "dimensions") if day else []
        return {name: x for text in dict.fromkeys(stored) for name, x in json.loads(text).items()}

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
        kind, _, within = relative_path.partition("/")
        if kind in self.elsewhere:
            return self.elsewhere[kind].write_file(within, data)
        return self.folder.write_file(relative_path, data)

    def _hold(self, tables: list[str], day: date, run_id: str) -> bool:
        return all(run_id in self.distinct(table, day, "run_id") for table in tables)

    def _of_every_run(self, column: str) -> list[Any]:
        return self.whole("runs")[column].to_pylist()


class WritableLake(Lake):
    def write_lock(self) -> AbstractContextManager[None]:
        """Keep other runs from writing meanwhile."""
        return self.folder.write_lock()

    def takes_files(self, kind: str) -> bool:
        return kind in self.elsewhere or self.folder.reachable

    @abstractmethod
    def publish(self, day: date, tables: Mapping[str, TableRows]) -> None:
        """Under the write lock, replace a date in every table, in the order of TABLES.

        A table that is not given loses the date's rows, unless they are `lasting`.
        """

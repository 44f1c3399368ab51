"""Result tables in Delta or Iceberg, read and written by Spark: one transaction a table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type

from evallib.config import Tuning
from evallib.engine.spark_sql import cause, run_sql
from evallib.errors import ConfigError, EvallibError
from evallib.lake.base import Names, WritableLake
from evallib.lake.dialects import SPARK
from evallib.lake.folder import Folder
from evallib.lake.parquet import stage
from evallib.lake.spark_reads import Reads, arrow_schema, collect
from evallib.tables import TABLES
from evallib.tables.history import PastRun
from evallib.tables.layout import TableRows

SPARK_ERRORS = (PySparkException, Py4JJavaError)
_NEEDS_MAPPING = set(" ,;{}()\n\t=")
"""Delta takes these in a column's name only with column mapping, which older readers lack."""
_MAPPING = (
    "'delta.columnMapping.mode' = 'name', "
    "'delta.minReaderVersion' = '2', 'delta.minWriterVersion' = '5'"
)


class SparkLake(WritableLake):
    """The tables under a path."""

    def __init__(self, spark: SparkSession, folder: Folder, format: str, tuning: Tuning) -> None:
        super().__init__(folder)
        self.spark, self.format, self.tuning = spark, format, tuning
        if format == "delta" and "${" in folder.address():
            raise ConfigError(
                f"output.path: Spark would take the ${{...}} in {self.location} for a variable. "
                "Write its value in its place."
            )
        self._forget()
        self._require_jars()
        for statement in SPARK.preamble(self):
            run_sql(spark, statement)

    def name(self, table: str) -> str:
        return SPARK.source(self, table)

    def tables(self) -> list[str]:
        return [table for table in TABLES if self._has(table)]

    def schema(self, table: str) -> pa.Schema:
        return arrow_schema(self._on(table))

    def dates(self, table: str = "runs") -> list[date]:
        if not self._has(table):
            return []
        if table == "runs":
            return sorted({*self._reads.whole(table)["as_of_date"].to_pylist(), *self._written})
        return sorted(row[0] for row in self._on(table).select("as_of_date").distinct().collect())

    def read(
        self, table: str, day: date, columns: Names = None, where: pc.Expression | None = None
    ) -> pa.Table | None:
        if not (self._has(table) and self._has("runs")):
            return None
        return self._reads.read(table, day, columns, where)

    def whole(self, table: str) -> pa.Table:
        return self._reads.whole(table)

    def distinct(self, table: str, day: date, column: str) -> set[Any]:
        if table == "runs":
            return super().distinct(table, day, column)
        return {row[0] for row in self._on(table, day).select(column).distinct().collect()}

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        try:
            with self.folder.write_lock() if self.folder.reachable else nullcontext():
                self._forget()
                yield
        except SPARK_ERRORS as error:
            raise EvallibError(
                f"output: cannot write to {self.location} ({cause(error)}). Mend that and rerun."
            ) from error
        finally:
            self._forget()

    def publish(self, day: date, tables: Mapping[str, TableRows]) -> None:
        # Before any rows change, so that a table which cannot be made or widened spoils no date.
        for name, rows in tables.items():
            (self._widen if self._has(name) else self._create)(name, rows.schema)
        self._update_views(tables["runs"].layout.dimensions.values())
        for name in self.tables():
            if name in tables:
                self._replace(name, day, tables[name])
            elif not (TABLES[name].lasting or self._on(name, day).isEmpty()):
                run_sql(
                    self.spark, f"DELETE FROM {self.name(name)} WHERE as_of_date = DATE '{day}'"
                )
        if not self.folder.reachable:  # so there was no lock
            self._forget()
            if not self.complete_run(day):
                raise EvallibError(f"output: another run wrote {day} meanwhile. Run it again.")
            return
        self._written.add(day)
        for name, rows in tables.items():
            if name == "runs" or rows.count <= self.tuning.cached_rows:
                self._reads.keep(name, day, rows.arrow())

    def _require_jars(self) -> None:
        """Loading no path always fails, but with an error of its own when the jars are missing."""
        try:
            _ = self.spark.read.format(self.format).load().schema
        except SPARK_ERRORS as error:
            if re.search("DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source", str(error)):
                raise ConfigError(
                    f"output: this Spark was started without {self.format.title()}. Start it with "
                    "that format's jars and settings, or write parquet to a path."
                ) from error

    def _forget(self) -> None:
        """Drop what is cached of the tables. That is done whenever the lock is taken or freed."""
        self._reads = Reads(self._on, self.tuning.cached_rows)
        self._written: set[date] = set()
        self._present: dict[str, bool] = {}

    def _has(self, table: str) -> bool:
        if table not in self._present:
            self._present[table] = self._exists(table)
        return self._present[table]

    def _update_views(self, dimensions: Iterable[str]) -> None:
        """A path has no place for views."""

    def _exists(self, table: str) -> bool:
        try:
            return self.spark.catalog.tableExists(self.name(table))
        except AnalysisException as error:  # for a path, Delta raises in place of answering no
            if re.search("DELTA_MISSING_DELTA_TABLE|PATH_NOT_FOUND|_DOES_NOT_EXIST", str(error)):
                return False
            raise

    def _on(self, table: str, day: date | None = None) -> DataFrame:
        frame = self.spark.table(self.name(table))
        return frame.where(f"as_of_date = DATE '{day}'") if day else frame

    def _hold(self, tables: list[str], day: date, run_id: str) -> bool:
        if day in self._written or not all(map(self._has, tables)):
            return day in self._written
        each = (self._on(table, day).select(F.lit(table), "run_id") for table in tables)
        held = reduce(lambda a, b: a.union(b), each).distinct().collect()
        return {(table, run_id) for table in tables} <= set(map(tuple, held))

    def _profiles(self, runs: Sequence[PastRun], columns: Names) -> Iterator[pa.Table | None]:
        """As many dates to a query as the driver can hold, since each query takes a second."""
        table = "cohort_profiles"
        size = max(self._reads.sizes(table).values(), default=0) if runs else 0
        step = max(10 * self.tuning.cached_rows // max(size, 1), 1)
        for some in (runs[at : at + step] for at in range(0, len(runs), step)):
            days = ", ".join(f"DATE '{run.day}'" for run in some)
            frame = self._on(table).where(f"as_of_date IN ({days})")
            frame = frame.select("run_id", *map(SPARK.name, columns)) if columns else frame
            rows = collect(frame, frame.columns, None)
            yield from (rows.filter(pc.field("run_id") == run.run_id) or None for run in some)

    def _create(self, table: str, fields: Iterable[pa.Field]) -> None:
        # A date is one partition, which Iceberg would otherwise shuffle to a single task.
        properties = "'write.distribution-mode' = 'none'" if self.format == "iceberg" else ""
        properties = _MAPPING if self._needs_mapping(fields) else properties
        run_sql(
            self.spark,
            f"CREATE TABLE IF NOT EXISTS {self.name(table)} ({_declared(fields)}) USING "
            f"{self.format} PARTITIONED BY (as_of_date) COMMENT {SPARK.text(TABLES[table].summary)}"
            + (f" TBLPROPERTIES ({properties})" if properties else ""),
        )
        self._present[table] = True

    def _widen(self, table: str, fields: Iterable[pa.Field]) -> None:
        name = self.name(table)
        held = self.spark.table(name).columns
        if new := [field for field in fields if field.name not in held]:
            if self._needs_mapping(new):
                run_sql(self.spark, f"ALTER TABLE {name} SET TBLPROPERTIES ({_MAPPING})")
            run_sql(self.spark, f"ALTER TABLE {name} ADD COLUMNS ({_declared(new)})")

    def _needs_mapping(self, fields: Iterable[pa.Field]) -> bool:
        return self.format == "delta" and any(_NEEDS_MAPPING & set(f.name) for f in fields)

    def _replace(self, table: str, day: date, rows: TableRows) -> None:
        frame = self._frame(rows)
        held = self._on(table).schema
        lacking = {
            x.name: F.lit(None).cast(x.dataType) for x in held if x.name not in frame.columns
        }
        columns = [lacking.get(x, F.col(SPARK.name(x))).alias(x) for x in held.names]
        writer = frame.select(*columns).writeTo(self.name(table))
        writer.overwrite(F.expr(f"as_of_date = DATE '{day}'"))

    def _frame(self, rows: TableRows) -> DataFrame:
        """The driver's rows go through its heap and inside tasks, so many go by way of a file."""
        files = 1 + rows.count // self.tuning.file_rows
        if not rows.on_driver or rows.count <= self.tuning.task_rows:
            return rows.frame(self.spark).coalesce(files)
        if not self.folder.reachable or re.search(r"[*?\[\]{}\\%]", self.folder.address()):
            return rows.frame(self.spark).repartition(files)
        name = stage(self.folder, rows.schema, rows.parts()).removeprefix(self.folder.path())
        staged = ("file://" if self.folder.is_local else "") + self.folder.address() + name
        return self.spark.read.parquet(staged).coalesce(files)


def _declared(fields: Iterable[pa.Field]) -> str:
    return ", ".join(
        f"{SPARK.name(x.name)} {from_arrow_type(x.type).simpleString()} "
        f"COMMENT {SPARK.text(x.metadata[b'comment'].decode())}"
        for x in fields
    )

"""Result tables in Delta or Iceberg, read and written by Spark: one transaction a table."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date
from functools import reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField

from evallib.errors import ConfigError, EvallibError
from evallib.inputs.lake_tables import cause
from evallib.lake.base import WritableLake
from evallib.lake.columns import comment, filler
from evallib.lake.folder import Folder
from evallib.lake.spark_reads import KEPT_ROWS, Reads, arrow_schema
from evallib.sql.dialects import SPARK
from evallib.tables import TABLES

if TYPE_CHECKING:
    import pyarrow.compute as pc

    from evallib.evaluation import Evaluation

SPARK_ERRORS = (PySparkException, Py4JJavaError)
_FILE_ROWS = 500_000
_NEEDS_MAPPING = set(" ,;{}()\n\t=")
"""Delta takes these in a column's name only with column mapping, which older readers lack."""
_MAPPING = (
    "'delta.columnMapping.mode' = 'name', "
    "'delta.minReaderVersion' = '2', 'delta.minWriterVersion' = '5'"
)


class SparkLake(WritableLake):
    """The tables under a path."""

    def __init__(self, spark: SparkSession, folder: Folder, format: str) -> None:
        super().__init__(folder)
        self.spark, self.format = spark, format
        self._forget()
        self._require_jars()
        for statement in SPARK.preamble(self):
            spark.sql(statement)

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
        self,
        table: str,
        day: date,
        columns: Sequence[str] | None = None,
        filter: "pc.Expression | None" = None,
    ) -> pa.Table | None:
        if not (self._has(table) and self._has("runs")):
            return None
        return self._reads.read(table, day, columns, filter)

    def distinct(self, table: str, day: date, column: str) -> set[Any]:
        if table == "runs":
            return super().distinct(table, day, column)
        return {row[0] for row in self._on(table, day).select(column).distinct().collect()}

    def complete_run(self, day: date) -> dict[str, Any] | None:
        return self.run(day) if day in self._written else super().complete_run(day)

    @contextmanager
    def turn(self) -> Iterator[None]:
        try:
            with self.folder.turn() if self.folder.reachable else nullcontext():
                self._forget()
                yield
        except SPARK_ERRORS as error:
            raise EvallibError(
                f"output: cannot write to {self.location} ({cause(error)}). Mend that and rerun."
            ) from error
        finally:
            self._forget()

    def publish(self, evaluation: "Evaluation") -> None:
        day, held = evaluation.layout.as_of_date, self.tables()
        frames = {table: evaluation.frame(table) for table in evaluation.table_names}
        # Before any rows change: a table that cannot be made or widened then spoils no date.
        for table, frame in frames.items():
            (self._widen if table in held else self._create)(table, frame.schema.fields)
        self._after_widening()
        run = evaluation.arrow("runs")
        rows = json.loads(run["table_rows"][0].as_py())
        for table in self.tables():
            if table in frames:
                self._replace(table, day, frames[table], rows.get(table, 0))
            elif not self._on(table, day).isEmpty():
                self.spark.sql(f"DELETE FROM {self.name(table)} WHERE as_of_date = DATE '{day}'")
        if not self.folder.reachable:  # so there were no turns
            self._forget()
            if not self.complete_run(day):
                raise EvallibError(f"output: another run wrote {day} meanwhile. Run it again.")
            return
        self._written.add(day)
        for table in TABLES:
            if rows.get(table, 0) <= KEPT_ROWS and table in frames:
                self._reads.keep(table, day, evaluation.arrow(table))

    def _require_jars(self) -> None:
        """Before the count. Loading nothing always fails, but in its own way without the jars."""
        try:
            _ = self.spark.read.format(self.format).load().schema
        except SPARK_ERRORS as error:
            if re.search("DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source", str(error)):
                raise ConfigError(
                    f"output: this Spark was started without {self.format.title()}. Start it with "
                    "that format's jars and settings, or write parquet to a path."
                ) from error

    def _forget(self) -> None:
        """What is remembered of the tables holds for no longer than a turn, or the time between."""
        self._reads = Reads(self._on)
        self._written: set[date] = set()
        self._present: dict[str, bool] = {}

    def _has(self, table: str) -> bool:
        if table not in self._present:
            self._present[table] = self._exists(table)
        return self._present[table]

    def _after_widening(self) -> None:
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

    def _run_ids(self, day: date) -> dict[str, set[str]]:
        held: dict[str, set[str]] = {table: set() for table in self.tables()}
        each = (self._on(table, day).select(F.lit(table), "run_id") for table in held)
        for table, run_id in reduce(lambda a, b: a.union(b), each).distinct().collect():
            held[table].add(run_id)
        return held

    def _create(self, table: str, fields: list[StructField]) -> None:
        # A date is one partition, which Iceberg would otherwise shuffle to a single task.
        properties = "'write.distribution-mode' = 'none'" if self.format == "iceberg" else ""
        properties = _MAPPING if self._needs_mapping(fields) else properties
        self.spark.sql(
            f"CREATE TABLE IF NOT EXISTS {self.name(table)} ({_declared(fields)}) "
            f"USING {self.format} PARTITIONED BY (as_of_date) COMMENT {SPARK.text(TABLES[table])}"
            + (f" TBLPROPERTIES ({properties})" if properties else "")
        )
        self._present[table] = True

    def _widen(self, table: str, fields: list[StructField]) -> None:
        name = self.name(table)
        held = self.spark.table(name).columns
        if new := [field for field in fields if field.name not in held]:
            if self._needs_mapping(new):
                self.spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ({_MAPPING})")
            self.spark.sql(f"ALTER TABLE {name} ADD COLUMNS ({_declared(new)})")

    def _needs_mapping(self, fields: list[StructField]) -> bool:
        return self.format == "delta" and any(_NEEDS_MAPPING & set(f.name) for f in fields)

    def _replace(self, table: str, day: date, frame: DataFrame, rows: int) -> None:
        given, target = set(frame.columns), self._on(table)
        columns = [
            F.col(SPARK.name(field.name))
            if field.name in given
            else F.lit(filler(field)).cast(kind.dataType).alias(field.name)
            for field, kind in zip(arrow_schema(target), target.schema, strict=True)
        ]
        writer = frame.select(*columns).coalesce(1 + rows // _FILE_ROWS).writeTo(self.name(table))
        writer.overwrite(F.expr(f"as_of_date = DATE '{day}'"))


def _declared(fields: list[StructField]) -> str:
    return ", ".join(
        f"{SPARK.name(f.name)} {f.dataType.simpleString()} COMMENT {SPARK.text(comment(f.name))}"
        for f in fields
    )

"""Choosing how a table is read: by Arrow, by Spark, or by Arrow and then through Spark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evallib.config import Config, Location
from evallib.engine.choice import Engine
from evallib.engine.session import DataFrame, SparkSession, is_local
from evallib.engine.storage import Unreachable, scheme_of
from evallib.engine.table_formats import table_format
from evallib.errors import ConfigError
from evallib.inputs.classes import index_columns
from evallib.inputs.columns import InputColumn, sql_words
from evallib.inputs.dates import Calendar
from evallib.inputs.file_scan import FileScan
from evallib.inputs.files import Absent, fingerprint, list_files
from evallib.inputs.formats import FileSet, format_of
from evallib.inputs.lake_tables import open_table
from evallib.inputs.memory import InMemory, read_memory
from evallib.inputs.notation import settle_dates, settle_decimals
from evallib.inputs.source import Source
from evallib.inputs.totals import TOTAL, without_totals

_IN_SPARK = "the input is a Spark DataFrame or a table"
_MEETS_SPARK = "Spark reads the other table of the join"


@dataclass(frozen=True)
class Request:
    """What is to be read of one table: the input, or the table of labels."""

    engine: Engine
    config: Config
    section: str
    """`input` or `label`."""
    columns: Sequence[InputColumn]
    calendar: Calendar
    sql: Mapping[str, str]
    """By setting, the SQL that chooses its rows or derives some of `columns`."""
    data: Any
    """A DataFrame or a table in memory, in place of the section's path."""
    peek: bool
    """Whether the first rows will do."""
    meets_spark: bool = False
    """Whether it is to be joined to a table that Spark's tasks read."""

    @property
    def stored(self) -> list[InputColumn]:
        return [column for column in self.columns if not column.sql]

    @property
    def sql_words(self) -> set[str]:
        """Further columns are read if the SQL may name them."""
        return sql_words(self.sql.values())

    @property
    def table(self) -> str:
        return "the input" if self.section == "input" else "the table of labels"

    @property
    def location(self) -> Location:
        return getattr(self.config, self.section)


@dataclass(frozen=True)
class Reader:
    reason: str
    version: str | None
    calendar: Calendar
    columns: Sequence[InputColumn]
    """Those that were asked for, and any that help to read them."""


@dataclass(frozen=True)
class ArrowReader(Reader):
    """pyarrow reads the rows, and may then hand them to Spark."""

    source: Source
    then_spark: bool

    def settled(self, decimal: str | None) -> tuple[Source, Calendar]:
        source = replace(self.source, version=self.version)
        if TOTAL in self.columns and self.calendar.source.total_rows == "drop":
            source = source.each(without_totals)
        calendar = settle_dates(source, self.columns, self.calendar)
        return settle_decimals(source, self.columns, decimal), calendar

    def __str__(self) -> str:
        where = " on the driver" if self.source.complete else " in Spark's tasks"
        then = ", then Spark" if self.then_spark else ""
        return f"Arrow{where if self.source.spark else ''}{then}, as {self.reason}"


@dataclass(frozen=True)
class SparkReader(Reader):
    """The JVM reads the rows and hands them to Python, which is several times slower."""

    frame: DataFrame

    def __str__(self) -> str:
        return f"Spark, as {self.reason}"


def choose_reader(request: Request) -> ArrowReader | SparkReader:
    """The fastest reader that gives the right rows, with the reason for it."""
    config, calendar, (stored, version) = request.config, request.calendar, locate(request)
    needs_spark = [f"{setting} is SQL" for setting in request.sql]
    if request.meets_spark and isinstance(stored, InMemory):
        needs_spark += [_MEETS_SPARK] if len(stored.table) > config.tuning.driver_rows else []

    def choose(rows: int) -> tuple[SparkSession | None, str]:
        if needs_spark or request.meets_spark:
            return request.engine.needed(why := [*needs_spark, _MEETS_SPARK][0]), why
        return request.engine.choose(rows, in_memory=isinstance(stored, InMemory))

    if isinstance(stored, InMemory):
        source = Source.on_driver([stored.table], *choose(len(stored.table)))
        reason = needs_spark[0] if needs_spark else "the input is in memory"
        return ArrowReader(reason, None, calendar, stored.columns, source, bool(needs_spark))

    if isinstance(stored, FileScan):
        source = stored.source(choose, request.peek)
        reason = needs_spark[0] if needs_spark else "the input is plain files"
        if needs_spark and not source.complete and stored.format == "parquet":
            from evallib.inputs.bridge import parquet_frame

            if (frame := parquet_frame(request.engine.spark, stored)) is not None:
                return SparkReader(reason, version, stored.calendar, stored.columns, frame)
        then_spark = bool(needs_spark)
        return ArrowReader(reason, version, stored.calendar, stored.columns, source, then_spark)

    from evallib.inputs.frames import fields_of
    from evallib.inputs.plain_scans import NotPlain, plain_scan

    columns = [*request.stored, *index_columns(fields_of(stored), request.stored)]
    if request.peek:
        first_rows = stored.limit(config.tuning.sample_rows)
        return SparkReader("the first rows will do", version, calendar, columns, first_rows)
    if needs_spark:
        return SparkReader(needs_spark[0], version, calendar, columns, stored)
    try:
        scan = plain_scan(stored, columns, calendar, config.tuning, request.table)
    except NotPlain as obstacle:
        return SparkReader(str(obstacle), version, calendar, columns, stored)
    source, reason = (
        scan.source(lambda _: (stored.sparkSession, _IN_SPARK), peek=False),
        "the table is just its Parquet files",
    )
    return ArrowReader(reason, version, calendar, scan.columns, source, then_spark=False)


def spark_of(data: Any) -> SparkSession | None:
    """The session of a Spark DataFrame, or of one of pandas on Spark."""
    frame = data.to_spark() if hasattr(type(data), "to_spark") else data
    return frame.sparkSession if hasattr(type(frame), "sparkSession") else None


def locate(request: Request) -> tuple[InMemory | FileScan | DataFrame, str | None]:
    """Find the table, and pin it to its present version."""
    data, location, engine = request.data, request.location, request.engine
    if spark_of(data):
        engine.needed(_IN_SPARK)
        return data.to_spark() if hasattr(type(data), "to_spark") else data, None
    if data is not None:
        return read_memory(data, request.config.input, request.stored, request.sql_words), None
    _ = engine.running  # its settings say how to reach an object store
    setting = f"{request.section}.{'table' if location.table else 'path'}"
    if table_format(location):
        return open_table(engine.needed(_IN_SPARK), location, setting)
    if not location.path:
        raise ConfigError("input: say where the predictions are, with input.path or input.table.")
    try:
        filesystem, files = list_files(location.path, setting)
    except (Absent, Unreachable) as error:
        # On a cluster a plain path may be on HDFS, and with Spark Connect on the server.
        hopeful = isinstance(error, Unreachable) or scheme_of(location.path) == "hdfs"
        spark = None if request.config.engine == "local" else engine.running
        if spark is None or (not hopeful and is_local(spark)):
            raise
        from evallib.inputs.bridge import spark_finds, spark_only_frame

        if held := table_format(location, partial(spark_finds, spark)):
            return open_table(spark, location.model_copy(update={"format": held}), setting)
        if (frame := spark_only_frame(spark, location)) is None:
            raise
        return frame, None
    names = [*(column.name for column in request.stored), *request.sql_words]
    file_set = FileSet(filesystem, location, request.section, request.config.tuning, names)
    scan = FileScan(file_set, format_of(file_set, files), files, request.stored, request.calendar)
    kept = scan.in_window()
    columns = (kept if kept.files else scan).found_columns(request.sql_words)
    return replace(kept, columns=columns), fingerprint(kept.files)

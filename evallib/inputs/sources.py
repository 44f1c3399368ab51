"""A table that the config names, opened in the way that suits where it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from evallib.config.data import Location
from evallib.errors import InputError
from evallib.inputs import feed
from evallib.inputs.columns import Wanted
from evallib.inputs.dates import Calendar
from evallib.inputs.files import Absent, File, fingerprint, list_files
from evallib.inputs.formats import Place, format_of
from evallib.inputs.lake_tables import open_table, table_format
from evallib.inputs.memory import read_memory
from evallib.inputs.scan import Scan
from evallib.spark import is_local
from evallib.storage import Unreachable, scheme_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class Source:
    """Exactly one of `frame` and `rows` is set: the table in Spark, or as pyarrow reads it."""

    version: str | None = None
    frame: "DataFrame | None" = None
    rows: feed.Feed | None = None
    small: bool = False
    """Whether it is known to fit the driver."""
    head: "DataFrame | None" = None
    """The first rows of a frame that Python feeds: cut short, its workers would print traces."""

    @property
    def start(self) -> "DataFrame":
        """The frame to take a few rows from."""
        assert self.frame is not None
        return self.frame if self.head is None else self.head


@dataclass(frozen=True)
class Opener:
    spark: "SparkSession"
    calendar: Calendar
    in_spark: bool
    """Whether SQL or a join needs the rows as a DataFrame."""
    peek: bool = False
    """Whether the first rows will do."""

    def open(
        self, location: Location, section: str, columns: Sequence[Wanted], words: set[str]
    ) -> Source:
        """`words` are those of the SQL that will run on it."""
        setting = f"{section}.{'table' if location.table else 'path'}"
        if table_format(location):
            frame, version = open_table(self.spark, location, setting)
            return self._of_frame(frame, version, columns)
        assert location.path
        try:
            filesystem, files = list_files(location.path, setting)
        except (Absent, Unreachable) as error:
            return self._through_spark(location, error)
        place = Place(filesystem, location, section, [*(x.name for x in columns), *words])
        scan = Scan(place, format_of(place, files), columns, self.calendar)
        kept = scan.in_window(files)
        scan = scan.checked(kept or files, words)
        return replace(self._of_files(scan, kept), version=fingerprint(kept))

    def adopt(self, data: Any, columns: Sequence[Wanted], words: set[str]) -> Source:
        if hasattr(type(data), "to_spark"):  # pandas on Spark
            data = data.to_spark()
        if hasattr(type(data), "sparkSession"):
            return self._of_frame(data, None, columns)
        table, columns = read_memory(data, self.calendar.source, columns, words)
        return self._of_rows(feed.in_hand([table]), columns, self.in_spark)

    def _of_frame(
        self, frame: "DataFrame", version: str | None, columns: Sequence[Wanted] = ()
    ) -> Source:
        """With `columns`, the frame's files are read directly if that gives the same rows."""
        from evallib.inputs.plain_scans import plain_scan

        needs_spark = self.in_spark or self.peek or any(x.role == "entity" for x in columns)
        if (
            columns
            and not needs_spark
            and (plain := plain_scan(frame, version, columns, self.calendar))
        ):
            scan, files = plain
            return Source(version, rows=scan.feed(self.spark, files, peek=False))
        return Source(
            version, frame.limit(feed.SAMPLE_ROWS) if self.peek else frame, None, self.peek
        )

    def _of_files(self, scan: Scan, files: list[File]) -> Source:
        rows = scan.feed(self.spark, files, self.peek)
        shuffled = not rows.complete and any(x.role == "entity" for x in scan.columns)
        if (self.in_spark or shuffled) and scan.format == "parquet" and not rows.complete:
            from evallib.inputs.bridge import parquet_frame

            if (frame := parquet_frame(self.spark, scan, files)) is not None:
                return Source(frame=frame)
        return self._of_rows(rows, scan.columns, self.in_spark or shuffled)

    def _of_rows(self, rows: feed.Feed, columns: Sequence[Wanted], in_spark: bool) -> Source:
        if not in_spark:
            return Source(rows=rows)
        from evallib.inputs.bridge import bridge

        small = rows.complete and (self.peek or (rows.rows or 0) <= feed.DRIVER_ROWS)
        frame, head = bridge(self.spark, rows, columns, self.calendar)
        return Source(frame=frame, small=small, head=head)

    def _through_spark(self, location: Location, error: InputError | Unreachable) -> Source:
        from evallib.inputs.bridge import spark_only_frame

        # On a cluster a plain path may be on HDFS, and with Connect on the server.
        hopeful = isinstance(error, Unreachable) or not is_local(self.spark)
        hopeful |= scheme_of(location.path or "") == "hdfs"
        if hopeful and (frame := spark_only_frame(self.spark, location)) is not None:
            return self._of_frame(frame, None)
        raise error

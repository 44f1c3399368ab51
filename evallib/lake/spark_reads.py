"""Bringing rows of a Delta or Iceberg table to the driver, in as few Spark queries as may be."""

import json
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

from evallib.lake.base import plain
from evallib.tables import TABLES


class Reads:
    """A cache for the report, which reads dozens of slices that would each cost a Spark query.

    A small table is fetched whole and kept. Of a larger one, a small date is.
    """

    def __init__(self, frame: Callable[[str, date | None], DataFrame], most_rows: int) -> None:
        self._frame, self._most_rows = frame, most_rows
        self._kept: dict[tuple[str, date | None], pa.Table] = {}

    def keep(self, table: str, day: date, rows: pa.Table) -> None:
        self._kept[table, day] = rows

    def whole(self, table: str, day: date | None = None) -> pa.Table:
        if (table, day) not in self._kept:
            frame = self._frame(table, day)
            self._kept[table, day] = collect(frame, frame.columns, None)
        return self._kept[table, day]

    def read(
        self, table: str, day: date, columns: Sequence[str] | None, keep: pc.Expression | None
    ) -> pa.Table:
        listed = table != "runs" and not TABLES[table].lasting  # in `runs.table_rows`
        sizes = self.sizes(table) if listed and (table, day) not in self._kept else {}
        if (table, day) in self._kept:
            rows = self._kept[table, day]
        elif table == "runs" or (day in sizes and sum(sizes.values()) <= self._most_rows):
            rows = self.whole(table).filter(pc.field("as_of_date") == day)
        elif day in sizes and sizes[day] <= self._most_rows:
            rows = self.whole(table, day)
        else:
            frame = self._frame(table, day)
            return collect(frame, columns or frame.columns, keep)
        rows = rows if keep is None else rows.filter(keep)
        return rows if columns is None else rows.select(list(columns))

    def sizes(self, table: str) -> dict[date, int]:
        runs = self.whole("runs").select(["as_of_date", "table_rows"]).to_pylist()
        return {run["as_of_date"]: json.loads(run["table_rows"]).get(table, 0) for run in runs}


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return pa.schema((field.name, plain(field.type)) for field in to_arrow_schema(frame.schema))


def collect(frame: DataFrame, columns: Sequence[str], keep: pc.Expression | None) -> pa.Table:
    """The executors apply the filter, so only the rows that are wanted reach the driver."""
    schema, wanted = arrow_schema(frame), list(columns)

    def pack(batches: Any) -> Any:
        for batch in batches:
            rows = pa.Table.from_batches([batch]).rename_columns(schema.names).cast(schema)
            rows = (rows if keep is None else rows.filter(keep)).select(wanted)
            packed = [part.serialize().to_pybytes() for part in rows.to_batches()]
            yield pa.record_batch({"rows": pa.array(packed, pa.binary())})

    # mapInArrow fails on a name with a dot.
    numbered = frame.toDF(*(f"c{index}" for index in range(len(schema))))
    shape = pa.schema(map(schema.field, wanted))
    packed = numbered.mapInArrow(pack, "rows binary").collect()
    batches = [pa.ipc.read_record_batch(pa.py_buffer(row[0]), shape) for row in packed]
    return pa.Table.from_batches(batches, shape)

"""From compact rows to the rows that users see, which say what run and cohort they belong to."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.engine.session import DataFrame, SparkSession
from evallib.engine.shuffle import Output, Outputs
from evallib.engine.spark_sql import to_spark
from evallib.stats.arrays import Array
from evallib.stats.counted import Thresholds
from evallib.stats.keys import Keys, level_name
from evallib.tables.columns import ALL, COHORT, LABEL_CLASS, MODEL
from evallib.tables.declaration import Table
from evallib.tables.spill import Spill


@dataclass(frozen=True)
class Layout:
    """What all the tables of one run have in common."""

    evaluation: str
    as_of_date: date
    run_id: str
    dimensions: dict[str, str]
    """Each dimension's column."""
    classifiers: dict[str, tuple[str, str]]
    """With `label.classes`, each one's model and class."""

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(label_class for _, label_class in self.classifiers.values()))

    def describe(self, keys: Keys) -> pa.Table:
        """COHORT_COLUMNS and the dimensions' columns, for some cohorts of one level."""
        level, same = keys.level, partial(_repeated, length=len(keys))
        values = {name: keys[name].text() for name in level}
        words = [word for name in level for word in (", ", f"{name}=", values[name])][1:]
        columns = {
            "cohort_level": same(level_name(level)),
            "cohort_name": pc.binary_join_element_wise(*words, "") if level else same("overall"),
            "cohort_id": hexadecimal(keys.ids()),
            "parent_cohort_id": hexadecimal(keys.only(level[:-1]).ids()) if level else same(None),
        }
        for name, column in self.dimensions.items():
            columns[column] = values[name] if name in values else same(ALL)
        return pa.table(columns)

    def expand(self, schema: pa.Schema, compact: pa.Table, described: pa.Table) -> pa.Table:
        """Add the run's columns, and replace each cohort's position by its row of `described`."""
        run = self.evaluation, self.as_of_date, self.run_id
        columns = [pa.repeat(value, len(compact)) for value in run]
        for name, column in zip(compact.column_names, compact.columns, strict=True):
            if name == COHORT.name:
                columns += described.take(column).columns
            elif (
                name == MODEL.name
                and LABEL_CLASS.name in set(schema.names) - set(compact.column_names)
                and self.classifiers
            ):
                at = pc.index_in(column, pa.array(self.classifiers))
                columns += [
                    pa.array(x).take(at) for x in zip(*self.classifiers.values(), strict=True)
                ]
            else:
                columns.append(column)
        return pa.table(columns, schema=schema)


@dataclass(frozen=True)
class TableRows:
    """One run's rows of one table, held on the driver in compact form."""

    schema: pa.Schema
    layout: Layout
    compact: Sequence[pa.Table]
    """Each is of a single classifier and, in a table of verdicts, of a single metric."""
    described: pa.Table
    part_rows: int
    spill: Spill
    """Where the larger of `compact` lie."""

    @property
    def count(self) -> int:
        return sum(map(len, self.compact))

    @property
    def on_driver(self) -> bool:
        return True

    def parts(self) -> Iterator[pa.Table]:
        """The rows in parts of bounded size."""
        for rows in self.compact:
            for start in range(0, len(rows), self.part_rows):
                part = rows.slice(start, self.part_rows)
                yield self.layout.expand(self.schema, part, self.described)
                self.spill.put_away()

    def of(self, model: str, metric: str | None = None) -> pa.Table | None:
        """The compact rows of one classifier, and perhaps of one metric, if there are any."""
        wanted = {"model": model} | ({"metric": metric} if metric else {})
        found = [x for x in self.compact if x.select(list(wanted))[:1].to_pylist() == [wanted]]
        return pa.concat_tables(found) if found else None

    def arrow(self) -> pa.Table:
        return pa.concat_tables([*self.parts()] or [self.schema.empty_table()])

    def frame(self, spark: SparkSession) -> DataFrame:
        return to_spark(spark, self.arrow())


@dataclass(frozen=True)
class DetailRows(TableRows):
    """The rows of a table with many per cohort, which are built from passes' outputs when read."""

    table: Table
    thresholds: Thresholds
    passes: Sequence[Outputs]

    @property
    def count(self) -> int:
        return sum(outputs.count(self.table.detail) for outputs in self.passes)

    @property
    def on_driver(self) -> bool:
        return all(outputs.remote is None for outputs in self.passes)

    def parts(self) -> Iterator[pa.Table]:
        for outputs in self.passes:
            yield from map(self._builder, outputs.stream(self.table.detail))

    def frame(self, spark: SparkSession) -> DataFrame:
        """Rows that are on the executors are built there, and never pass through the driver."""
        if self.on_driver:
            return super().frame(spark)
        frame, build = to_spark(spark, self.schema.empty_table()), self._builder

        def task(batches: Any) -> Iterator[pa.RecordBatch]:
            for data in (data for batch in batches for data in batch.column(0).to_pylist()):
                yield from build(pickle.loads(data)).to_batches()

        for outputs in self.passes:
            if (remote := outputs.on_executors(self.table.detail)) is not None:
                frame = frame.union(remote.mapInArrow(task, frame.schema))
        return frame

    @property
    def _builder(self) -> partial[pa.Table]:
        return partial(_detail_rows, self.table, self.schema, self.layout, self.thresholds)


def _detail_rows(
    table: Table, schema: pa.Schema, layout: Layout, thresholds: Thresholds, output: Output
) -> pa.Table:
    cohorts, cohort = output.data.keys.distinct()
    [values] = table.build(output.data, thresholds.get(output.model), layout.classes)
    compact = table.compact(
        {"model": output.model, "cohort": cohort, **values}, bool(layout.classifiers)
    )
    return layout.expand(schema, compact, layout.describe(cohorts))


def hexadecimal(ids: Array) -> pa.Array:
    digits = pa.py_buffer(ids.astype(">u8").tobytes().hex().encode())
    return pa.Array.from_buffers(pa.binary(16), len(ids), [None, digits]).cast(pa.string())


def _repeated(text: str | None, length: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), length)

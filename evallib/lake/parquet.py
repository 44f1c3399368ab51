"""Result tables as plain Parquet: one file per table and date, replaced in one step."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from evallib.lake.base import WritableLake
from evallib.lake.columns import commented, filler
from evallib.tables import TABLES

if TYPE_CHECKING:
    import pyarrow.compute as pc

    from evallib.evaluation import Evaluation

_GROUP_ROWS = 1 << 17
_DATE = "as_of_date"
_FILE = re.compile(rf"/{_DATE}=(\d{{4}}-\d\d-\d\d)/data\.parquet$")
# Spark takes a table's columns from this file if there is one, and else from any one date.
_ALL_COLUMNS = "_common_metadata"


class ParquetLake(WritableLake):
    format = "parquet"

    def tables(self) -> list[str]:
        present = {info.base_name for info in self.folder.list()}
        return [table for table in TABLES if table in present and self.files(table)]

    def files(self, table: str) -> dict[date, fs.FileInfo]:
        found = ((_FILE.search(info.path), info) for info in self.folder.list(table, True))
        by_date = {date.fromisoformat(name[1]): info for name, info in found if name}
        return {day: by_date[day] for day in sorted(by_date)}

    def dates(self, table: str = "runs") -> list[date]:
        return list(self.files(table))

    def schema(self, table: str) -> pa.Schema:
        return _dated(pa.unify_schemas(self._schemas(table)))

    def stamp(self, table: str) -> object:
        return [(day, info.size, info.mtime_ns) for day, info in self.files(table).items()]

    def read(
        self,
        table: str,
        day: date,
        columns: Sequence[str] | None = None,
        filter: "pc.Expression | None" = None,
    ) -> pa.Table | None:
        import pyarrow.compute as pc
        import pyarrow.dataset as ds

        try:
            # Opened once, so that a file replaced meanwhile is still read whole.
            with self._open(_file(table, day)) as file:
                fragment = ds.ParquetFileFormat().make_fragment(
                    file, partition_expression=pc.field(_DATE) == day
                )
                wanted = None if columns is None else list(columns)
                return fragment.to_table(_dated(fragment.physical_schema), wanted, filter)
        except FileNotFoundError:
            return None

    def distinct(self, table: str, day: date, column: str) -> set[Any]:
        """Only for columns that are the same throughout a run, so the first row tells."""
        try:
            with self._open(_file(table, day)) as file:
                first = next(pq.ParquetFile(file).iter_batches(1, columns=[column]), None)
        except FileNotFoundError:
            return set()
        return set(first[column].to_pylist()) if first and first.num_columns else set()

    def scan(self, table: str) -> Any:
        import pyarrow.dataset as ds

        schema = self.schema(table)
        return ds.dataset(
            [info.path for info in self.files(table).values()],
            schema,
            "parquet",
            self.folder.filesystem,
            ds.partitioning(pa.schema([schema.field(_DATE)]), flavor="hive"),
            self.folder.path(table),
        )

    def publish(self, evaluation: "Evaluation") -> None:
        """Stage every table, then move them into place with `runs` last."""
        day, held = evaluation.layout.as_of_date, self.tables()
        moves: dict[str, str] = {}
        for table in TABLES:
            before = self._schemas(table) if table in held else []
            if table in evaluation.table_names:
                # The folder's name gives the date; pandas refuses a file that holds it too.
                parts: Iterable[pa.Table] = (p.drop_columns(_DATE) for p in evaluation.parts(table))
            elif before and day in self.files(table):
                parts = [before[0].empty_table()]
            else:
                continue
            moves[_file(table, day)] = staged = self.folder.stage()
            schema = self._write(staged, parts, before)
            if any(len(schema) > len(earlier) for earlier in before):
                moves[f"{table}/{_ALL_COLUMNS}"] = staged = self.folder.stage()
                self._write(staged, [schema.empty_table()], [])
        for target, staged in moves.items():
            self.folder.replace(staged, target)

    def _schemas(self, table: str) -> list[pa.Schema]:
        """Every date has the same columns, until a run with more leaves the list of them all."""

        def of(relative: str) -> pa.Schema:
            with self._open(relative) as file:
                return pq.ParquetFile(file).schema_arrow

        try:
            return [of(f"{table}/{_ALL_COLUMNS}")]
        except FileNotFoundError:
            dates = self.dates(table)  # both ends, in case that run was killed before its list
            return [of(_file(table, day)) for day in sorted({dates[0], dates[-1]}, reverse=True)]

    def _open(self, relative: str) -> pa.NativeFile:
        return self.folder.filesystem.open_input_file(self.folder.path(relative))

    def _write(self, path: str, parts: Iterable[pa.Table], before: list[pa.Schema]) -> pa.Schema:
        rest = iter(parts)
        held = [next(rest)]
        schema = commented(pa.unify_schemas([held[0].schema, *before]))
        texts = [field.name for field in schema if field.type == pa.string()]
        with pq.ParquetWriter(path, schema, self.folder.filesystem, use_dictionary=texts) as writer:
            for part in rest:
                if sum(map(len, held)) >= _GROUP_ROWS:
                    writer.write_table(_widened(held, schema))
                    held = []
                held.append(part)
            writer.write_table(_widened(held, schema))
        return schema


def _widened(parts: list[pa.Table], schema: pa.Schema) -> pa.Table:
    rows = pa.concat_tables(parts)
    for field in list(schema)[rows.num_columns :]:
        rows = rows.append_column(field, pa.repeat(pa.scalar(filler(field), field.type), len(rows)))
    return rows


def _file(table: str, day: date) -> str:
    return f"{table}/{_DATE}={day}/data.parquet"


def _dated(schema: pa.Schema) -> pa.Schema:
    return schema.insert(1, pa.field(_DATE, pa.date32()))

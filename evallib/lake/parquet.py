"""Result tables as plain Parquet: one file per table and date, replaced in one step."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from evallib.lake.base import WritableLake
from evallib.lake.comments import commented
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
        return _dated(self._stored_schema(table))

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
            before = self._stored_schema(table) if table in held else None
            if table in evaluation.table_names:
                # The folder's name gives the date; pandas refuses a file that holds it too.
                parts: Iterable[pa.Table] = (p.drop_columns(_DATE) for p in evaluation.parts(table))
            elif before is not None and day in self.files(table):
                parts = [before.empty_table()]
            else:
                continue
            staged = self.folder.stage()
            schema = self._write(staged, parts)
            if before is not None and set(schema.names) != set(before.names):
                moves[f"{table}/{_ALL_COLUMNS}"] = summary = self.folder.stage()
                self._write(summary, [pa.unify_schemas([before, schema]).empty_table()])
            moves[_file(table, day)] = staged
        for target, staged in moves.items():
            self.folder.replace(staged, target)

    def _stored_schema(self, table: str) -> pa.Schema:
        """Every date has the same columns, until a run with others leaves the list of them all."""
        try:
            file = self._open(f"{table}/{_ALL_COLUMNS}")
        except FileNotFoundError:
            file = self._open(_file(table, self.dates(table)[-1]))
        with file:
            return pq.ParquetFile(file).schema_arrow

    def _open(self, relative: str) -> pa.NativeFile:
        return self.folder.filesystem.open_input_file(self.folder.path(relative))

    def _write(self, path: str, parts: Iterable[pa.Table]) -> pa.Schema:
        rest = iter(parts)
        held = [next(rest)]
        schema = commented(held[0].schema)
        texts = [field.name for field in schema if field.type == pa.string()]
        with pq.ParquetWriter(path, schema, self.folder.filesystem, use_dictionary=texts) as writer:
            for part in rest:
                if sum(map(len, held)) >= _GROUP_ROWS:
                    writer.write_table(pa.concat_tables(held))
                    held = []
                held.append(part)
            writer.write_table(pa.concat_tables(held))
        return schema


def _file(table: str, day: date) -> str:
    return f"{table}/{_DATE}={day}/data.parquet"


def _dated(schema: pa.Schema) -> pa.Schema:
    return schema.insert(1, pa.field(_DATE, pa.date32()))

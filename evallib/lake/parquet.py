"""Result tables as plain Parquet: one file per table and date, replaced in one step."""

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from evallib.errors import EvallibError
from evallib.storage import locate
from evallib.tables import TABLES

if TYPE_CHECKING:
    from evallib.evaluation import Evaluation

_GROUP_ROWS = 1 << 17


class ParquetLake:
    def __init__(self, path: str) -> None:
        self.location = path
        self.filesystem, self.root = locate(path.rstrip("/"))

    def dates(self) -> list[date]:
        """The dates that `runs` has, oldest first."""
        found = self.filesystem.get_file_info(fs.FileSelector(f"{self.root}/runs", True, True))
        folders = [info.path.split("/")[-2] for info in found if info.base_name == "data.parquet"]
        return sorted(date.fromisoformat(folder.removeprefix("as_of_date=")) for folder in folders)

    def read(self, table: str, day: date) -> pa.Table | None:
        try:
            with self.filesystem.open_input_file(self._file(table, day)) as file:
                stored = pq.ParquetFile(file).read()
        except FileNotFoundError:
            return None
        return stored.add_column(1, "as_of_date", pa.repeat(pa.scalar(day), len(stored)))

    def publish(self, evaluation: "Evaluation") -> None:
        """Stage every table, then move them into place with `runs` last."""
        day = evaluation.layout.as_of_date
        staging = f"{self.root}/_staging/{evaluation.layout.run_id}"
        staged = []
        try:
            self.filesystem.create_dir(staging)
            for table in TABLES:
                if table in evaluation.table_names:
                    self._write(f"{staging}/{table}", evaluation.parts(table))
                elif (stale := self.read(table, day)) is not None:
                    self._write(f"{staging}/{table}", [stale.slice(0, 0)])
                else:
                    continue
                staged.append(table)
            for table in staged:
                self.filesystem.create_dir(self._file(table, day).rpartition("/")[0])
                self.filesystem.move(f"{staging}/{table}", self._file(table, day))
        except OSError as error:
            raise EvallibError(
                f"output.path: cannot write to {self.location} ({error})."
            ) from error
        finally:
            if self.filesystem.get_file_info(staging).type == fs.FileType.Directory:
                self.filesystem.delete_dir(staging)

    def _file(self, table: str, day: date) -> str:
        return f"{self.root}/{table}/as_of_date={day}/data.parquet"

    def _write(self, path: str, parts: Iterable[pa.Table]) -> None:
        # The folder's name gives the date; pandas refuses a file that holds it too.
        stored = (part.drop_columns("as_of_date") for part in parts)
        held = [next(stored)]
        texts = [field.name for field in held[0].schema if field.type == pa.string()]
        with pq.ParquetWriter(
            path, held[0].schema, self.filesystem, use_dictionary=texts
        ) as writer:
            for part in stored:
                if sum(map(len, held)) >= _GROUP_ROWS:
                    writer.write_table(pa.concat_tables(held))
                    held = []
                held.append(part)
            writer.write_table(pa.concat_tables(held))

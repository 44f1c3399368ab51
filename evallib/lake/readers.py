"""Reading a Delta or Iceberg output without Spark, through `deltalake` and `pyiceberg`."""

from abc import abstractmethod
from collections.abc import Callable
from datetime import date
from functools import cache
from importlib import import_module
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.engine.storage import is_s3, s3_options
from evallib.engine.table_formats import iceberg_versions
from evallib.lake.base import Lake, Names, plain
from evallib.lake.dialects import DUCKDB
from evallib.lake.folder import Folder
from evallib.tables import TABLES

_S3_OPTIONS = {
    "region": ("AWS_REGION", "s3.region"),
    "access_key": ("AWS_ACCESS_KEY_ID", "s3.access-key-id"),
    "secret_key": ("AWS_SECRET_ACCESS_KEY", "s3.secret-access-key"),
    "session_token": ("AWS_SESSION_TOKEN", "s3.session-token"),
    "role_arn": ("AWS_IAM_ROLE_ARN", "s3.role-arn"),
    "endpoint_override": ("AWS_ENDPOINT_URL", "s3.endpoint"),
}
"""pyarrow's names, with deltalake's and pyiceberg's."""


class _Reader(Lake):
    """Each table stays at the version that it had when it was first read."""

    package: str

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        import_module(self.package)
        self._table = cache(self._load)

    @abstractmethod
    def _load(self, table: str) -> Any:
        """None if there is no such table."""

    @abstractmethod
    def _batches(
        self, table: str, day: date | None = None, columns: Names = None
    ) -> pa.RecordBatchReader: ...

    def _storage_options(self) -> dict[str, str]:
        if not is_s3(self.location):
            return {}
        given = s3_options(self.folder.path().partition("/")[0])
        if "://" not in given.get("endpoint_override", "://"):
            given["endpoint_override"] = (
                f"{given.get('scheme', 'https')}://{given['endpoint_override']}"
            )
        own = self.format == "iceberg"
        return {theirs[own]: given[ours] for ours, theirs in _S3_OPTIONS.items() if ours in given}

    def tables(self) -> list[str]:
        present = {info.base_name for info in self.folder.list()}
        return [table for table in TABLES if table in present and self._table(table) is not None]

    def dates(self, table: str = "runs") -> list[date]:
        days = self._batches(table, columns=["as_of_date"]).read_all()["as_of_date"]
        return sorted(days.unique().to_pylist())

    def read(
        self, table: str, day: date, columns: Names = None, where: pc.Expression | None = None
    ) -> pa.Table | None:
        if self._table(table) is None:
            return None
        stream = self._batches(table, day, columns if where is None else None)
        schema = pa.schema(field.with_type(plain(field.type)) for field in stream.schema)
        parts = (pa.Table.from_batches([batch]).cast(schema) for batch in stream)
        kept = (part if where is None else part.filter(where) for part in parts)
        rows = pa.concat_tables([schema.empty_table(), *kept])
        return rows if columns is None else rows.select(list(columns))

    def scan(self, table: str, day: date | None = None) -> Any:
        return _Stream(self.schema(table), lambda: self._batches(table, day))


class _Stream:
    """An Arrow stream that starts afresh whenever it is read, and holds one batch at a time."""

    def __init__(self, schema: pa.Schema, start: Callable[[], pa.RecordBatchReader]) -> None:
        self._schema, self._start = schema, start

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        def batches() -> Any:
            for batch in self._start():
                yield batch.cast(self._schema)

        return pa.RecordBatchReader.from_batches(self._schema, batches()).__arrow_c_stream__()


class DeltaReader(_Reader):
    format, package = "delta", "deltalake"

    def schema(self, table: str) -> pa.Schema:
        return pa.schema(self._table(table).schema().to_arrow())

    def _load(self, table: str) -> Any:
        from deltalake import DeltaTable
        from deltalake.exceptions import TableNotFoundError

        options = self._storage_options()
        options |= {"AWS_ALLOW_HTTP": "true"} if "AWS_ENDPOINT_URL" in options else {}
        try:
            return DeltaTable(self.folder.address(table), storage_options=options or None)
        except TableNotFoundError:
            return None

    def _batches(
        self, table: str, day: date | None = None, columns: Names = None
    ) -> pa.RecordBatchReader:
        # Of deltalake's ways to read, this is the one that follows column mapping.
        from deltalake import QueryBuilder

        listed = "*" if columns is None else ", ".join(map(DUCKDB.name, columns))
        query = f"SELECT {listed} FROM t" + (f" WHERE as_of_date = DATE '{day}'" if day else "")
        stream = QueryBuilder().register("t", self._table(table)).execute(query)
        return pa.RecordBatchReader.from_stream(stream)


class IcebergReader(_Reader):
    format, package = "iceberg", "pyiceberg"

    def schema(self, table: str) -> pa.Schema:
        return self._table(table).schema().as_arrow()

    def _load(self, table: str) -> Any:
        from pyiceberg.table import StaticTable

        # Not from version-hint.text, which is written after the commit, and so can be behind.
        versions = iceberg_versions(self.folder.filesystem, self.folder.path(table))
        if not versions:
            return None
        newest = versions[max(versions)][0]
        return StaticTable.from_metadata(
            self.folder.address(f"{table}/metadata/{newest}"), self._storage_options()
        )

    def _batches(
        self, table: str, day: date | None = None, columns: Names = None
    ) -> pa.RecordBatchReader:
        rows = f"as_of_date = '{day}'" if day else "true"
        return self._table(table).scan(rows, tuple(columns or ["*"])).to_arrow_batch_reader()

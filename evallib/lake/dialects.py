"""What differs between the two SQL engines: quoting, and how each reaches a stored table.

A dialect's `source` is a relation that finds a table's files anew for each query, so that new runs
appear. Its `preamble` is what a session must be told before that means anything.
"""

import hashlib
import os
import re
from datetime import date

from evallib.engine.spark_sql import SUBSTITUTION, backquoted
from evallib.engine.storage import absolute
from evallib.errors import ConfigError
from evallib.lake.base import Lake


class DuckDb:
    def name(self, identifier: str) -> str:
        return '"' + identifier.replace('"', '""') + '"'

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def json_member(self, column: str, key: str) -> str:
        return f"json_extract_string({column}, '$.{key}')"

    def can_list(self, lake: Lake) -> bool:
        """DuckDB takes a backslash in a folder's name for a separator."""
        return os.sep == "\\" or "\\" not in lake.folder.address()

    def source(self, lake: Lake, table: str, day: date | None = None, by_name: bool = True) -> str:
        """`by_name` opens every date's file first, to match columns that only some of them have."""
        if not self.can_list(lake):
            raise ConfigError(
                f"DuckDB cannot list {lake.location}, because of its backslash. Rename the "
                "folder, or query it with `evallib sql` or Spark."
            )
        folder = re.sub("^s3a:", "s3:", lake.folder.address(table))
        if lake.format != "parquet":
            return f"{lake.format}_scan({self.text(folder)})"
        files = self.text(
            re.sub(r"[*?[]", r"[\g<0>]", folder) + f"/as_of_date={day or '*'}/data.parquet"
        )
        union = f"union_by_name = {str(by_name and lake.has_grown(table)).lower()}"
        if "=" not in folder:
            types = "hive_types = {'as_of_date': DATE}"
            return f"read_parquet({files}, {union}, {types})"
        # DuckDB would let a folder above the output, such as model=v2, replace that column.
        return (
            "(SELECT *, CAST(right(parse_dirpath(_evallib_file), 10) AS DATE) AS as_of_date "
            f"FROM read_parquet({files}, {union}, hive_partitioning = false, "
            "filename = '_evallib_file'))"
        )

    def preamble(self, lake: Lake) -> list[str]:
        return []

    def script(self, statements: list[str]) -> list[str]:
        return statements


class SparkSql:
    def name(self, identifier: str) -> str:
        return backquoted(identifier)

    def text(self, value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"

    def json_member(self, column: str, key: str) -> str:
        return f"get_json_object({column}, '$.{key}')"

    def source(self, lake: Lake, table: str, day: None = None, by_name: bool = True) -> str:
        folder = lake.folder.address(table)
        if lake.format == "iceberg":
            return f"{_catalog_name(lake.location)}.{table}"
        if lake.format == "parquet":
            folder = re.sub(r"[*?[\]{}\\]", r"\\\g<0>", folder)
        return f"{lake.format}.{self.name(folder)}"

    def preamble(self, lake: Lake) -> list[str]:
        if lake.format != "iceberg":
            return []
        # Spark's SQL reaches an Iceberg table only through a catalog. This kind is just a folder.
        key = f"spark.sql.catalog.{_catalog_name(lake.location)}"
        settings = {
            key: "org.apache.iceberg.spark.SparkCatalog",
            f"{key}.type": "hadoop",
            f"{key}.cache-enabled": "false",
            f"{key}.warehouse": lake.folder.address(),
        }
        return [f"SET {self.name(key)} = {self.name(value)}" for key, value in settings.items()]

    def script(self, statements: list[str]) -> list[str]:
        """As `verbatim` does. A view remembers the setting that it was created under."""
        if not any("${" in statement for statement in statements):
            return statements
        return [f"SET {SUBSTITUTION} = false", *statements, f"RESET {SUBSTITUTION}"]


def _catalog_name(location: str) -> str:
    return f"evallib_{hashlib.sha256(absolute(location).encode()).hexdigest()[:12]}"


Dialect = DuckDb | SparkSql
DUCKDB, SPARK = DuckDb(), SparkSql()
DIALECTS: dict[str, Dialect] = {"duckdb": DUCKDB, "spark": SPARK}

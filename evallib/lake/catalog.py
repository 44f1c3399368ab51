"""Result tables and their views in a database of Spark's catalog."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from pyspark.sql import SparkSession

from evallib.config import Tuning
from evallib.engine.progress import log
from evallib.engine.session import setting_of, unless_refused
from evallib.engine.spark_sql import cause, described, provider_of, run_sql
from evallib.errors import ConfigError, EvallibError
from evallib.lake.dialects import SPARK
from evallib.lake.folder import Folder
from evallib.lake.spark_tables import SPARK_ERRORS, SparkLake
from evallib.lake.views import COMPLETE_RUNS, LATEST_RUN, VIEWS, Views


class CatalogLake(SparkLake):
    def __init__(
        self, spark: SparkSession, database: str, format: str | None, tuning: Tuning
    ) -> None:
        self.spark, self.location, self.tuning = spark, database, tuning
        self._forget()
        try:
            self.format = self._settle(format)
        except SPARK_ERRORS as error:
            raise ConfigError(
                f"output.database: cannot open {database} ({cause(error)}). Check the name, and "
                "that this Spark has that catalog."
            ) from error
        self._require_jars()

    @cached_property
    def folder(self) -> Folder:  # type: ignore[override]
        """Where the database is kept. It is known only once the database exists."""
        place = described(self.spark, f"NAMESPACE {self.location}").get("Location")
        return Folder(place or "nowhere:/", self.tuning, writing=True)

    def name(self, table: str) -> str:
        return f"{self.location}.{table}"

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        try:
            if not self.spark.catalog.databaseExists(self.location):
                run_sql(self.spark, f"CREATE NAMESPACE IF NOT EXISTS {self.location}")
        except SPARK_ERRORS as error:
            raise EvallibError(
                f"output.database: cannot create {self.location} ({cause(error)})."
            ) from error
        with super().write_lock():
            yield

    def _exists(self, table: str) -> bool:
        found = super()._exists(table)
        if found:  # Iceberg's catalogs would go on showing the version that they loaded first
            with unless_refused():
                self.spark.catalog.refreshTable(self.name(table))
        return found

    def _settle(self, configured: str | None) -> str:
        """The format of the tables that are there, or as configured, or the catalog's own."""
        first, dot, _ = self.location.partition(".")
        catalog = first.strip("`") if dot else self.spark.catalog.currentCatalog()
        kind = setting_of(self.spark, f"spark.sql.catalog.{catalog}") or ""
        defined = kind or catalog == "spark_catalog"
        if not (defined or self.spark.catalog.databaseExists(self.location)):
            raise ConfigError(
                f"output.database: this Spark has no catalog {catalog!r}, or no database "
                f"{self.location} in it. Define the catalog in Spark's settings and create the "
                "database, or give a plain name."
            )
        own = configured or ("iceberg" if "iceberg" in kind.lower() else "delta")
        for table in self.tables()[:1]:
            held = provider_of(self.spark, self.name(table))
            if held not in ("delta", "iceberg") or held != (configured or held):
                raise ConfigError(
                    f"output.database: {self.name(table)} is there already, as {held or 'a view'} "
                    f"and not {own}. Change output.format, or give the evaluation another database."
                )
            return held
        for view in filter(super()._exists, [COMPLETE_RUNS, LATEST_RUN, *VIEWS]):
            raise ConfigError(
                f"output.database: {self.name(view)} is there already, and a view of evallib's "
                "would replace it. Give the evaluation another database."
            )
        return own

    def _update_views(self, dimensions: Iterable[str]) -> None:
        """Replacing a view can drop its grants, so one whose columns are right is left alone."""
        views = Views(
            self, SPARK, lambda table, **_: self.name(table), f"{self.location}.", dimensions
        )
        try:
            for view in map(views.define, views.names):
                name = self.name(view.name)
                held = self.spark.table(name).columns if super()._exists(view.name) else None
                if held != view.columns:
                    run_sql(self.spark, view.statement(views.prefix))
        except SPARK_ERRORS as error:
            log.warning("The catalog of %s takes no views (%s).", self.location, cause(error))

"""Whether a run's tasks go to Spark or to this machine's threads, and starting Spark only then."""

import os
from collections.abc import Callable
from functools import cached_property

from evallib.config import Config
from evallib.engine.session import SparkSession, get_session, running_session, spark_defaults
from evallib.engine.storage import scheme_of
from evallib.errors import ConfigError, EvallibError


class Engine:
    def __init__(self, config: Config, start: Callable[[], SparkSession] = get_session) -> None:
        self._config, self._start = config, start

    @cached_property
    def spark(self) -> SparkSession:
        """Besides tasks, it writes Delta and Iceberg, and makes the results' DataFrames."""
        return self._start()

    @property
    def running(self) -> SparkSession | None:
        """The session, where having it starts none that the run could do without."""
        return self.spark if self.insists or "spark" in vars(self) else running_session()

    @cached_property
    def insists(self) -> str | None:
        """Why the run takes Spark whatever its input is."""
        config = self._config
        if config.engine != "auto":
            return "`engine: spark` is set" if config.engine == "spark" else None
        if "PYSPARK_GATEWAY_PORT" in os.environ:
            return "spark-submit started the job"
        if "SPARK_REMOTE" in os.environ:
            return "SPARK_REMOTE is set"
        master = spark_defaults().get("spark.master", "local")
        if not master.startswith("local") or "--master" in os.environ.get(
            "PYSPARK_SUBMIT_ARGS", ""
        ):
            return "Spark's settings name a master"
        if config.input.path and scheme_of(config.input.path) != "file":
            return "the input is not on this machine"
        return None

    def needed(self, why: str) -> SparkSession:
        """The session, for an input that only Spark can read."""
        if self._config.engine == "local":
            raise ConfigError(f"engine: this run needs Spark, as {why}. Remove `engine: local`.")
        try:
            return self.spark
        except EvallibError as error:
            raise type(error)(f"{error} This run needs Spark, as {why}.") from error

    def choose(self, rows: int, in_memory: bool = False) -> tuple[SparkSession | None, str]:
        """For about so many rows that Arrow reads: the session, or None for threads; and why."""
        config = self._config
        if self.insists:
            return self.spark, self.insists
        if config.engine == "local":
            return None, "`engine: local` is set"
        work = rows * len(config.classifiers) * len(config.levels)
        if in_memory or work <= config.tuning.local_work:
            return None, "the input fits this machine"
        return self.needed(why := "the input is too large for one machine"), why

"""The main job: evaluate one date, and publish it."""

from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import TYPE_CHECKING, Any

from evallib.config.root import Config
from evallib.evaluation import Evaluation
from evallib.lake import history, output
from evallib.lake.base import WritableLake
from evallib.lake.local_spark import settings_for
from evallib.progress import log
from evallib.spark import get_session
from evallib.tables.details import KINDS
from evallib.window import window_for

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Published:
    evaluation: Evaluation
    report: str | None


def today() -> date:
    return datetime.now(timezone.utc).date()


def session(config: Config, writing: bool = False) -> "SparkSession":
    """The running session, or a local one with the jars and catalog that the config needs."""
    return get_session(lambda: settings_for(config, writing))


def open_output(config: Config, writing: bool = False) -> WritableLake:
    return output.open_output(config, lambda: session(config, writing))


def run(spark: "SparkSession", config: Config, as_of: date, data: Any = None) -> Evaluation:
    lake = output.open_output(config, lambda: spark)
    return publish(spark, config, lake, as_of, data).evaluation


def publish(
    spark: "SparkSession", config: Config, lake: WritableLake, as_of: date, data: Any = None
) -> Published:
    window = window_for(config.input, as_of)
    evaluation = Evaluation(
        spark,
        config,
        as_of,
        data,
        every_table=True,
        earlier=lambda: history.earlier_profiles(lake, as_of, window),
    )
    try:
        # Every pass over the input comes first: one may refuse it, and other runs wait for a turn.
        for table in (table for table in evaluation.table_names if table not in KINDS):
            evaluation.bare(table)
        log.info("Writing the tables")
        with lake.turn():
            output.require_own(lake, config, as_of)
            lake.publish(evaluation)
            return Published(evaluation, _write_report(lake, as_of))
    except BaseException:
        evaluation.close()
        raise


def _write_report(lake: WritableLake, as_of: date) -> str | None:
    if not lake.takes_files:
        log.warning("No report: files cannot be put in %s. Set output.reports.", lake.location)
        return None
    from evallib.report.publish import write_run_report

    return write_run_report(lake, as_of)

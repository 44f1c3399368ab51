"""The main job: evaluate one date, and publish it."""

from datetime import date, datetime, timezone
from typing import TYPE_CHECKING, Any

from evallib.config.root import Config
from evallib.errors import ConfigError
from evallib.evaluation import Evaluation
from evallib.lake import history
from evallib.lake.folder import Folder
from evallib.lake.parquet import ParquetLake
from evallib.progress import log
from evallib.window import window_for

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def today() -> date:
    return datetime.now(timezone.utc).date()


def open_output(config: Config) -> ParquetLake:
    if not config.output or not config.output.path:
        raise ConfigError("output: say where the tables go, with output.path.")
    lake = ParquetLake(Folder(config.output.path))
    history.require_same_evaluation(lake, config.name)
    return lake


def run(spark: "SparkSession", config: Config, as_of: date, data: Any = None) -> Evaluation:
    lake = open_output(config)
    window = window_for(config.input, as_of)
    evaluation = Evaluation(
        spark,
        config,
        as_of,
        data,
        every_table=True,
        earlier=lambda: history.earlier_profiles(lake, as_of, window),
    )
    log.info("Writing the tables")
    with lake.folder.turn():
        lake.publish(evaluation)
    return evaluation

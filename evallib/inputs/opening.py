"""Choosing how to read an input."""

from pyspark.sql import DataFrame, SparkSession

from evallib.config.root import Config
from evallib.errors import ConfigError
from evallib.inputs.columns import wanted_columns
from evallib.inputs.feed import Feed
from evallib.inputs.files import fingerprint, list_files
from evallib.inputs.frames import frame_feed, select_wanted
from evallib.inputs.ledger import Ledger
from evallib.inputs.parquet import parquet_feed
from evallib.inputs.rows import Decoder
from evallib.window import Window


def open_input(
    spark: SparkSession, config: Config, window: Window | None, data: DataFrame | None = None
) -> Feed:
    """Check the input's columns against the config, pin it, and read a sample."""
    if data is not None:
        return frame_feed(select_wanted(data, config))
    source = config.input
    if source.table:
        return frame_feed(select_wanted(spark.table(source.table), config))
    if not source.path:
        raise ConfigError("input: say where the predictions are, with input.path or input.table.")
    filesystem, files = list_files(source.path, "input.path")
    wanted = wanted_columns(config)
    if (source.format or ("csv" if files[0].path.endswith(".csv") else "parquet")) == "csv":
        frame = spark.read.options(
            header=True, multiLine=True, escape='"', enforceSchema=False, mode="FAILFAST"
        ).csv(source.path)
    else:
        needs_spark = source.where or any(column.sql for column in wanted.values())
        if not needs_spark and (direct := parquet_feed(spark, filesystem, files, wanted)):
            return direct
        frame = spark.read.parquet(source.path)
    return frame_feed(select_wanted(frame, config), fingerprint(files))


def check_input(spark: SparkSession, config: Config) -> None:
    """Check the config against the input's columns and its first rows, without a scan."""
    list(Decoder(config).chunks(open_input(spark, config, None).sample, Ledger()))

"""The same answer from other engines: confusion counts and AUC for every cohort.

Each returns an Arrow table with the dimensions (NULL where a level leaves one out), `model`,
`tp`, `fp`, `fn`, `tn` and `auc`.
"""

from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from benchmarks.measure import DATA
from benchmarks.workloads import THRESHOLD, Workload

BINS = 1024


def _level_query(work: Workload, level: tuple[str, ...], score: str, exact: bool, rows: str) -> str:
    keys = "".join(f"{name}, " for name in level)
    shown = (
        f"CAST({name if name in level else 'NULL'} AS STRING) AS {name}" for name in work.dimensions
    )
    weight, flag = "w" if work.weighted else "1", f"CAST({score} >= {THRESHOLD} AS INT)"
    label = f"CAST(diabetic = {work.scores.index(score)} AS INT)" if work.by_class else "diabetic"
    flag = f"CAST({score} = greatest({', '.join(work.scores)}) AS INT)" if work.by_class else flag
    pos, neg = f"{label} * {weight}", f"(1 - {label}) * {weight}"
    bin_of = score if exact else f"CAST(floor({score} * {BINS}) AS INT)"
    return f"""
        SELECT '{score}' AS model, {", ".join(shown)},
               CAST(sum(tp) AS DOUBLE) AS tp, CAST(sum(fp) AS DOUBLE) AS fp,
               CAST(sum(pos - tp) AS DOUBLE) AS fn, CAST(sum(neg - fp) AS DOUBLE) AS tn,
               sum(pos * (up_to - neg / 2)) / nullif(sum(pos) * sum(neg), 0) AS auc
        FROM (SELECT *, sum(neg) OVER ({"PARTITION BY " + ", ".join(level) if level else ""}
                                       ORDER BY bin ROWS UNBOUNDED PRECEDING) AS up_to
              FROM (SELECT {keys} {bin_of} AS bin,
                           sum({pos}) AS pos, sum({neg}) AS neg,
                           sum({pos} * {flag}) AS tp, sum({neg} * {flag}) AS fp
                    FROM {rows} GROUP BY ALL))
        GROUP BY ALL"""


def _query(work: Workload, score: str, exact: bool, by_school: str = "predictions") -> str:
    # A query per level beats GROUPING SETS in both engines.
    return " UNION ALL ".join(
        _level_query(work, level, score, exact, by_school if "school" in level else "predictions")
        for level in [(), *work.levels]
    )


def read(spark: SparkSession, work: Workload) -> DataFrame:
    folder = str(work.write(DATA))
    if work.format == "csv":
        columns = (
            "school string, class string, sex string, ethnicity string, diabetic int, risk double"
        )
        return spark.read.csv(folder, columns, header=True)
    frame = spark.read.parquet(folder)
    return (
        frame.join(spark.read.parquet(f"{folder}_labels"), "pupil", "left")
        if work.separate_labels
        else frame
    )


def spark_sql(predictions: DataFrame, work: Workload, exact: bool = False) -> pa.Table:
    # Spread by school, a level needs one shuffle and not two. One huge school would undo the gain.
    predictions.createOrReplaceTempView("predictions")
    spread = predictions if work.largest_share else predictions.repartition("school")
    spread.createOrReplaceTempView("by_school")
    queries = (_query(work, score, exact, "by_school") for score in work.scores)
    return pa.concat_tables(predictions.sparkSession.sql(query).toArrow() for query in queries)


def duckdb_bins(folder: Path, work: Workload) -> pa.Table:
    with duckdb.connect() as connection:
        connection.read_parquet(f"{folder}/*.parquet").create_view("predictions")
        return connection.sql(_query(work, "risk", exact=False)).to_arrow_table()


def _polars_rows(folder: Path, work: Workload) -> pl.LazyFrame:
    return (
        pl.scan_parquet(f"{folder}/*.parquet")
        .select(
            pl.col(work.dimensions).cast(pl.Categorical),
            "risk",
            pos=pl.col("diabetic") == 1,
            flag=pl.col("risk") >= THRESHOLD,
            everyone=pl.lit(0, pl.UInt8),
        )
        .collect()
        .lazy()
    )


def _polars_answer(levels: list[pl.LazyFrame], work: Workload) -> pa.Table:
    return (
        pl.concat([level.collect() for level in levels], how="diagonal")
        .select(
            pl.col(work.dimensions).cast(pl.String),
            "tp",
            "fp",
            model=pl.lit("risk"),
            fn=pl.col("p") - pl.col("tp"),
            tn=pl.col("n") - pl.col("fp"),
            auc=(pl.col("u") / pl.col("p") / pl.col("n")).fill_nan(None),
        )
        .to_arrow()
    )


def polars_bins(folder: Path, work: Workload) -> pa.Table:
    pos, neg, flag = pl.col("pos"), pl.col("neg"), pl.col("flag")
    rows = _polars_rows(folder, work).with_columns(
        bin=(pl.col("risk") * BINS).cast(pl.UInt16), tp=pos & flag, fp=~pos & flag, neg=~pos
    )
    levels = [
        rows.group_by(*level, "bin")
        .agg(pl.col("pos", "neg", "tp", "fp").sum())
        .sort("bin")
        .group_by(level)
        .agg(
            pl.col("tp", "fp").sum(),
            p=pos.sum(),
            n=neg.sum(),
            u=(pos * (neg.cum_sum() - neg / 2)).sum(),
        )
        for level in [("everyone",), *work.levels]
    ]
    return _polars_answer(levels, work)


def polars_ranks(folder: Path, work: Workload) -> pa.Table:
    pos, flag = pl.col("pos"), pl.col("flag")
    rows, p = _polars_rows(folder, work), pl.col("p").cast(pl.Float64)
    levels = [
        rows.group_by(level)
        .agg(
            tp=(pos & flag).sum(),
            fp=(~pos & flag).sum(),
            p=pos.sum(),
            n=(~pos).sum(),
            ranks=pl.col("risk").rank().filter(pos).sum(),
        )
        .with_columns(u=pl.col("ranks") - p * (p + 1) / 2)
        for level in [("everyone",), *work.levels]
    ]
    return _polars_answer(levels, work)

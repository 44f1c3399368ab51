"""Result tables reach Spark unchanged. This also runs on Spark 3.5, and through Spark Connect."""

from datetime import date, datetime, timezone

import chispa
import pyarrow as pa

from evallib.engine.spark_sql import to_spark

SCHEMA = pa.schema(
    {
        "a.b `c`": pa.string(),
        "count": pa.int64(),
        "rate": pa.float64(),
        "flag": pa.bool_(),
        "day": pa.date32(),
        "moment": pa.timestamp("us", "UTC"),
    }
)
DDL = "`a.b ``c``` string, count long, rate double, flag boolean, day date, moment timestamp"
ROWS = [
    (
        "北",
        2**53 + 1,
        0.1,
        True,
        date(2026, 3, 29),
        datetime(2026, 3, 29, 1, 30, 0, 7, timezone.utc),
    ),
    ("", 0, float("inf"), False, None, None),
    (None,) * 6,
]


def check_round_trip(spark):
    part = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in ROWS], SCHEMA)
    # Many chunks, and more rows than Spark sends in one batch.
    for table, rows in [(pa.concat_tables([part] * 4000), ROWS * 4000), (part.slice(0, 0), [])]:
        chispa.assert_df_equality(to_spark(spark, table), spark.createDataFrame(rows, DDL))


def test_types_nulls_and_empty_tables_survive(spark):
    check_round_trip(spark)

"""Small things that both reading and writing need of Spark SQL."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import pyarrow as pa

from evallib.engine.session import DataFrame, SparkSession, is_remote

SUBSTITUTION = "spark.sql.variable.substitute"


@contextmanager
def switched_off(spark: SparkSession, key: str) -> Iterator[None]:
    """Turn off a setting of the session that is on by default, and then put it back."""
    before = spark.conf.get(key) or "true"
    spark.conf.set(key, "false")
    try:
        yield
    finally:
        spark.conf.set(key, before)


def verbatim(spark: SparkSession, text: str) -> AbstractContextManager[None]:
    """Keep Spark from taking a `${...}` in some text for a variable, as it does even in quotes."""
    return switched_off(spark, SUBSTITUTION) if "${" in text else nullcontext()


def run_sql(spark: SparkSession, statement: str) -> None:
    with verbatim(spark, statement):
        spark.sql(statement)


def provider_of(spark: SparkSession, name: str) -> str | None:
    """The format of a catalog table, in lower case. None for a view."""
    return (described(spark, f"TABLE EXTENDED {name}").get("Provider") or "").lower() or None


def described(spark: SparkSession, what: str) -> dict[str, str]:
    return {row[0]: row[1] for row in spark.sql(f"DESCRIBE {what}").collect()}


def backquoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def cause(error: Exception) -> str:
    """The one line of a Spark error that says what went wrong."""
    lines = [line.strip(": ") for line in str(error).splitlines() if line.strip()]
    telling = [line for line in lines if not line.startswith("An error occurred while calling")]
    return (telling or [type(error).__name__])[0][:400].rstrip(".;")


def to_spark(spark: SparkSession, table: pa.Table) -> DataFrame:
    import pyspark
    from pyspark.sql.pandas.types import from_arrow_schema

    schema = from_arrow_schema(table.schema)  # Connect cannot find that of an empty table
    if not pyspark.__version__.startswith("3."):
        return spark.createDataFrame(table, schema)

    import pandas as pd

    # Spark 3.5 takes Arrow only by way of pandas. Arrow-backed columns keep NULL apart from NaN.
    frame = table.combine_chunks().to_pandas(types_mapper=pd.ArrowDtype)
    for field in (field for field in table.schema if pa.types.is_nested(field.type)):
        cells = table[field.name].to_pylist()  # Spark goes through these one by one in any case
        cells = (
            [x if x is None else dict(x) for x in cells] if pa.types.is_map(field.type) else cells
        )
        frame[field.name] = pd.Series(cells, dtype=object)
    if is_remote(spark):
        return spark.createDataFrame(frame, schema)
    # createDataFrame goes row by row unless a setting of the user's session is changed.
    return spark._create_from_pandas_with_arrow(frame, schema, "UTC")


def items(sequence: Any) -> list[Any]:
    """Those of a Scala sequence."""
    indexed = sequence.toIndexedSeq()
    return [indexed.apply(at) for at in range(indexed.size())]


def class_of(java_object: Any) -> str:
    return str(java_object.getClass().getSimpleName())

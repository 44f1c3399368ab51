"""A frame's files are read directly only where that gives the frame's own rows."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import evallib
from evallib.engine.session import is_remote
from tests import oracles
from tests.support import by_name, predictions, write_parquet

SETTINGS = {"label": "y", "models": {"m": {"score": "s", "threshold": 0.4}}, "cohorts": ["school"]}


def check(frame, directly, tuning=None, **source):
    result = evallib.evaluate(None if source else frame, **SETTINGS, **source, tuning=tuning)
    assert directly in (None, result.reader.startswith("Arrow")), (result.reader, source)
    found = by_name(result)
    rows = pd.DataFrame(frame.select("y", "s", "school").collect(), columns=["y", "s", "school"])
    rows["school"] = rows["school"].fillna("(missing)")
    expected = dict(oracles.cohorts_of(rows, [["school"]]))
    assert found.keys() == expected.keys()
    for name, members in expected.items():
        cells = oracles.confusion(members["y"], members["s"] >= 0.4)
        assert {cell: found[name][cell] for cell in cells} == cells


@pytest.fixture
def stored(spark, tmp_path):
    if is_remote(spark):
        pytest.skip("Spark Connect does not show a frame's plan")
    return write_parquet(predictions(400), tmp_path / "a b%20é", files=3)


def test_a_plain_frame_is_read_from_its_files(spark, stored, either_way):
    frame = spark.read.parquet(stored).select("s", "y", "school")
    write_parquet(predictions(50), Path(stored) / "later")
    check(frame, directly=True, tuning=either_way)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.where("sex = 'F'"),
        lambda frame: frame.limit(1000),
        lambda frame: frame.union(frame),
        lambda frame: frame.withColumn("s", 1 - F.col("s")),
    ],
)
def test_any_other_frame_is_left_to_spark(spark, stored, change):
    check(change(spark.read.parquet(stored)), directly=False)


def test_a_cached_frame_keeps_its_rows(spark, stored):
    frame = spark.read.parquet(stored).cache()
    frame.count()
    check(frame, directly=False)
    frame.unpersist()


def test_folder_values_keep_the_type_that_spark_gave_them(spark, tmp_path):
    for school in ("042", "7"):
        write_parquet(predictions(50).drop(columns="school"), tmp_path / f"school={school}")
    check(spark.read.parquet(str(tmp_path)), directly=not is_remote(spark))


def test_a_renamed_column_is_read_under_its_stored_name(spark, stored):
    check(spark.read.parquet(stored).drop("school").withColumnRenamed("sex", "school"), True)


def test_the_files_are_those_that_spark_scans(spark, stored):
    check(spark.read.parquet(stored, stored), directly=True)
    pq.write_metadata(pq.read_schema(f"{stored}/0.parquet"), f"{stored}/_common_metadata")
    shutil.copy(f"{stored}/0.parquet", f"{stored}/_metadata")
    check(spark.read.parquet(stored), directly=True)
    write_parquet(predictions(100), Path(stored) / "day=1")
    assert spark.read.parquet(stored).count() == 100
    check(spark.read.parquet(stored), directly=True)


@pytest.mark.parametrize("kind", ["date", "string", "int"])
def test_a_window_on_partitions_opens_no_other_files(spark, stored, tmp_path, kind):
    day = F.when(F.col("sex") == "F", "2026-03-10").otherwise("2026-01-01")
    day = F.translate(day, "-", "") if kind == "int" else day
    frame = spark.read.parquet(stored).withColumn("day", day.cast(kind))
    frame.write.partitionBy("day", "school").parquet(path := str(tmp_path / "days"))
    partitioned = spark.read.schema(frame.schema).parquet(path)
    for file in Path(path).glob("day=2026*01/*/*.parquet"):
        file.write_text("spoilt")
    result = evallib.evaluate(partitioned, **SETTINGS, date_column="day", date="2026-03-10")
    assert result.reader.startswith("Arrow")
    expected = dict(frame.where("sex = 'F'").groupBy("school").count().collect())
    assert {
        x["school"]: x["n"] for x in by_name(result, cohort_level="school").values()
    } == expected


def test_a_check_that_a_plugin_makes_in_the_optimiser_is_made(spark, stored):
    catalyst, frame = "org.apache.spark.sql.catalyst", spark.read.parquet(stored)
    compiler = spark._jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(f"""
        public class Deny extends {catalyst}.rules.Rule {{
            public {catalyst}.trees.TreeNode apply({catalyst}.trees.TreeNode plan) {{
                throw new SecurityException("access denied");
            }}
        }}""")
    rule = compiler.getClassLoader().loadClass("Deny").newInstance()
    set_rules = getattr(spark._jsparkSession.experimental(), "extraOptimizations_$eq")
    set_rules(spark._jvm.PythonUtils.toSeq([rule]))
    try:
        with pytest.raises(Exception, match="access denied"):
            evallib.evaluate(frame, **SETTINGS)
    finally:
        set_rules(spark._jvm.PythonUtils.toSeq([]))

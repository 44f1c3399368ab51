"""A frame's files are read directly only where that gives the frame's own rows."""

from pathlib import Path

import pandas as pd
import pytest
from pyspark.sql import functions as F

import evallib
from evallib.engine.session import is_remote
from tests import oracles
from tests.support import by_name, predictions, write_parquet

SETTINGS = {"label": "y", "models": {"m": {"score": "s", "threshold": 0.4}}, "cohorts": ["school"]}


def check(frame, directly, tuning=None, **source):
    result = evallib.evaluate(None if source else frame, **SETTINGS, **source, tuning=tuning)
    assert result.reader.startswith("Arrow" if directly else "Spark"), (result.reader, source)
    found = by_name(result)
    rows = pd.DataFrame(frame.select("y", "s", "school").collect(), columns=["y", "s", "school"])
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
        lambda frame: frame.drop("school").withColumnRenamed("sex", "school"),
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
    check(spark.read.parquet(str(tmp_path)), directly=False)

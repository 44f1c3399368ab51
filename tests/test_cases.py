"""Small inputs that trip other evaluation libraries, each with its right values."""

import json
from pathlib import Path

import pytest
from pyspark.sql import functions as F

import evallib
from tests.support import assert_checks

CASES = Path(__file__).parent / "cases"


def check(name, data, **settings):
    case = json.loads((CASES / name / "expected.json").read_text())
    keys = ("label", "positive", "score", "threshold", "weight", "cohorts")
    assert_checks(
        evallib.evaluate(data, **settings, **{key: case[key] for key in keys}), case["checks"]
    )


def as_frame(spark, name):
    return spark.read.csv(str(CASES / name / "data.csv"), header=True)


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_case(name):
    check(name, CASES / name / "data.csv")


@pytest.mark.parametrize(("name", "column"), [("float32-threshold", "s"), ("float32-weights", "w")])
def test_case_in_single_precision(spark, name, column, either_way):
    check(
        name,
        as_frame(spark, name).withColumn(column, F.col(column).cast("float")),
        tuning=either_way,
    )


@pytest.mark.parametrize("partitions", [1, 3, 7])
@pytest.mark.parametrize("name", ["tied-scores", "auc-across-partitions", "signed-zero-tie"])
def test_case_in_partitions(spark, name, partitions, on_executors):
    check(name, as_frame(spark, name).repartition(partitions), tuning=on_executors)

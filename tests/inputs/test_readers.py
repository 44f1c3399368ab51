"""A run says which reader it took, and why."""

import pytest

import evallib
from tests.support import predictions, write_parquet

SETTINGS = {"label": "y", "score": "s", "threshold": 0.4, "cohorts": ["school"]}
LARGE = {"tuning": {"sample_rows": 4, "driver_rows": 0}, "engine": "spark"}


@pytest.mark.parametrize(
    ("given", "settings", "said"),
    [
        ("pandas", {}, "Arrow, as the input is in memory"),
        ("pandas", {"where": "s > 0"}, "Arrow on the driver, then Spark, as input.where is SQL"),
        ("path", {}, "Arrow, as the input is plain files"),
        ("path", {"engine": "spark"}, "Arrow on the driver, as the input is plain files"),
        ("path", LARGE, "Arrow in Spark's tasks, as the input is plain files"),
        ("path", LARGE | {"where": "s > 0"}, "Spark, as input.where is SQL"),
        ("path", LARGE | {"entity": "id"}, "Arrow in Spark's tasks, as the input is plain files"),
        ("frame", LARGE, "Arrow in Spark's tasks, as the table is just its Parquet files"),
        ("filtered", {}, "Spark, as "),
    ],
)
def test_each_reader_gives_its_reason_and_the_same_counts(spark, tmp_path, given, settings, said):
    rows = predictions(200).assign(id=range(200))
    path = write_parquet(rows, tmp_path)
    data = {"pandas": rows, "path": path, "frame": (frame := spark.read.parquet(path))}
    result = evallib.evaluate(data.get(given, frame.where("s > 0")), **SETTINGS, **settings)
    assert result.reader.startswith(said)
    assert result.arrow("cohort_metrics")["tp"][0].as_py() == len(rows.query("y == 1 and s >= 0.4"))

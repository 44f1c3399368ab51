import re
from pathlib import Path

import pytest
from chispa import assert_df_equality

import evallib
from evallib.tables import TABLES
from evallib.tables.glossary import meaning
from tests.support import predictions, write_parquet


@pytest.mark.usefixtures("either_way")
def test_a_dataframe_and_a_path_give_the_same_spark_tables(spark, tmp_path):
    path = write_parquet(predictions(), tmp_path, files=2)
    settings = {"label": "y", "score": "s", "threshold": 0.4, "cohorts": [["school", "sex"]]}
    results = [evallib.evaluate(data, **settings) for data in (path, spark.read.parquet(path))]
    for table in ("cohort_metrics", "cohort_curves"):
        frames = [getattr(r, table).drop("run_id", "average_precision") for r in results]
        assert frames[0].count() >= 13
        assert_df_equality(*frames, ignore_row_order=True)


def test_every_column_of_every_table_is_explained(evaluate, tmp_path):
    model = {"score": "s", "threshold": 0.4, "thresholds": [0.2], "probability": True}
    for day in ("2026-03-01", "2026-03-02"):
        result = evaluate(
            predictions(),
            models={"a": model, "b": model},
            compare=[["a", "b"]],
            cohorts=["school"],
            output=tmp_path / "out",
            date=day,
        )
    reference = (Path(__file__).parents[1] / "docs" / "tables.md").read_text(encoding="utf-8")
    for table in TABLES:
        frame = getattr(result, table)
        assert frame.columns[:3] == ["evaluation", "as_of_date", "run_id"]
        assert [column for column in frame.columns if not meaning(column)] in ([], ["school"])
        assert frame.count() > 0
        if table != "shareable_metrics":
            stems = {
                re.sub("_(lo|hi|rows|squared)$", "", column): column for column in frame.columns
            }
            assert [
                c
                for stem, c in stems.items()
                if f"`{stem}`" not in reference and f"`{c}`" not in reference
            ] == []


def test_tables_keep_their_shape_when_there_is_nothing_to_compare(evaluate):
    full = evaluate(predictions(), cohorts=["school"])
    bare = evaluate(predictions(), cohorts=["school"], threshold=None)
    for table in ("cohort_metrics", "cohort_comparisons", "fairness_summary"):
        assert bare.arrow(table).schema == full.arrow(table).schema
    assert (
        len(bare.arrow("cohort_comparisons"))
        == len(evaluate(predictions()).arrow("fairness_summary"))
        == 0
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": "s", "treshold": 0.4}, "Did you mean 'threshold'"),
        ({}, "either score= or prediction="),
        ({"score": "s", "date": "March"}, "YYYY-MM-DD"),
    ],
)
def test_wrong_keywords(settings, message):
    with pytest.raises(evallib.ConfigError, match=message):
        evallib.evaluate("anywhere", label="y", **settings)

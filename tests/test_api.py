import json

import pytest
from chispa import assert_df_equality

import evallib
from evallib.tables import TABLES
from tests.support import predictions, write_parquet


def test_a_dataframe_and_a_path_give_the_same_spark_tables(spark, tmp_path, either_way):
    path = write_parquet(predictions(), tmp_path, files=2)
    settings = {"label": "y", "score": "s", "threshold": 0.4, "cohorts": [["school", "sex"]]}
    settings["tuning"] = either_way
    results = [evallib.evaluate(data, **settings) for data in (path, spark.read.parquet(path))]
    for table in ("cohort_metrics", "cohort_curves"):
        frames = [getattr(r, table).drop("run_id", "average_precision") for r in results]
        assert frames[0].count() >= 13
        assert_df_equality(*frames, ignore_row_order=True)


LASTING = ("releases", "shareable_metrics")
OF_HISTORY = ("cohort_changes", "cohort_drift")
MODEL = {"score": "s", "threshold": 0.4, "thresholds": [0.2], "probability": True}
EVERYTHING = {
    "models": {"a": MODEL, "b": MODEL},
    "compare": [["a", "b"]],
    "cohorts": ["school"],
}


def test_every_table_is_a_dataframe_with_its_declared_columns(evaluate, tmp_path):
    for day, release in [("2026-03-01", False), ("2026-03-02", True)]:
        result = evaluate(
            predictions(),
            **EVERYTHING,
            output=tmp_path / "out",
            privacy={"release": release},
            date=day,
        )
    for name, table in ((name, x) for name, x in TABLES.items() if not x.with_classes):
        frame = getattr(result, name)
        assert frame.columns == table.schema({"school": "school"}).names
        assert frame.count() == len(result.arrow(name)) >= (name != "weak_spots")


def test_a_result_makes_only_the_passes_that_its_tables_need(evaluate):
    result = evaluate(predictions(), **EVERYTHING)
    for table in ("cohort_metrics", "cohort_comparisons", "fairness_summary"):
        result.arrow(table)
    assert result.passes == ["Counting"]
    for table in ("model_comparisons", "cohort_curves", "cohort_calibration", "model_comparisons"):
        result.arrow(table)
    assert result.passes == ["Counting", "Pairing the models", "Counting"]
    assert "Passes: counting; pairing the models; counting." in str(result)


@pytest.mark.parametrize("first", ["runs", "cohort_curves", "model_comparisons"])
def test_the_record_of_a_run_does_not_depend_on_what_was_asked_first(evaluate, first):
    result = evaluate(predictions(), **EVERYTHING)
    result.arrow(first)
    rows = json.loads(result.arrow("runs")["table_rows"][0].as_py())
    assert list(rows) == [
        x for x in TABLES if x not in (*OF_HISTORY, "runs", *LASTING) and not TABLES[x].with_classes
    ]
    assert rows == {name: len(result.arrow(name)) for name in rows}


@pytest.mark.parametrize(
    ("table", "message"),
    [("cohort_metric", "Did you mean 'cohort_metrics'"), ("model_comparisons", "needs a pair")],
)
def test_a_table_that_the_run_lacks_is_an_error(evaluate, table, message):
    with pytest.raises(evallib.ConfigError, match=message):
        evaluate(predictions()).arrow(table)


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

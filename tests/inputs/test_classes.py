"""The score is that of the positive class."""

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.sql import functions as F
from sklearn.metrics import roc_auc_score

import evallib
from evallib.errors import InputError
from tests.inputs.reading import rows_of
from tests.report.pages import text
from tests.support import by_name, predictions

ASKS = r"neither the label's values nor.*'(s|probability)\[0\]'"


@pytest.fixture(scope="module")
def scored(spark):
    """Most loans are repaid, so that class gets index 0. Most borrowers are not insured."""
    rows = predictions(300, prevalence=0.7)
    rows["repaid"] = np.where(rows["y"], "yes", "no")
    rows["insured"] = np.where(np.arange(300) % 4, "no", "yes")
    frame = spark.createDataFrame(rows)
    for given, made in (("insured", "insured_index"), ("repaid", "label")):
        frame = StringIndexer(inputCol=given, outputCol=made).fit(frame).transform(frame)
    frame = VectorAssembler(inputCols=["s"], outputCol="features").transform(frame)
    return LogisticRegression(maxIter=5).fit(frame).transform(frame), roc_auc_score(rows.y, rows.s)


def auc(data, **settings):
    return by_name(evallib.evaluate(data, score="probability", **settings))["overall"]["auc"]


@pytest.mark.parametrize(
    "label",
    [
        {"column": "repaid", "positive": "yes"},
        {"column": "repaid", "positive": "no"},
        {"column": "y"},
        {"column": "label", "positive": 0},
    ],
)
def test_spark_mls_order_of_classes(scored, tmp_path, either_size, label):
    frame, expected = scored
    either_size["sample_rows"] = 100
    frame.write.parquet(path := str(tmp_path / "scored"))
    assert auc(frame, label=label, tuning=either_size) == pytest.approx(expected)
    assert auc(path, label=label, tuning=either_size) == pytest.approx(expected)


def test_the_order_survives_sql(scored, tmp_path):
    frame, expected = scored
    frame.write.parquet(path := str(tmp_path / "scored"))
    assert auc(path, label="repaid", positive="yes", where="s > 0") == pytest.approx(expected)


def test_rows_of_one_class_tell_only_with_the_names_of_the_indexes(scored):
    frame, name = scored[0].where("y = 1"), "probability"
    settings = {"data": frame, "cohorts": ["sex"], "models": {"m": {"score": name}}}
    found = rows_of(frame.sparkSession, label={"column": "repaid", "positive": "yes"}, **settings)
    assert sorted(row[2] for row in found) == sorted(row[name][0] for row in frame.collect())
    with pytest.raises(InputError, match=ASKS):
        rows_of(frame.sparkSession, **settings)


def test_the_indexes_of_a_feature_tell_nothing(scored):
    frame = scored[0]
    for data in (frame.drop("label"), frame.withColumn("repaid", F.lit(None).cast("string"))):
        with pytest.raises(InputError, match=ASKS):
            auc(data, label="repaid", positive="yes")


@pytest.mark.parametrize(
    ("labels", "positive", "element"),
    [
        ([1, 0], None, 1),
        ([True, False], "false", 0),
        ([1, -1], 1, 1),
        ([1, 2], 1, None),
        (["b", "a"], "b", None),
        (None, None, None),
    ],
)
def test_what_the_labels_values_tell(labels, positive, element):
    data = pa.table({"school": ["a", "b"], "y": labels or [1, 0], "s": [[0.25, 0.75]] * 2})
    label = labels and {"column": "y", "positive": positive}
    if element is None:
        with pytest.raises(InputError, match=ASKS):
            rows_of(None, data=data, label=label)
    else:
        assert rows_of(None, data=data, label=label)[0][2] == [0.25, 0.75][element]


def test_one_element_of_a_list_is_a_cohort():
    data = pa.table({"school": [["North", "South"]], "y": [1], "s": [0.5]})
    assert rows_of(None, data=data, cohorts=["school[0]"]) == [("North", 1, 0.5)]


def test_reversed_scores_are_the_first_thing_said(evaluate):
    rows = predictions().assign(wrong=lambda x: 1 - x.s, flag=lambda x: x.s < 0.4, noise=0.5)
    models = {x: {"score": x} for x in ("s", "wrong", "noise")} | {"flag": {"prediction": "flag"}}
    result = evaluate(rows, models=models)
    first, _, second, _, third, *_ = str(result).splitlines()
    assert first.startswith("The scores of wrong look reversed")
    assert second.startswith("The predictions of flag look reversed")
    assert third.startswith("evaluation, as of")
    assert text(result.report(internal=True)).count("Does it work? Its results look reversed") == 2
    assert "look reversed" in result.arrow("runs")["notes"][0].as_py()


def test_a_probability_may_miss_its_range_by_rounding(evaluate):
    rows = predictions(100)
    rows.loc[:1, "s"] = [1 + 4e-6, -1e-9]
    found = by_name(evaluate(rows, probability=True))["overall"]["brier"]
    assert found == pytest.approx(((rows.s.clip(0, 1) - rows.y) ** 2).mean(), abs=1e-14)
    with pytest.raises(InputError, match=r"outside 0 to 1: 1.01"):
        evaluate(rows.assign(s=1.01), probability=True)

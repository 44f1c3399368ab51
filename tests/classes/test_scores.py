"""Every form in which a model gives a score for each class."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.linalg import Vectors
from sklearn import metrics as sk

import evallib
from evallib import InputError
from evallib.cli import main
from tests.support import BY_CLASS, CLASSES, by_name, graded, write_parquet

pytestmark = pytest.mark.usefixtures("spark")
ROWS = graded(400)
MATRIX = ROWS[list(BY_CLASS["scores"].values())].to_numpy()
NAMED = [sorted(zip(CLASSES, x, strict=True), key=lambda y: y[1]) for x in MATRIX.tolist()]
FORMS = {
    "array": pa.array(MATRIX.tolist()),
    "map": pa.array(NAMED, pa.map_(pa.string(), pa.float64())),
    "object": pa.array(map(dict, NAMED)),
    "entries": pa.array([{"prob": p, "label": x.upper()} for x, p in row] for row in NAMED),
}


def averages(data, **settings):
    settings = {"label": "y", "classes": CLASSES, "score": "p", "probability": True} | settings
    row = by_name(evallib.evaluate(data, **settings), "cohort_averages")["overall"]
    return {x: row[x] for x in ("n", "accuracy", "f1_macro", "auc_macro", "log_loss", "brier")}


def with_scores(scores):
    return pa.table({"y": ROWS.y, "id": range(len(ROWS)), "p": scores})


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_what_columns_give(spark, tmp_path, either_way, form):
    expected = pytest.approx(averages(ROWS[1:], score=None, scores=BY_CLASS["scores"]))
    table = with_scores(FORMS[form].take(pa.array([None, *range(1, len(ROWS))])))
    pq.write_table(table, path := str(tmp_path / "rows.parquet"))
    assert averages(path, tuning=either_way) == expected
    if either_way:
        assert averages(spark.read.parquet(path), tuning=either_way, entity="id") == expected
        return
    assert averages(table) == averages(path, where="id >= 0") == expected
    if form != "map":
        (tmp_path / "rows.json").write_text("\n".join(map(json.dumps, table.to_pylist())))
        assert averages(tmp_path / "rows.json") == averages(table.to_pandas()) == expected


def test_an_array_of_fixed_size():
    fixed = pa.array(MATRIX.tolist(), pa.list_(pa.float64(), 3))
    assert averages(with_scores(fixed)) == averages(with_scores(FORMS["array"]))


def test_a_class_left_out_of_the_top_few_has_no_chance():
    top = pa.array([row[1:] for row in NAMED], FORMS["map"].type)
    zeroed = np.where(MATRIX.min(axis=1, keepdims=True) == MATRIX, 0, MATRIX)
    found = averages(with_scores(top))
    assert found["accuracy"] == averages(with_scores(FORMS["map"]))["accuracy"]
    truth = np.array(CLASSES) == ROWS.y.to_numpy()[:, None]
    assert found["brier"] == pytest.approx(((zeroed - truth) ** 2).sum(axis=1).mean())


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (pa.array(MATRIX[:, :2].tolist()), "arrays of length 2, for 3 classes"),
        (pa.array(MATRIX[:, 0]), "has one value a row"),
        (pa.array([{"low": 0.5, "High": 0.5}] * 400), "holds 'High', while label.classes"),
        (pa.array([[{"label": "low", "prob": 0.5}] * 2] * 400), "two scores for a class"),
        (pa.array([[{"a": 0.5, "b": 0.5}]] * 400), "such as label and prob"),
    ],
)
def test_scores_that_fit_no_classes_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        averages(with_scores(scores))


def test_sparse_vectors_go_by_the_numbers_of_their_classes(spark):
    dense = [[0.7, 0, 0.3], [0, 1, 0], [0.2, 0.3, 0.5], [0, 0.4, 0.6]]
    sparse = [Vectors.sparse(3, {at: x for at, x in enumerate(row) if x}) for row in dense]
    vectors = [sparse[0], sparse[1], Vectors.dense(dense[2]), sparse[3], None]
    frame = spark.createDataFrame(list(zip([0, 1, 2, 1, 0], vectors, strict=True)), ["y", "p"])
    found = averages(frame, classes=[2, 0, 1])
    assert (found["n"], found["accuracy"]) == (4, 0.75)
    assert found["log_loss"] == pytest.approx(sk.log_loss([0, 1, 2, 1], dense))


def test_spark_ml_output_is_bound_by_its_metadata(spark, tmp_path, on_executors):
    # The nurse's grades are the same words, numbered in another order.
    stages = [
        StringIndexer(inputCol="y", outputCol="label"),
        StringIndexer(inputCol="nurse", outputCol="nurse_index", stringOrderType="alphabetDesc"),
        VectorAssembler(inputCols=["p_low", "p_urgent", "nurse_index"], outputCol="features"),
        LogisticRegression(maxIter=5),
    ]
    model = Pipeline(stages=stages).fit(frame := spark.createDataFrame(ROWS))
    scored, order = model.transform(frame), model.stages[0].labels
    assert order != CLASSES
    rows = scored.select("label", "prediction", "probability").toPandas()
    scores = np.array([x.toArray() for x in rows.probability])
    expected = {
        "accuracy": sk.accuracy_score(rows.label, rows.prediction),
        "f1_macro": sk.f1_score(rows.label, rows.prediction, average="macro"),
        "auc_macro": sk.roc_auc_score(rows.label, scores, multi_class="ovr"),
        "log_loss": sk.log_loss(rows.label, scores),
    }
    scored.write.parquet(path := str(tmp_path / "scored"))
    for data, settings in [
        (scored, {}),
        (scored, {"tuning": on_executors}),
        (path, {}),
        (path, {"where": "sex <> ''"}),
        (scored, {"label": "label", "classes": [1, 2, 0]}),
    ]:
        found = averages(data, score="probability", **settings)
        assert {x: found[x] for x in expected} == pytest.approx(expected)


def draft(rows, folder, capsys):
    assert main(["init", write_parquet(rows, folder)]) == 0
    return yaml.safe_load(capsys.readouterr().out)


def test_init_drafts_a_config_that_runs(tmp_path, capsys):
    config = draft(ROWS, tmp_path, capsys)
    assert sorted(config["label"]["classes"]) == sorted(CLASSES)
    assert config["models"] == {
        "model_1": {"scores": BY_CLASS["scores"]},
        "nurse": {"prediction": "nurse"},
    }
    assert sorted(config["cohorts"]) == ["school", "sex"]
    assert len(evallib.evaluate(**config | {"output": None}).arrow("cohort_averages")) == 14


def test_init_does_not_guess_the_order_of_an_array(tmp_path, capsys):
    config = draft(ROWS[["y", "sex"]].assign(probability=list(MATRIX)), tmp_path, capsys)
    assert config["label"]["classes"] is None
    assert config["models"] == {"probability": {"score": "probability"}}

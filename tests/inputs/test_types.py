from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.linalg import Vectors

import evallib
from evallib.errors import ConfigError, InputError
from tests.inputs.reading import rows_of
from tests.support import by_name, predictions


def table(**columns):
    return pa.table({"school": ["a", "b"], "y": [1, 0], "s": [0.7, 0.1]} | columns)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (pa.array(["042", None], pa.large_string()), ["042", "(missing)"]),
        (pa.array([" NA", ""], pa.string_view()), ["NA", "(missing)"]),
        (pa.array(["b", None]).dictionary_encode(), ["b", "(missing)"]),
        (pa.array([b"a", b"b"]), ["a", "b"]),
        (pa.nulls(2), ["(missing)", "(missing)"]),
        (pa.array([7.0, float("nan")]), ["7", "(missing)"]),
        (pa.array([0.1, 2.5], pa.float32()), ["0.1", "2.5"]),
        (pa.array([2**64 - 1, 0], pa.uint64()), [str(2**64 - 1), "0"]),
        (pa.array([Decimal("1.50"), Decimal(2)]), ["1.50", "2.00"]),
        (pa.array([True, False]), ["true", "false"]),
        (pa.array([date(2026, 3, 8), None]), ["2026-03-08", "(missing)"]),
        (
            pa.array([datetime(2026, 3, 8), datetime(2026, 3, 8, 2, 30)], pa.timestamp("ns")),
            ["2026-03-08", "2026-03-08 02:30:00"],
        ),
        (
            pa.array([datetime(2026, 3, 8, 3, tzinfo=timezone.utc), None]),
            ["2026-03-07 22:00:00", "(missing)"],
        ),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_dimensions(spark, tmp_path, either_way, cells, names):
    if cells.type == pa.string_view():
        pytest.importorskip("pyarrow", "21", reason="older releases write no such Parquet")
    pq.write_table(table(school=cells), tmp_path / "a.parquet")
    expected = sorted(zip(names, [1, 0], [0.7, 0.1], strict=True))
    source = {"timezone": "America/New_York"}
    assert rows_of(spark, data=table(school=cells), input=source, tuning=either_way) == expected
    for where in (None, "s > 0 OR school IS NULL"):
        assert (
            rows_of(spark, tmp_path, input=source | {"where": where}, tuning=either_way) == expected
        )


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("s", pa.array([Decimal("0.7"), Decimal("0.1")], pa.decimal128(38, 18))),
        ("s", pa.array([" 0.7", "1e-1"]).dictionary_encode()),
        ("s", [[0.3, 0.7], [0.9, 0.1]]),
        ("s", pa.array([[0.3, 0.7], [0.9, 0.1]], pa.list_(pa.float64(), 2))),
        ("s[2]", [[0, 0, 0.7], [0, 0, 0.1, 0]]),
        ("S.Inner.p", [{"inner": {"p": 0.7}}, {"inner": {"p": 0.1}}]),
        ("s[1].P", [[{"p": 0.0}, {"p": x}] for x in (0.7, 0.1)]),
        ("s.a.b[0]", [{"a.b": [0.7]}, {"a.b": [0.1]}]),
    ],
)
def test_scores(spark, tmp_path, name, cells):
    pq.write_table(table(s=cells), tmp_path / "a.parquet")
    models, expected = {"m": {"score": name}}, [("a", 1, 0.7), ("b", 0, 0.1)]
    assert rows_of(spark, tmp_path, models=models) == expected
    assert rows_of(spark, data=spark.read.parquet(str(tmp_path)), models=models) == expected


def test_a_name_with_dots_wins_over_a_field(spark, tmp_path, either_way):
    names = {"s.p": [0.5, 0.25], "s": [{"p": 0.0}] * 2, "学 `校`": ["x", "y"], "label": [7, 7]}
    pq.write_table(table(**names), tmp_path / "a.parquet")
    settings = {"models": {"m": {"score": "s.p"}}, "cohorts": ["学 `校`"]}
    source = {"where": "label = 7 AND `学 ``校``` <> 'z' AND s.p = 0"}
    expected = [("x", 1, 0.5), ("y", 0, 0.25)]
    assert rows_of(spark, tmp_path, **settings, tuning=either_way) == expected
    assert rows_of(spark, tmp_path, input=source, **settings, tuning=either_way) == expected
    assert (
        rows_of(spark, data=spark.read.parquet(str(tmp_path)), **settings, tuning=either_way)
        == expected
    )


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("s", [[0.1, 0.2, 0.7]] * 2, r"length 3.*'s\[2\]'"),
        ("s[2]", [[0.3, 0.7]] * 2, r"length 2.*'s\[1\]'"),
        ("s", [{"p": 0.7}] * 2, r"such as 's\.p'"),
        ("s[0].q", [[{"p": 0.7}]] * 2, r"no column 's\[0\]\.q'"),
        ("s.q", [{"p": 0.7}] * 2, r"no column 's\.q'"),
        ("s", [date(2026, 1, 1)] * 2, "cannot be a score"),
    ],
)
def test_an_unclear_score_is_refused(name, cells, message):
    with pytest.raises(InputError, match=message):
        rows_of(None, data=table(s=cells), models={"m": {"score": name}})


def test_dense_and_sparse_vectors(spark, tmp_path, either_way):
    vectors = [
        Vectors.sparse(2, {0: 1.0}),
        Vectors.dense(0.25, 0.75),
        None,
        Vectors.sparse(2, {1: 1.0}),
        Vectors.sparse(2, {0: 0.5, 1: 0.5}),
        Vectors.sparse(2, {}),
    ]
    frame = spark.createDataFrame(
        [(at, 1, x) for at, x in enumerate(vectors)], ["school", "y", "s"]
    )
    expected = [("0", 1, 0.0), ("1", 1, 0.75), ("3", 1, 1.0), ("4", 1, 0.5), ("5", 1, 0.0)]
    frame.write.parquet(path := str(tmp_path / "vectors"))
    assert (
        rows_of(spark, data=frame, tuning=either_way)
        == rows_of(spark, path, tuning=either_way)
        == expected
    )
    assert rows_of(spark, data=frame.toPandas(), tuning=either_way) == expected


def test_straight_from_a_spark_ml_model(spark):
    rows = [(float(x % 5 > 1 or x > 15), Vectors.dense(x)) for x in range(20)]
    frame = spark.createDataFrame(rows, ["label", "features"])
    scored = LogisticRegression(maxIter=5).fit(frame).transform(frame)
    models = {"p": {"score": "probability", "threshold": 0.5}, "hard": {"prediction": "prediction"}}
    result = evallib.evaluate(scored, label="label", models=models)
    hits = scored.where("label = 1 AND prediction = 1").count()
    assert hits > 0
    assert [by_name(result, model=x)["overall"]["tp"] for x in models] == [hits, hits]


DIABETIC = {"column": "y", "positive": "diabetic"}


@pytest.mark.parametrize("flags", [[1, 0], [1, 1], [0.0, 0.0], [True, True], ["yes", "yes"]])
def test_a_prediction_spelled_unlike_the_label_is_refused(flags):
    data = table(y=["diabetic", "healthy"], s=flags)
    with pytest.raises(InputError, match=r"models\.m\.positive"):
        rows_of(None, data=data, label=DIABETIC, models={"m": {"prediction": "s"}})


@pytest.mark.parametrize(
    ("flags", "own", "scores"),
    [
        ([1, 1], {"positive": 1}, [1, 1]),
        ([True, False], {"positive": 1}, [1, 0]),
        (["healthy", "Healthy"], {}, [0, 0]),
        (["DIABETIC", "clear"], {}, [1, 0]),
    ],
)
def test_a_prediction_that_is_clear(flags, own, scores):
    data, models = table(y=["diabetic", "healthy"], s=flags), {"m": {"prediction": "s"} | own}
    assert [row[2] for row in rows_of(None, data=data, label=DIABETIC, models=models)] == scores


def test_further_spellings_of_a_label():
    data = pa.table({"school": list("abcde"), "y": ["T1", "t2 ", "no", "pre", "?"], "s": [0.5] * 5})
    label = {"column": "y", "positive": ["t1", "t2"], "negative": ["no", "pre"], "missing": "?"}
    assert [row[1] for row in rows_of(None, data=data, label=label)] == [1, 1, 0, 0, 2]
    with pytest.raises(InputError, match=r"'\?'.*label\.missing"):
        rows_of(None, data=data, label=label | {"missing": []})


@pytest.mark.parametrize("name", ["seen.at", "seen.all[0]"])
def test_a_nested_instant_is_put_in_the_configs_zone(spark, tmp_path, either_way, name):
    instant = "timestamp'2026-03-09 20:00:00Z'"
    frame = spark.range(9).selectExpr(
        "'a' AS school",
        "1 AS y",
        "0.5D AS s",
        f"named_struct('n', 1, 'at', {instant}, 'all', array({instant})) AS seen",
    )
    frame.write.parquet(path := str(tmp_path / "rows"))
    source = {"date_column": name, "timezone": "Asia/Shanghai"}
    expected = [("2026-03-10 04:00:00", 1, 0.5)] * 9
    settings = {"cohorts": [name], "tuning": either_way}
    assert rows_of(spark, path, input=source, **settings) == expected
    assert rows_of(spark, path, input=source | {"where": "s > 0"}, **settings) == expected
    assert rows_of(spark, data=frame, input=source, **settings) == expected


@pytest.mark.parametrize(
    "sql", ["explode(tags)", "explode_outer(tags)", "inline(array(struct(1)))", "max(s)"]
)
def test_a_dimension_cannot_multiply_or_drop_rows(spark, sql):
    with pytest.raises(ConfigError, match=r"^dimensions.*(one value for each row|GROUP_BY)"):
        rows_of(spark, data=table(tags=[["a", "b"], []]), dimensions={"tag": sql}, cohorts=["tag"])


@pytest.mark.parametrize(
    ("weight", "kind", "message"),
    [
        (1e19, "count", "over 1e\\+15"),
        (1e200, "sampling", "over 1e\\+15"),
        (1e15, "count", "add up to"),
    ],
)
def test_weights_that_would_overflow_are_refused(evaluate, weight, kind, message):
    with pytest.raises(InputError, match=message):
        evaluate(predictions(20_000).assign(w=weight), weight={"column": "w", "kind": kind})


def test_the_largest_count_weights_are_counted_exactly(evaluate):
    rows = predictions(100)
    weighted = evaluate(
        rows.assign(w=10**13 - 1), weight={"column": "w", "kind": "count"}, cohorts=["sex"]
    )
    found, plain = by_name(weighted)["overall"], by_name(evaluate(rows))["overall"]
    assert (found["n"], found["tp"]) == (10**15 - 100, plain["tp"] * (10**13 - 1))
    assert [found[x] for x in ("auc", "mcc")] == pytest.approx([plain["auc"], plain["mcc"]])
    assert "It finds" in weighted.report(internal=True)

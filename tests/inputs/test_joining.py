from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import evallib
from evallib.cli import main
from evallib.errors import InputError
from tests.inputs.reading import AS_OF, read
from tests.support import write_config, write_parquet


def test_duplicates_that_agree_multiply_nothing(join, either_way):
    outcomes = [(1, "1"), (1, "1.0"), (1, "true"), (2, "0"), (2, "wait"), (3, ""), (None, "1")]
    assert join([1, 2, 3, 4, None, 1], outcomes, "csv", missing="wait") == [1, 0, 2, 2, 2, 1]


@pytest.mark.parametrize(
    ("ours", "theirs", "kind"),
    [
        (["042", " 7", "x"], [42, 7], "parquet"),
        ([42, 7, 9], ["042", "7.0"], "csv"),
        ([12345678901.0, 7.0, None], [12345678901, 7], "parquet"),
        ([2**62 + 1, 2**62 + 2, 2**62], [2**62 + 1, 2**62 + 2], "csv"),
        ([Decimal("42.00"), Decimal("7.00"), Decimal("7.50")], [42, 7], "parquet"),
        (["042", "42", "0042"], ["042", "42"], "csv"),
        ([1001, 2002003, 1], ["1,001", "2 002 003"], "csv"),
        (["P12", "7", "x"], ["Ｐ１２", "７"], "csv"),
        (["a", "b", "NA"], ["a", "b", "NA"], "csv"),
        ([date(2026, 3, x) for x in (1, 2, 3)], ["2026-03-01", "2026-03-02"], "csv"),
        ([datetime(2026, 3, x) for x in (1, 2, 3)], [date(2026, 3, x) for x in (1, 2)], "parquet"),
    ],
)
def test_keys_of_differing_types(join, ours, theirs, kind):
    assert join(ours, list(zip(theirs, [1, 0, 1], strict=False)), kind) == [1, 0, 2]


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (["P1", "P2"], [1, 2], "no row of the input finds a label.*'P1'.*'1'"),
        (["042", "142"], ["42", "142"], "'042' where the labels have '42'.*leading zeros"),
        ([1, 1000], ["1.000"], "'1.000', which may or may not be over a thousand"),
        ([date(2026, 3, 1)], [20260301], "dates in one table and numbers in the other"),
    ],
)
def test_keys_that_cannot_match_are_refused(join, ours, theirs, message):
    with pytest.raises(InputError, match=message):
        join(ours, [(key, 1) for key in theirs])


def test_only_the_labels_of_evaluated_rows_matter(join, either_way):
    assert join([1, 2], [(1, "1"), (2, "0"), (3, "1"), (3, "0"), (4, "a note")]) == [1, 0]
    with pytest.raises(InputError, match="'maybe', 'no' besides the positive 'yes'"):
        join([1, 2], [(1, "yes"), (2, "no"), (2, "maybe")], positive="yes")


def test_times_in_the_hour_that_clocks_skip_stay_apart(join):
    times = [datetime(2026, 3, 8, 2, minute) for minute in (10, 40)]
    source = {"timezone": "America/New_York"}
    assert join(times, zip(times, [1, 0], strict=True), source=source) == [1, 0]


@pytest.mark.parametrize(
    ("rows_in", "labels_in", "row_count", "label_count"),
    [
        ("files", "files", 900, 900),
        ("files", "files", 900, 90),
        ("files", "files", 90, 900),
        ("memory", "files", 900, 900),
        ("spark", "files", 900, 900),
        ("files", "spark", 900, 900),
        ("memory", "spark", 900, 900),
    ],
)
def test_tables_of_any_size_and_place_join_as_in_pandas(
    spark, tmp_path, rows_in, labels_in, row_count, label_count
):
    rng = np.random.default_rng(row_count + label_count)
    rows = pd.DataFrame({"id": rng.integers(0, 600, row_count), "s": rng.random(row_count)})
    rows = rows.assign(id=rows.id.where(rows.id > 30), school=rng.choice([*"abc"], row_count))
    labels = pd.DataFrame({"id": rng.integers(0, 600, label_count)})
    labels["y"] = (labels.id % 2).where(rng.random(label_count) < 0.8)
    latest = rows[rows.id.isna() | (rows.s == rows.groupby("id").s.transform("max"))]
    expected = latest.merge(labels.groupby("id").y.max(), "left", "id").fillna({"y": 2})

    folders = [tmp_path / name for name in ("rows", "labels")]
    paths = [write_parquet(*x, 3) for x in zip((rows, labels.astype(str)), folders, strict=True)]
    data = {"memory": rows, "spark": spark.read.parquet(paths[0]).where("s >= 0")}.get(rows_in)
    spark.read.parquet(paths[1]).where("id != 'x'").createOrReplaceTempView("outcomes")
    place = {"table": "outcomes"} if labels_in == "spark" else {"path": paths[1]}
    found, _ = read(
        spark,
        paths[0],
        data,
        label={"column": "y", "join_on": "id"} | place,
        input={"entity": "id", "repeats": "latest", "order_by": "s"},
        tuning={"sample_rows": 20, "driver_rows": 100, "reduce_rows": 100, "chunk_rows": 70},
    )
    assert found == sorted(zip(expected.school, expected.y, expected.s, strict=True))


def test_a_window_whose_labels_are_all_late_is_no_error(join):
    extra = {"day": [date(2026, 1, 1), AS_OF]}
    assert join([1, 2], [(1, 1)], source={"date_column": "day"}, extra=extra) == [2]


def test_labels_for_none_of_the_first_rows(spark, tmp_path, on_executors):
    (tmp_path / "rows.csv").write_text("school,s\n" + "".join(f"p{x},0.5\n" for x in range(10)))
    (tmp_path / "labels.csv").write_text("school,y\np9,1\n")
    label = {"column": "y", "path": str(tmp_path / "labels.csv"), "join_on": "school"}
    assert [
        row[1] for row in read(spark, tmp_path / "rows.csv", label=label, tuning=on_executors)[0]
    ] == [2] * 9 + [1]


def test_several_keys_and_repeats(spark, tmp_path, either_way):
    (tmp_path / "rows.csv").write_text(
        "school,pupil,visit,s\nNA,1,1,0.1\nNA,1,2,0.2\nb,1,1,0.3\nb,2,1,0.4\nb,3,1,0.5\n"
    )
    (tmp_path / "labels.csv").write_text("pupil;school;y\n1;NA;1\n1;b;0\n2;NA;1\n")
    keys = ["school", "pupil"]
    found, audit = read(
        spark,
        tmp_path / "rows.csv",
        label={"column": "y", "path": str(tmp_path / "labels.csv"), "join_on": keys},
        input={"entity": keys, "repeats": "latest", "order_by": "visit"},
        tuning=either_way,
    )
    assert found == [("NA", 1, 0.2), ("b", 0, 0.3), ("b", 2, 0.4), ("b", 2, 0.5)]
    assert +audit.excluded == {"repeat": 1, "missing_label": 2}


def test_a_conflict_stops_the_job(spark, tmp_path, capsys, either_way):
    rows = pd.DataFrame({"pupil": range(40), "school": "a", "sex": "F", "s": 0.5})
    rows.to_parquet(tmp_path / "input")
    pd.DataFrame({"pupil": [0, 39, 39], "y": [1, 1, 0]}).to_parquet(tmp_path / "labels")
    label = {"column": "y", "path": str(tmp_path / "labels"), "join_on": "pupil"}
    config = write_config(tmp_path, label=label, tuning=either_way)
    assert main(["run", config]) == 2
    assert (
        "conflicting labels ('0', '1') for the same label.join_on: '39'" in capsys.readouterr().err
    )
    assert not list(tmp_path.glob("output/**/*.parquet"))


def test_labels_of_many_classes(spark, tmp_path, either_way):
    classes = [f"c{at:03}" for at in range(130)]
    rows = pd.DataFrame({"id": range(130), "said": classes})
    labels = pd.DataFrame({"id": [*range(130), 64, 129], "y": [*classes, "C064", None]})
    label = {"column": "y", "path": f"{tmp_path}/y.parquet", "join_on": "id", "classes": classes}
    labels.to_parquet(tmp_path / "y.parquet")
    found = evallib.evaluate(rows, label=label, prediction="said", tuning=either_way)
    assert found.arrow("cohort_averages")["accuracy"].to_pylist() == [1]
    labels.assign(y=[*classes, "c001", None]).to_parquet(tmp_path / "y.parquet")
    with pytest.raises(InputError, match=r"conflicting labels \('c001', 'c064'\).*'64'"):
        evallib.evaluate(rows, label=label, prediction="said", tuning=either_way)

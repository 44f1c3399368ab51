"""Every way of reading one table gives the cohorts and counts that pandas finds in it."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import evallib
from evallib import pipeline
from evallib.engine.spark_sql import to_spark
from evallib.errors import ConfigError, InputError
from evallib.inputs.frames import explaining_sql
from tests.inputs.reading import AS_OF, config_for, read, rows_of
from tests.support import by_name

ROWS = 240


@pytest.fixture
def ansi(spark):
    """Make a bad cast fail on Spark 3.5 as it does on 4."""
    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", "true")
    yield
    spark.conf.set("spark.sql.ansi.enabled", before)


def pupils():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "pupil": rng.integers(0, 150, ROWS),
            "visit": rng.permutation(ROWS),
            "school": rng.choice(np.array(["042", "42", "NA", "北校", None]), ROWS),
            "age": rng.choice([9, 11.5, 12, 100, np.nan], ROWS),
            "day": [AS_OF - timedelta(int(x)) for x in rng.integers(-2, 8, ROWS)],
            "y": rng.integers(0, 2, ROWS),
            "s": rng.integers(0, 1000, ROWS) / 1000,
        }
    )


def stored(way, folder, spark):
    frame, path = pupils(), folder / "input"
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    if way in ("pandas", "arrow", "spark"):
        return frame if way == "pandas" else table if way == "arrow" else to_spark(spark, table)
    if way == "parquet":
        pq.write_table(table, path, row_group_size=50)
    elif way == "folders":
        pq.write_to_dataset(table, path, partition_cols=["school"])
    elif way == "nanoseconds":
        frame.assign(day=frame.day.astype("datetime64[ns]")).to_parquet(path)
    elif way == "orc":
        orc.write_table(table, path)
    elif way == "json":
        frame.assign(day=frame.day.astype(str)).to_json(path, orient="records", lines=True)
    else:
        frame.to_csv(path, index=False, **({"sep": ";", "decimal": ","} if way == "excel" else {}))
    return str(path)


WAYS = [
    "parquet",
    "folders",
    "nanoseconds",
    "orc",
    "json",
    "csv",
    "excel",
    "pandas",
    "arrow",
    "spark",
]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("with_sql", [False, True], ids=["plain", "sql"])
def test_same_counts(spark, tmp_path, either_way, way, with_sql):
    frame = pupils()
    frame = frame[frame.day.between(AS_OF - timedelta(4), AS_OF)]
    settings = {"dimensions": {"age": {"bins": [12]}}}
    if with_sql:
        band = "CASE WHEN age < 12 THEN 'under 12' WHEN age >= 12 THEN '12 and over' END"
        settings = {
            "dimensions": {"age": band},
            "where": "school IS DISTINCT FROM '42' AND s > 0.1 AND year(day) = 2026",
            "entity": "pupil",
            "repeats": "latest",
            "order_by": "visit",
        }
        frame = frame[(frame.school != "42") & (frame.s > 0.1)]
        frame = frame.sort_values("visit").drop_duplicates("pupil", keep="last")
    result = evallib.evaluate(
        stored(way, tmp_path, spark),
        date=AS_OF,
        date_column="day",
        window_days=5,
        label="y",
        score="s",
        threshold=0.5,
        cohorts=[["school", "age"]],
        **settings,
        tuning=either_way,
    )
    bands = np.select([frame.age < 12, frame.age >= 12], ["under 12", "12 and over"], "(missing)")
    expected = {
        f"school={school}, age={age}": (len(rows), rows.y.sum(), (rows.y * (rows.s >= 0.5)).sum())
        for (school, age), rows in frame.groupby([frame.school.fillna("(missing)"), bands])
    }
    found = by_name(result, cohort_level="school/age")
    assert {k: (x["n"], x["tp"] + x["fn"], x["tp"]) for k, x in found.items() if x["n"]} == expected


@pytest.mark.parametrize("where", [None, "s < 1"])
def test_files_may_differ_in_columns_and_types(spark, tmp_path, either_way, where):
    pq.write_table(pa.table({"school": [7], "y": [True], "s": [0.25]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"S": ["0.5"], "y": [0], "school": ["07"]}), tmp_path / "b.parquet")
    pq.write_table(pa.table({"y": [1.0], "s": [0.75]}), tmp_path / "c.parquet")
    pq.ParquetWriter(tmp_path / "d.parquet", pa.schema({"y": pa.int8()})).close()
    (tmp_path / "_SUCCESS").write_text("done")
    where = where and "try_cast(s AS double) < 1"
    found = rows_of(spark, tmp_path, input={"where": where}, tuning=either_way)
    assert found == [("(missing)", 1, 0.75), ("07", 0, 0.5), ("7", 1, 0.25)]


def test_globs_and_file_uris(spark, tmp_path):
    for school in ("a b", "ab", "c"):
        (tmp_path / f"school={school}").mkdir()
        pq.write_table(pa.table({"y": [1], "s": [0.5]}), tmp_path / f"school={school}" / "0.pq")
    assert [row[0] for row in rows_of(spark, f"{tmp_path}/school=a*")] == ["a b", "ab"]
    assert len(rows_of(spark, f"{tmp_path.as_uri()}/*/*.pq")) == 3
    with pytest.raises(InputError, match="matches no file"):
        rows_of(spark, f"{tmp_path}/*.csv")
    with pytest.raises(InputError, match="does not exist"):
        rows_of(spark, tmp_path / "nowhere")


def test_files_that_only_spark_can_reach(spark, tmp_path):
    pq.write_to_dataset(pa.table({"school": ["042"], "y": [1], "s": [0.5]}), tmp_path, ["school"])
    spark.conf.set("fs.viewfs.mounttable.lake.link./data", tmp_path.as_uri())
    assert rows_of(spark, "viewfs://lake/data") == [("042", 1, 0.5)]


def test_a_catalog_view(spark):
    spark.sql("SELECT 'a' school, 1 y, 0.7 s").createOrReplaceTempView("screened")
    assert rows_of(spark, input={"table": "screened"}) == [("a", 1, 0.7)]


def test_a_pandas_frame_needs_no_spark():
    frame = pd.DataFrame(
        {
            "school": pd.cut([1, 9], [0, 5, 10]),
            0: ["a", 7],
            "y": pd.array([True, None], "boolean"),
            "s": [0.5, 0.25],
            "unused": [object(), object()],
        },
        pd.Index(["x", "y"], name="ward"),
    )
    found, audit = read(None, data=frame, cohorts=["school", 0, "ward"])
    assert found == [("(0, 5]", "a", "x", 1, 0.5), ("(5, 10]", "7", "y", 2, 0.25)]
    assert audit.excluded["missing_label"] == 1


def test_where_can_drop_a_row_that_would_be_an_error(spark, tmp_path, either_way):
    (path := tmp_path / "a.csv").write_text("school,y,s\n" + "a,1,0.5\n" * 9 + "pilot,7,broken\n")
    with pytest.raises(InputError, match=r"'broken'|'7'"):
        rows_of(spark, path, tuning=either_way)
    assert (
        rows_of(spark, path, input={"where": "school <> 'pilot'"}, tuning=either_way)
        == [("a", 1, 0.5)] * 9
    )


def test_sql_sees_the_type_of_the_whole_column(spark, tmp_path, on_executors):
    (tmp_path / "a.csv").write_text("grade,age,y,s\n" + "7,11,1,0.5\n" * 9)
    (tmp_path / "b.csv").write_text("grade,age,y,s\n8,NA,0,0.5\n8,11.5,0,0.5\n")
    found = rows_of(
        spark,
        tmp_path,
        dimensions={"school": "concat(grade, ':', age < 11.2)"},
        tuning=on_executors,
    )
    assert set(found) == {("7:true", 1, 0.5), ("8:false", 0, 0.5), ("(missing)", 0, 0.5)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input": {"where": "shcool = 'a'"}}, "input.where: Spark cannot use.*shcool"),
        ({"dimensions": {"school": "CASE WHEN"}}, "dimensions.school: Spark cannot use"),
        (
            {"dimensions": {"school": "CAST(school AS int)"}},
            "dimensions.school: the SQL fails.*'a'",
        ),
    ],
)
def test_bad_sql_is_one_message(spark, ansi, tmp_path, settings, message):
    (path := tmp_path / "a.csv").write_text("school,y,s\na,1,0.5\n")
    with pytest.raises(ConfigError, match=message) as raised:
        rows_of(spark, path, **settings)
    assert "\n" not in str(raised.value)


def test_sql_that_fails_in_a_task_can_be_explained(spark, ansi, on_executors):
    frame = spark.range(0, 99, 1, 2).selectExpr("if(id = 98, 'x', '7') code", "1 y", "0.5 s")
    settings = {"dimensions": {"school": "CAST(code AS int)"}}
    with (
        pytest.raises(ConfigError, match=r"dimensions\.school: the SQL fails.*x"),
        explaining_sql(config_for(**settings)),
    ):
        rows_of(spark, data=frame, **settings, tuning=on_executors)


def test_check_reads_only_the_first_rows_and_minds_no_window(spark, tmp_path):
    rows = f"a,1,0.5,{date(2001, 1, 1)},1\n" * 200_000
    (path := tmp_path / "a.csv").write_text(f"school,y,s,day,pupil\n{rows}ragged\n")
    pipeline.check(config_for(path, input={"date_column": "day", "entity": "pupil"}))
    with pytest.raises(InputError, match=r"no column 'dya'\. Did you mean 'day'"):
        pipeline.check(config_for(path, input={"date_column": "dya"}))

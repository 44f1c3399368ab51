"""The dashboard's queries, without Superset."""

import runpy
from datetime import date

import duckdb
import numpy as np
import pytest
import yaml
from sklearn.metrics import recall_score, roc_curve

import evallib
from evallib.lake import open_lake
from evallib.lake.dialects import SPARK
from evallib.lake.views import script
from tests.cluster.machines import CHECKOUT
from tests.support import predictions, write_parquet

FOLDER = CHECKOUT / "conf/superset"
DATASETS = {
    path.stem: yaml.safe_load(path.read_bytes())
    for path in FOLDER.glob("dashboard/datasets/*/*.yaml")
}
CHOSEN = "run_date = '2026-03-02' AND model = 's' AND cohort_level = 'school'"


def screened(day):
    frame = predictions(20_000, seed=day)
    frame.loc[(frame.school == "s2") & (frame.y == 1), "s"] *= 0.6
    return frame


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    settings = {"label": "y", "score": "s", "threshold": 0.4, "cohorts": ["school", "sex"]}
    for day in (1, 2, 3):
        path = write_parquet(screened(day), folder / f"input{day}")
        evallib.evaluate(
            path, date=date(2026, 3, day), output={"path": str(folder / "output")}, **settings
        )
        if day == 1:  # later runs must appear without packing again
            runpy.run_path(str(FOLDER / "pack.py"))["pack"](str(folder / "output"), folder)
    return folder


@pytest.fixture(scope="module")
def query(folder):
    with duckdb.connect(folder / "views.duckdb", read_only=True) as views:
        yield lambda name, select="*", where="true": views.sql(
            f"SELECT {select} FROM ({DATASETS[name]['sql']}) WHERE {where}"
        ).df()


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_has_the_columns_and_metrics_that_it_declares(query, name):
    assert set(query(name)) == {column["column_name"] for column in DATASETS[name]["columns"]}
    for metric in DATASETS[name]["metrics"]:
        assert query(name, metric["expression"]).notna().all(axis=None)


def test_the_trend_follows_the_failing_school_up_to_the_chosen_date(query):
    trend = query("trend", where=CHOSEN).sort_values("day")
    assert set(trend.cohort_name) == {"overall", "school=s2"}
    schools = [screened(day).query("school == 's2'") for day in (1, 2)]
    assert list(trend[trend.cohort_name == "school=s2"].recall) == pytest.approx(
        [recall_score(rows.y, rows.s >= 0.4) for rows in schools]
    )


@pytest.mark.parametrize(("cohort", "rows"), [("overall", "y >= 0"), ("school=s2", "school=='s2'")])
def test_the_roc_curve_runs_from_corner_to_corner_along_the_true_one(query, cohort, rows):
    curve = query("roc", where=f"{CHOSEN} AND cohort_name = '{cohort}'").sort_values("fpr")
    frame = screened(2).query(rows)
    fpr, recall, _ = roc_curve(frame.y, frame.s)
    assert list(curve.fpr) == pytest.approx(np.linspace(0, 1, 101))
    assert list(curve.recall) == pytest.approx(np.interp(curve.fpr, fpr, recall), abs=0.02)


def test_a_failing_school_is_listed_once_by_its_widest_gap(query):
    worst = query("worst", where=CHOSEN).sort_values("excess", ascending=False)
    assert worst.cohort_name.is_unique
    assert tuple(worst.iloc[0][["cohort_name", "metric"]]) == ("school=s2", "recall")
    assert worst.iloc[0].findings > 1


def test_the_queries_are_also_spark_sql(spark, folder, query):
    session = spark.newSession()
    for statement in script(open_lake(str(folder / "output")), SPARK):
        session.sql(statement.replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW", 1))
    for name, dataset in DATASETS.items():
        assert session.sql(dataset["sql"]).count() == len(query(name))

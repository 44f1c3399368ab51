"""The dashboard's queries, without Superset."""

from datetime import date

import duckdb
import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_curve

import evallib
from evallib.cli import main
from evallib.dashboard import bundle
from evallib.dashboard.datasets import DATASETS
from evallib.dashboard.layout import documents
from tests.lake.support import ask
from tests.support import predictions, write_parquet

USUAL = "model = 's' AND pick = '(overall and the worst)'"


def screened(day):
    frame = predictions(20_000, seed=day)
    frame.loc[(frame.school == "s2") & (frame.y == 1), "s"] *= 0.6
    return frame.assign(place=frame.sex, findings=frame.index % 2)


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    settings = {
        "label": "y",
        "score": "s",
        "threshold": 0.4,
        "cohorts": ["school", "place", "findings"],
    }
    for day in (1, 2, 3):
        path = write_parquet(screened(day), folder / f"input{day}")
        evallib.evaluate(
            path, date=date(2026, 3, day), output={"path": str(folder / "output")}, **settings
        )
        if day == 1:  # later runs must appear without a new bundle
            assert main(["dashboard", str(folder / "output"), "--to", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def query(folder):
    with duckdb.connect(folder / "views.duckdb", read_only=True) as views:
        yield lambda name, select="*", where="true": views.sql(
            f"SELECT {select} FROM ({DATASETS[name].sql()}) WHERE {where}"
        ).df()


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_has_the_columns_and_metrics_that_it_declares(query, name):
    assert set(query(name)) == set(DATASETS[name].columns)
    for expression in DATASETS[name].metrics.values():
        assert query(name, expression).notna().all(axis=None)


def test_the_trend_follows_the_failing_school_up_to_the_chosen_date(query):
    trend = query("trend", where=f"{USUAL} AND run_date = '2026-03-02' AND rate = 'Recall'")
    assert set(trend.cohort_name) == {"overall", "school=s2"}
    schools = [screened(day).query("school == 's2'") for day in (1, 2)]
    assert list(trend[trend.cohort_name == "school=s2"].sort_values("day").value) == pytest.approx(
        [recall_score(rows.y, rows.s >= 0.4) for rows in schools]
    )


@pytest.mark.parametrize(("cohort", "rows"), [("overall", "y >= 0"), ("school=s1", "school=='s1'")])
def test_any_cohorts_roc_curve_runs_along_the_true_one(query, cohort, rows):
    curve = query("roc", where=f"run_date = 'latest' AND pick = '{cohort}'").sort_values("fpr")
    frame = screened(3).query(rows)
    fpr, recall, _ = roc_curve(frame.y, frame.s)
    assert list(curve.fpr) == pytest.approx(np.linspace(0, 1, 101))
    assert list(curve.recall[1:]) == pytest.approx(np.interp(curve.fpr, fpr, recall)[1:], abs=0.025)


def test_findings_have_evallibs_order_and_an_empty_level_says_why(query, folder):
    rows = query("findings", where="run_date = 'latest'").sort_values("place")
    [first, *_] = ask(folder / "output", "FROM findings")
    assert tuple(rows.iloc[0][["cohort_name", "metric"]]) == (first["cohort_name"], first["metric"])
    assert [x[:17] for x in rows.cohort_name[1:]] == ["Nothing was found"] * 2
    drift = query("drift").set_index("run_date").cohort_name
    assert (drift["2026-03-01"][:21], drift["latest"]) == (
        "Nothing was evaluated",
        "Nothing was found.",
    )


def test_a_bundles_ids_follow_its_evaluation_and_its_content(folder, tmp_path):
    def ids(documents, whose="a"):
        return {
            x: y.get("uuid") for x, y in bundle.bound(documents, "n", "n", whose, "x://").items()
        }

    plain, edited = documents(), documents()
    edited["charts/2.yaml"]["slice_name"] = "Sensitivity"
    assert [x for x, own in ids(edited).items() if own != ids(plain)[x]] == ["charts/2.yaml"]
    assert set(ids(plain).values()) & set(ids(plain, "b").values()) == {None}
    arguments = ["dashboard", str(folder / "output"), "--to", str(tmp_path), "--from"]
    assert main([*arguments, str(folder / "dashboard.zip")]) == 0
    assert main([*arguments, str(folder / "views.duckdb")]) == 2

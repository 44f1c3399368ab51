"""Public data sets against their published results."""

import json

import pytest

import evallib
from evallib.stats.averages import AVERAGES
from evallib.stats.rates import Z
from tests.support import assert_checks, by_name, cohort_name

pytestmark = pytest.mark.usefixtures("spark")
SETS = [
    "asah_proc",
    "compas_aequitas",
    "compas_propublica",
    "diabetes_virginia_rocit",
    "hanley_mcneil_1982",
]


def entries(published, name):
    found = json.loads((published / name / "expected.json").read_text())
    return found if isinstance(found, list) else [found]


@pytest.mark.parametrize("name", SETS)
def test_published_metrics(published, name):
    for entry in entries(published, name):
        intervals = entry.get("auc_intervals", [])
        keys = ("label", "positive", "score", "prediction", "threshold")
        result = evallib.evaluate(
            published / name / entry.get("file", "data.csv"),
            cohorts=[list(c["cohort"]) for c in entry["checks"] + intervals if c["cohort"]],
            weight={"column": entry["weight"], "kind": "count"} if "weight" in entry else None,
            **{key: entry.get(key) for key in keys},
        )
        assert_checks(result, entry["checks"])
        for interval in intervals:
            row = by_name(result)[cohort_name(interval["cohort"])]
            ends = [row["auc"] - Z * row["auc_se"], row["auc"] + Z * row["auc_se"]]
            expected = [interval["lower"], interval["upper"]]
            assert ends == pytest.approx(expected, abs=interval["tolerance"])


def test_the_ratios_that_aequitas_published(published):
    ratios = entries(published, "compas_aequitas")[0]["ratios"]
    references = {name: value for ratio in ratios for name, value in ratio["reference"].items()}
    result = evallib.evaluate(
        published / "compas_aequitas" / "data.csv",
        label="label_value",
        prediction="score",
        cohorts=list(references),
        fairness={"reference": references, "metrics": [ratio["metric"] for ratio in ratios]},
    )
    for ratio in ratios:
        rows = by_name(result, "cohort_comparisons", metric=ratio["metric"])
        found = rows[cohort_name(ratio["cohort"])]["ratio"]
        assert found == pytest.approx(ratio["value"], abs=ratio["tolerance"])
    black = by_name(result, "cohort_comparisons", metric="fpr")["race=African-American"]
    assert (round(black["ratio"], 6), black["verdict"]) == (1.912093, "worse")


def test_the_paired_delong_tests_that_proc_published(published):
    tests = [(e["score"], t) for e in entries(published, "asah_proc") for t in e.get("paired", [])]
    result = evallib.evaluate(
        published / "asah_proc" / "data.csv",
        label="outcome",
        positive="Poor",
        models={name: {"score": name} for name in ("wfns", "s100b", "ndka")},
        compare=[[test["other_score"], score] for score, test in tests],
    )
    assert len(tests) == 3
    for score, test in tests:
        row = by_name(result, "model_comparisons", candidate=score, baseline=test["other_score"])
        found = [row["overall"][name] for name in ("p_value", "difference_lo", "difference_hi")]
        expected = [test["p_value"], test["lower"], test["upper"]]
        assert found == pytest.approx(expected, abs=test["tolerance"])


@pytest.mark.parametrize("weight", [None, "weight"])
def test_four_classes(published, weight):
    folder = published / "hpc_cv_yardstick"
    expected = json.loads((folder / "expected.json").read_text())
    result = evallib.evaluate(
        folder / "data.csv",
        label="obs",
        classes=list(expected["scores"]),
        scores=expected["scores"],
        probability=True,
        weight=weight,
        cohorts=["Resample"],
    )
    cohorts = {"overall": expected["overall_weighted" if weight else "overall"]}
    cohorts |= {} if weight else {f"Resample={x}": y for x, y in expected["by_resample"].items()}
    rows = by_name(result, "cohort_averages")
    for cohort, figures in cohorts.items():
        for name in AVERAGES.keys() - {"baseline_accuracy"}:
            figure = figures[name.replace("auc", "auc_ovr")]
            assert rows[cohort][name] == pytest.approx(figure["value"], abs=figure["tolerance"]), (
                name
            )

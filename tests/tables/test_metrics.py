import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn import metrics

from evallib.stats.catalogue import CATALOGUE
from tests import oracles
from tests.support import by_name, predictions

SKLEARN = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "mcc": metrics.matthews_corrcoef,
}


@pytest.mark.parametrize("weight", [None, "w"])
def test_metrics_match_sklearn(evaluate, weight):
    frame = predictions().assign(w=np.random.default_rng(0).lognormal(size=2000))
    found = by_name(evaluate(frame, cohorts=["school"], weight=weight, probability=True))
    for name, rows in oracles.cohorts_of(frame, [["school"]]):
        y, w = rows["y"], rows[weight] if weight else None
        expected = {m: f(y, rows["s"] >= 0.4, sample_weight=w) for m, f in SKLEARN.items()}
        expected["brier"] = metrics.brier_score_loss(y, rows["s"], sample_weight=w)
        expected["log_loss"] = metrics.log_loss(y, rows["s"], sample_weight=w)
        expected["baseline_accuracy"] = metrics.accuracy_score(y, 0 * y, sample_weight=w)
        expected["observed_over_expected"] = np.average(y, weights=w) / np.average(
            rows["s"], weights=w
        )
        assert {metric: found[name][metric] for metric in expected} == pytest.approx(expected)


@pytest.mark.parametrize("weight", [None, "w"])
def test_every_value_is_sound_or_null_with_a_reason(evaluate, weight):
    rng = np.random.default_rng(3)
    frame = predictions(1500, schools=500, prevalence=0.4).round(1)
    frame = frame.assign(w=rng.choice([0, 0.5, 1, 30], 1500))
    frame.loc[::7, "y"], frame.loc[::9, "s"] = None, None
    result = evaluate(frame, cohorts=["school"], weight=weight, probability=True)
    for row in by_name(result).values():
        assert not any(isinstance(value, float) and math.isnan(value) for value in row.values())
        named = [part.split(": ")[0].split(", ") for part in (row["undefined"] or "").split("; ")]
        assert {m for m in CATALOGUE if row[m] is None} == {m for part in named for m in part if m}
        for metric in (m for m in CATALOGUE if f"{m}_lo" in row and row[m] is not None):
            low, high = row[f"{metric}_lo"], row[f"{metric}_hi"]
            assert (-1 if metric == "mcc" else 0) <= low <= row[metric] <= high <= 1, (metric, row)
            assert low < high


def test_intervals_cover_the_truth(evaluate):
    rng, cohorts, size = np.random.default_rng(4), 1500, 150
    y = rng.random(cohorts * size) < 0.25
    frame = pd.DataFrame({"g": np.arange(len(y)) % cohorts, "y": y})
    frame["s"] = expit(rng.normal(size=len(y)) + 1.5 * y - 1)
    table = evaluate(frame, cohorts=["g"]).arrow("cohort_metrics").to_pandas()
    truth, rest = table.iloc[0], table.iloc[1:]
    assert truth["auc"] == pytest.approx(norm.cdf(1.5 / 2**0.5), abs=0.003)
    for metric in (m for m in CATALOGUE if f"{m}_lo" in table):
        covered = (rest[f"{metric}_lo"] <= truth[metric]) & (truth[metric] <= rest[f"{metric}_hi"])
        assert 0.93 < covered.mean() < 0.99, metric


def test_a_tiny_separated_cohort_is_not_certain(evaluate):
    row = by_name(evaluate(pd.DataFrame({"y": [1, 1, 0, 0], "s": [0.9, 0.8, 0.2, 0.1]})))["overall"]
    assert (row["auc"], row["auc_se"], row["auc_hi"]) == (1, 0, 1)
    assert row["auc_lo"] < 0.5


def test_each_kind_of_model_gets_what_it_can_have(evaluate):
    frame = predictions().assign(p=lambda f: f["s"] >= 0.4)
    models = {
        "both": {"score": "s", "threshold": 0.4},
        "rank": {"score": "s"},
        "hard": {"prediction": "p"},
    }
    result = evaluate(frame, models=models)
    both, rank, hard = (by_name(result, model=name)["overall"] for name in models)
    assert (rank["auc"], rank["prevalence"], rank["tp"]) == (both["auc"], both["prevalence"], None)
    assert "recall" in rank["undefined"]
    assert "no threshold" in rank["undefined"]
    assert (hard["tp"], hard["f1"], hard["auc"], hard["threshold"]) == (
        both["tp"],
        both["f1"],
        None,
        None,
    )
    assert both["undefined"] is None


@pytest.mark.usefixtures("either_way")
def test_every_row_is_accounted_for(evaluate):
    frame = predictions(100).assign(w=1.0, t=lambda f: f["s"])
    frame.loc[0:4, "y"], frame.loc[3:9, "s"], frame.loc[8:11, "t"], frame.loc[50, "w"] = [None] * 4
    result = evaluate(frame, weight="w", models={"a": {"score": "s"}, "b": {"score": "t"}})
    run = result.arrow("runs").to_pylist()[0]
    excluded = [run[f"excluded_missing_{what}"] for what in ("weight", "label", "score")]
    assert (run["rows_read"], run["rows_evaluated"], excluded) == (100, 92, [1, 5, 2])
    counts = [(row["n"], row["n_excluded"]) for row in result.arrow("cohort_metrics").to_pylist()]
    assert counts == [(89, 11), (90, 10)]


def test_cohorts_are_named_nested_and_ordered(evaluate):
    frame = predictions(400).assign(age=np.arange(400) % 20, model=np.arange(400) % 2 * 8 + 2)
    dimensions = {"age": {"bins": [5, 12]}}
    rows = by_name(evaluate(frame, cohorts=[["age", "model"]], dimensions=dimensions))
    assert list(rows)[:6] == [
        "overall",
        "age=under 5",
        "age=5 to under 12",
        "age=12 and over",
        "age=under 5, model=2",
        "age=under 5, model=10",
    ]
    child, parent = rows["age=under 5, model=2"], rows["age=under 5"]
    assert (child["cohort_level"], child["cohort_model"], child["model"]) == ("age/model", "2", "s")
    assert (child["parent_cohort_id"], parent["cohort_model"]) == (parent["cohort_id"], "(all)")
    assert parent["parent_cohort_id"] == rows["overall"]["cohort_id"]


def test_cohort_ids_never_change_and_tell_look_alikes_apart(evaluate):
    frame = predictions(4).assign(a=["x, b=y", "x", "ab", "ba"], b=["z", "y, b=z", "c", "c"])
    table = evaluate(frame, cohorts=[["a", "b"]]).arrow("cohort_metrics")
    assert len(set(table["cohort_id"].to_pylist())) == len(table) == 9
    assert table["cohort_id"].to_pylist()[:2] == ["e220a8397b1dcdaf", "6454ca7c9800837e"]


def test_values_that_differ_only_by_case_are_reported(evaluate):
    frame = predictions(30).assign(school=["North", "north", "South"] * 10)
    assert "'North', 'north'" in str(evaluate(frame, cohorts=["school"]))

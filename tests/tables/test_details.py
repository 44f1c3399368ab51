"""Curves, listed and chosen thresholds, and calibration."""

import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from sklearn import metrics
from sklearn.calibration import calibration_curve

import evallib
from evallib.engine.spark_sql import to_spark
from tests import oracles
from tests.counting.test_count import scored
from tests.support import by_name, predictions


@pytest.mark.parametrize("shape", ["smooth", "ties", "crowded"])
@pytest.mark.parametrize(("rows", "schools"), [(600, 12), (80_000, 2)])
def test_curve_points_are_exact_few_and_far_apart(evaluate, tuning, shape, rows, schools):
    tuning["range_rows"] = 9000
    frame = scored(shape, rows, schools=schools)
    curves = evaluate(frame, cohorts=["school"]).arrow("cohort_curves").to_pandas()
    for name, members in oracles.cohorts_of(frame, [["school"]]):
        points = curves[curves["cohort_name"] == name].sort_values("threshold", ascending=False)
        for point in points.itertuples():
            cells = oracles.confusion(members["y"], members["s"] >= point.threshold)
            assert {cell: getattr(point, cell) for cell in cells} == cells
        assert np.diff([0, *(points["tp"] + points["fp"])]).min() >= 10
        assert points["tp"].iloc[-1] + points["fp"].iloc[-1] == len(members)
        assert len(points) <= (400 if name == "overall" else 100)
        if rows > 1000:
            area = metrics.auc([0, *points["fpr"]], [0, *points["recall"]])
            assert area == pytest.approx(
                metrics.roc_auc_score(members["y"], members["s"]), abs=0.003
            )


def test_a_cohort_under_the_minimum_has_no_curve(evaluate):
    frame = predictions(30).assign(school=["big"] * 21 + ["small"] * 9)
    assert set(by_name(evaluate(frame, cohorts=["school"]), "cohort_curves")) == {
        "overall",
        "school=big",
    }


@pytest.mark.usefixtures("on_executors")
@pytest.mark.parametrize("table", ["cohort_curves", "cohort_thresholds", "cohort_calibration"])
def test_executors_and_driver_build_the_same_table(spark, evaluate, table):
    result = evaluate(predictions(), cohorts=["school"], thresholds=[0.2], probability=True)
    expected = to_spark(spark, result.arrow(table))
    assert len(result.arrow(table)) >= 10
    assert_df_equality(getattr(result, table), expected, ignore_row_order=True)
    result.close()


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_listed_thresholds_are_exact_in_binned_cohorts(evaluate, scatter, kind):
    frame = predictions(150_000).assign(s=lambda f: f["s"].round(5).astype(kind))
    scatter(tasks=2)
    table = evaluate(frame, cohorts=["sex"], thresholds=[0.7, 0.1, 0.35]).arrow("cohort_thresholds")
    cohorts = dict(oracles.cohorts_of(frame, [["sex"]]))
    assert len(table) == 12
    for row in table.to_pylist():
        members = cohorts[row["cohort_name"]]
        cells = oracles.confusion(
            members["y"], members["s"] >= np.dtype(kind).type(row["threshold"])
        )
        assert {cell: row[cell] for cell in cells} == cells
        assert row["in_use"] == (row["threshold"] == 0.4)


def sklearn_choice(frame, rule):
    fpr, recall, cuts = (
        x[1:] for x in metrics.roc_curve(frame["y"], frame["s"], drop_intermediate=False)
    )
    positives = frame["y"].sum()
    tp, fp = np.rint(recall * positives), np.rint(fpr * (len(frame) - positives))
    return {
        "recall": lambda: cuts[recall >= 0.9][0],
        "precision": lambda: cuts[tp / (tp + fp) >= 0.5][-1],
        "fpr": lambda: cuts[fpr <= 0.1][-1],
        "500": lambda: cuts[tp + fp <= 500][-1],
        "5%": lambda: cuts[tp + fp <= 0.05 * len(frame)][-1],
        "f1": lambda: cuts[np.argmax(2 * tp / (tp + fp + positives))],
        "youden": lambda: cuts[np.argmax(recall - fpr)],
        "cost": lambda: cuts[np.argmin(20 * (positives - tp) + fp)],
    }[rule]()


RULES = {
    "recall": {"recall": 0.9},
    "precision": {"precision": 0.5},
    "fpr": {"fpr": 0.1},
    "500": {"top": 500},
    "5%": {"top": "5%"},
    "f1": {"maximize": "f1"},
    "youden": {"maximize": "youden"},
    "cost": {"cost": {"fn": 20, "fp": 1}},
}


@pytest.mark.parametrize(("rows", "digits"), [(3000, 2), (60_000, 12)])
def test_chosen_thresholds_match_sklearn(evaluate, tuning, rows, digits):
    tuning["range_rows"] = 9000
    frame = predictions(rows).round(digits)
    models = {name: {"score": "s", "threshold": rule} for name, rule in RULES.items()}
    result = evaluate(frame, models=models, cohorts=["sex"])
    assert result.thresholds == {name: sklearn_choice(frame, name) for name in RULES}
    girls = frame[frame["sex"] == "F"]
    for name, threshold in result.thresholds.items():
        row = by_name(result, model=name)["sex=F"]
        cells = oracles.confusion(girls["y"], girls["s"] >= threshold)
        assert {key: row[key] for key in [*cells, "threshold"]} == cells | {"threshold": threshold}


def test_a_rule_never_splits_ties(evaluate):
    frame = pd.DataFrame({"y": [1, 0, 1, 0, 0], "s": [0.9, 0.9, 0.9, 0.2, 0.2]})
    flagged = [by_name(evaluate(frame, threshold={"top": k}))["overall"] for k in (2, 3, 4)]
    assert [row["tp"] + row["fp"] for row in flagged] == [0, 3, 3]


def test_a_rule_that_cannot_be_met_is_an_error(evaluate):
    frame = pd.DataFrame({"y": [0, 1, 0], "s": [0.9, 0.5, 0.2]})
    with pytest.raises(evallib.InputError, match=r"no threshold meets \{precision: 0.9\}"):
        evaluate(frame, threshold={"precision": 0.9})


def test_a_useless_model_is_called_so(evaluate):
    frame, cost = predictions(5000), {"fn": 4, "fp": 1}
    useful = by_name(evaluate(frame, cost=cost))["overall"]
    assert useful["net_benefit"] == pytest.approx((useful["tp"] - useful["fp"] / 4) / 5000)
    assert useful["beats_default"]
    useless = evaluate(frame.assign(s=-frame["s"]), threshold={"cost": {"fn": 1, "fp": 5}})
    assert by_name(useless)["overall"]["beats_default"] is False
    assert "no better than flagging everyone or no one" in str(useless)


@pytest.mark.parametrize(("rows", "digits"), [(3000, 1), (100_000, 12)])
def test_calibration_matches_sklearn(evaluate, scatter, rows, digits):
    frame = predictions(rows).round(digits)
    scatter(tasks=2)
    result = evaluate(frame, cohorts=["sex"], probability=True)
    table = result.arrow("cohort_calibration").to_pandas()
    for name, members in oracles.cohorts_of(frame, [["sex"]]):
        bands = table[table["cohort_name"] == name].sort_values("band_lo")
        observed, expected = calibration_curve(members["y"], members["s"], n_bins=10)
        np.testing.assert_allclose(
            bands[["observed_rate", "expected_rate"]].T, [observed, expected]
        )
        row = by_name(result)[name]
        assert row["ece"] == pytest.approx(np.average(abs(observed - expected), weights=bands["n"]))
        assert row["log_loss"] == pytest.approx(metrics.log_loss(members["y"], members["s"]))


def test_a_probability_outside_the_unit_interval_is_an_error(evaluate):
    with pytest.raises(evallib.InputError, match="outside 0 to 1"):
        evaluate(predictions().assign(s=lambda f: f["s"] * 100), probability=True)


def test_a_table_that_the_config_does_not_give_says_what_it_needs(evaluate):
    with pytest.raises(evallib.ConfigError, match="probability: true"):
        evaluate(predictions()).arrow("cohort_calibration")

"""Counting against scikit-learn, on scores that break fixed bins, however the rows are split."""

import numpy as np
import pytest
from chispa import assert_approx_df_equality
from scipy.special import expit
from sklearn import metrics

import evallib
from tests import oracles
from tests.support import by_name, predictions, write_parquet

LEVELS = [["school"], ["school", "sex"], ["sex"]]
SHAPES = {
    "smooth": lambda z, rng: expit(z),
    "ties": lambda z, rng: np.round(z),
    "logits": lambda z, rng: 300 * z,
    "rare": lambda z, rng: expit(z - 16),
    "saturated": lambda z, rng: expit(z + 16),
    "crowded": lambda z, rng: np.where(rng.random(len(z)) < 0.8, 0.3 + z * 1e-12, z * 1e3),
    "percentiles": lambda z, rng: (np.argsort(np.argsort(z)) + 1) / len(z),
    "neighbours": lambda z, rng: 0.3 + np.round(z * 3000) * np.spacing(0.3),
}


def scored(shape, rows, prevalence=0.1, seed=0, schools=2):
    rng = np.random.default_rng(seed)
    frame = predictions(rows, seed, schools, prevalence)
    separation = 4 if prevalence < 0.01 else 1.5
    frame["s"] = SHAPES[shape](rng.normal(size=rows) + separation * frame["y"].to_numpy(), rng)
    return frame.assign(w=rng.lognormal(size=rows), times=rng.integers(0, 4, rows))


def assert_like_sklearn(result, frame, threshold, weight=None, max_error=0.001):
    found = by_name(result)
    expected = dict(oracles.cohorts_of(frame, LEVELS))
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        row, w = found[name], rows[weight] if weight else None
        cells = oracles.confusion(rows["y"], rows["s"] >= threshold, w)
        assert {cell: row[cell] for cell in cells} == pytest.approx(cells, rel=1e-12)
        for metric, oracle, limit in [
            ("auc", metrics.roc_auc_score, max_error),
            ("average_precision", metrics.average_precision_score, 5 * max_error),
        ]:
            bound = row[f"{metric}_error_bound"]
            assert bound <= limit
            assert abs(row[metric] - oracle(rows["y"], rows["s"], sample_weight=w)) <= bound + 1e-10


@pytest.fixture
def small_ranges(tuning):
    tuning["range_rows"] = 9000


@pytest.mark.usefixtures("small_ranges")
@pytest.mark.parametrize("max_error", [0.001, 0])
@pytest.mark.parametrize("shape", SHAPES)
def test_large_cohorts_stay_within_their_bounds(evaluate, scatter, shape, max_error):
    frame = scored(shape, 150_000, prevalence=0.001 if shape == "percentiles" else 0.1)
    threshold = float(frame["s"].iloc[7])
    scatter(tasks=2)
    result = evaluate(frame, threshold=threshold, cohorts=LEVELS, auc={"max_error": max_error})
    assert_like_sklearn(result, frame, threshold, max_error=max_error)


@pytest.mark.usefixtures("small_ranges")
@pytest.mark.parametrize("shape", ["smooth", "crowded", "ties", "neighbours"])
def test_results_do_not_depend_on_how_rows_are_split(evaluate, scatter, tuning, shape):
    frame = scored(shape, 250_000)
    frame.loc[::50, "y"], frame.loc[::70, "s"] = None, None
    tuning["held_rows"] = 50_000
    found = []
    for tasks in (1, 3, 11):
        scatter(tasks, buckets=tasks, seed=tasks)
        result = evaluate(frame, threshold=0.3, cohorts=LEVELS)
        curves = result.arrow("cohort_curves").drop_columns("run_id").to_pandas()
        table = result.arrow("cohort_metrics").drop_columns("run_id").to_pandas()
        found.append((table, curves.sort_values(["cohort_id", "threshold"], ignore_index=True)))
    for table, curves in found[1:]:
        numbers = table.select_dtypes("number").columns
        np.testing.assert_allclose(table[numbers], found[0][0][numbers], rtol=1e-12, atol=1e-13)
        assert curves.equals(found[0][1])


@pytest.mark.usefixtures("small_ranges")
@pytest.mark.parametrize("shape", ["smooth", "crowded"])
@pytest.mark.parametrize("weight", [{"column": "w"}, {"column": "times", "kind": "count"}])
def test_weights(evaluate, scatter, shape, weight):
    frame = scored(shape, 150_000)
    scatter(tasks=2)
    result = evaluate(frame, threshold=0.3, cohorts=LEVELS, weight=weight)
    assert_like_sklearn(result, frame, 0.3, weight["column"])
    assert by_name(result)["overall"]["n"] == (
        frame["times"].sum() if "kind" in weight else 150_000
    )


@pytest.mark.usefixtures("small_ranges", "on_executors")
@pytest.mark.parametrize("shape", ["smooth", "crowded"])
def test_through_spark_tasks(evaluate, shape):
    frame = scored(shape, 200_000)
    assert_like_sklearn(evaluate(frame, files=3, threshold=0.3, cohorts=LEVELS), frame, 0.3)


@pytest.mark.usefixtures("small_ranges")
def test_exact_delong_errors_add_up_over_ranges(evaluate):
    frame = scored("smooth", 100_000)
    found = by_name(evaluate(frame, cohorts=LEVELS, auc={"max_error": 0}))
    for name, rows in oracles.cohorts_of(frame, LEVELS):
        variance = oracles.delong_variance(oracles.placements(rows["y"], rows["s"]))
        assert found[name]["auc_se"] == pytest.approx(variance**0.5, rel=1e-9)


def test_levels_that_travel_together_get_their_own_cohorts(evaluate, scatter):
    frame = scored("smooth", 20_000, schools=40)
    scatter(tasks=3, buckets=16)
    assert_like_sklearn(evaluate(frame, threshold=0.3, cohorts=LEVELS), frame, 0.3)


def test_count_weights_stand_for_repeated_rows(evaluate):
    frame = scored("ties", 3000).query("times > 0")
    weighted = evaluate(frame, cohorts=LEVELS, weight={"column": "times", "kind": "count"})
    repeated = evaluate(frame.loc[frame.index.repeat(frame["times"])], cohorts=LEVELS)
    for table in ("cohort_metrics", "cohort_comparisons"):
        frames = (getattr(result, table).drop("run_id") for result in (weighted, repeated))
        assert_approx_df_equality(*frames, precision=1e-10)


def test_tiny_weights_survive_beside_a_cohort_of_huge_ones(evaluate):
    frame = scored("smooth", 2000)
    frame["w"] *= np.where(frame["school"] == "s0", 1e12, 1e-6)
    assert_like_sklearn(evaluate(frame, threshold=0.3, cohorts=LEVELS, weight="w"), frame, 0.3, "w")


@pytest.mark.usefixtures("on_executors")
def test_outputs_too_large_to_collect_at_once_are_streamed(evaluate, tuning):
    tuning["collect_bytes"] = 0
    frame = scored("smooth", 2000)
    assert_like_sklearn(evaluate(frame, threshold=0.3, cohorts=LEVELS), frame, 0.3)


def test_rows_that_change_between_passes_are_an_error(spark, tmp_path, on_executors):
    frame = predictions()
    result = evallib.evaluate(
        write_parquet(frame, tmp_path), label="y", score="s", tuning=on_executors
    )
    write_parquet(frame.assign(y=1 - frame["y"]), tmp_path)
    with pytest.raises(evallib.InputError, match="changed between two passes"):
        result.arrow("cohort_curves")


@pytest.mark.usefixtures("on_executors")
def test_all_models_and_levels_take_one_pass(evaluate, tmp_path):
    models = {"a": {"score": "s", "threshold": 0.4, "probability": True}, "b": {"prediction": "y"}}
    fairness = {"adjust_for": "sex"}
    result = evaluate(
        predictions(), models=models, cohorts=LEVELS, fairness=fairness, output=tmp_path / "o"
    )
    assert result.passes == ["Counting"]

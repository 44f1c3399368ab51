"""Chance must not make a finding, and a real gap must. Every simulation is seeded."""

import numpy as np
import pytest

from benchmarks import intervals, single_tests, whole_runs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("models", "levels", "weighted", "runs"),
    [
        (1, 1, False, 150),
        (1, 1, True, 60),
        (3, 4, True, 40),
        (10, 1, False, 20),
        (1, 30, False, 20),
    ],
)
def test_a_run_with_nothing_wrong_seldom_holds_a_finding(models, levels, weighted, runs):
    found = list(whole_runs.quiet_runs(models, levels, weighted, runs))
    assert len(found) == runs
    assert np.mean([bool(tables) for tables in found]) <= 0.05


def test_faulty_schools_are_found():
    worse, or_watched = whole_runs.faulty_schools(50, runs=30)
    assert 0.47 < worse < or_watched - 0.08
    assert whole_runs.faulty_schools(200, runs=10)[0] > 0.99


def test_planted_slices_are_named_exactly():
    assert sum(x == set(whole_runs.PLANTED) for x in whole_runs.named_slices(True, 10)) >= 9


@pytest.mark.parametrize("weighted", [False, True])
def test_twenty_columns_hold_no_weak_spot_by_chance(weighted):
    assert not any(whole_runs.named_slices(False, 10, weighted))


@pytest.mark.parametrize(
    ("gate", "positives", "most"),
    [
        ({"metric": "recall", "min": 0.75}, 12, 0),
        ({"metric": "recall", "min": 0.8}, 12, 0.05),
        ({"metric": "ece", "max": 0.01}, 8, 0.05),
        ({"metric": "observed_over_expected", "min": 0.95, "max": 1.05}, 8, 0.05),
        ({"metric": "impact_ratio", "min": 0.95}, 8, 0.05),
        ({"metric": "equalised_odds", "max": 0.01}, 8, 0.05),
    ],
)
def test_six_hundred_good_schools_pass_their_gates(gate, positives, most):
    assert whole_runs.failed_gates(gate, positives, 40, probability=True) <= most
    assert whole_runs.failed_gates(gate | {"bare": True}, positives, 1, probability=True) == 1


@pytest.fixture(scope="module")
def truth():
    return intervals.truth(1_000_000)


@pytest.mark.parametrize("positives", [12, 50])
@pytest.mark.parametrize(
    "sampling", ["No weights", "1 in 5 unflagged", "1 in 10 negatives", "Rising with the score"]
)
def test_intervals_cover(truth, sampling, positives):
    found = intervals.coverage(truth, sampling, positives, 3000 if positives == 12 else 1500)
    assert min(found.values()) >= 0.93
    assert found["auc"] < 0.985


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("positives", [12, 50, 200])
@pytest.mark.parametrize("metric", single_tests.RATES)
def test_each_test_keeps_to_its_level(metric, positives, weighted):
    outcome = single_tests.identical_cohorts(metric, positives, weighted, runs=100)
    assert outcome.false_runs <= 0.05 + 2.5 * (0.05 * 0.95 / 100) ** 0.5
    assert 0.93 < outcome.coverage < (0.999 if weighted else 0.97)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("positives", "runs"), [(12, 20), (50, 8)])
def test_the_test_of_auc_keeps_to_its_level(positives, runs, weighted):
    outcome = single_tests.identical_cohorts_in_auc(positives, weighted, runs)
    assert outcome.false_runs <= 0.05
    assert 0.93 < outcome.coverage < (0.999 if weighted else 0.985)


def test_an_age_confound_blames_a_school_only_before_adjustment():
    raw, adjusted = single_tests.age_confound(runs=100)
    assert (raw, adjusted) == (1, 0)

"""Chance must not make a verdict, and a real gap must. Limits allow for simulation error."""

import pytest

from benchmarks import simulations
from evallib.config.judging import COMPARED_BY_DEFAULT


def at_most_five_percent(runs):
    return 0.05 + 2.5 * (0.05 * 0.95 / runs) ** 0.5


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("positives", [12, 50, 200])
@pytest.mark.parametrize("metric", COMPARED_BY_DEFAULT)
def test_identical_cohorts_get_no_verdict(metric, positives, weighted):
    outcome = simulations.identical_cohorts(metric, positives, weighted, runs=150)
    assert outcome.false_runs <= at_most_five_percent(150)
    assert 0.93 < outcome.coverage < (0.995 if weighted else 0.97)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("positives", "runs"), [(12, 20), (50, 8)])
def test_identical_cohorts_get_no_verdict_in_auc(positives, runs, weighted):
    outcome = simulations.identical_cohorts_in_auc(positives, weighted, runs)
    assert outcome.false_runs <= at_most_five_percent(runs)
    assert 0.92 < outcome.coverage < (0.995 if weighted else 0.97)


def test_faulty_cohorts_are_found():
    assert simulations.faulty_cohorts_found(50, runs=100) > 0.58
    assert simulations.faulty_cohorts_found(200, runs=100) > 0.99


def test_an_age_confound_blames_a_school_only_before_adjustment():
    raw, adjusted = simulations.age_confound(runs=100)
    assert (raw, adjusted) == (1, 0)


@pytest.mark.parametrize("metric", COMPARED_BY_DEFAULT)
def test_thirty_quiet_days_raise_few_alarms(metric):
    assert simulations.quiet_days(metric, 50, days=30).false_runs <= at_most_five_percent(30)

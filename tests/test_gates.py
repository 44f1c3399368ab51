import numpy as np
import pytest

from tests.support import predictions
from tests.tables.test_comparisons import from_cells

FRAME = from_cells(
    good=(900, 100, 50, 950), poor=(50, 50, 5, 95), tiny=(1, 2, 0, 9), well=(0, 0, 1, 9)
)


@pytest.fixture
def gate(evaluate):
    def run(frame=FRAME, **gate):
        weight = {"column": "w", "kind": "count"}
        result = evaluate(frame, prediction="p", weight=weight, cohorts=["g"], gates=[gate])
        assert result.passed != result.gates[0].fails_run
        return result.gates[0]

    return run


@pytest.mark.parametrize(
    ("limits", "status"),
    [({"min": 0.86}, "passed"), ({"min": 0.865}, "failed"), ({"max": 0.86}, "failed")],
)
def test_overall_is_judged_by_its_value(gate, limits, status):
    assert gate(metric="recall", **limits).status == status


def test_a_cohort_fails_only_when_its_whole_interval_does(gate):
    assert gate(metric="recall", level="g", min=0.7).detail == "g=poor (0.5)."
    passed = gate(metric="recall", level="g", min=0.55)
    assert (passed.status, passed.detail) == ("passed", "1 of 4 cohorts could not be judged.")


def test_a_gate_on_a_verdict(gate):
    assert gate(metric="recall", level="g", verdict="worse").detail == "g=poor (0.5)."
    assert gate(metric="fpr", level="g", verdict="worse").status == "passed"


@pytest.mark.parametrize(
    "test", [{"min": 0.5}, {"level": "g", "min": 0.5}, {"level": "g", "verdict": "worse"}]
)
def test_a_gate_that_cannot_be_evaluated_fails_unless_told_to_warn(gate, test):
    frame = FRAME.query("y == 0")
    result = gate(frame, metric="recall", **test)
    assert (result.status, result.fails_run) == ("not_evaluated", True)
    assert "no positives" in result.detail
    assert not gate(frame, metric="recall", if_unknown="warn", **test).fails_run


def test_a_recall_flattered_by_late_labels_does_not_pass(evaluate):
    frame = predictions(5000)
    frame["y"] = frame["y"].mask((frame["s"] < 0.4) & (np.arange(5000) % 4 > 0))
    gates = [{"metric": "recall", "min": 0.85}, {"metric": "selection_rate_scored", "max": 0.9}]
    assert [g.status for g in evaluate(frame, gates=gates).gates] == ["not_evaluated", "passed"]


@pytest.mark.parametrize("weight", [0.1, 0.7, 1 / 3])
def test_a_value_on_its_limit_passes_under_weights(evaluate, weight):
    rows = predictions(100).assign(y=[1] * 30 + [0] * 70, w=weight)
    rules = {"r90": {"recall": 0.9}, "r70": {"recall": 0.7}, "f10": {"fpr": 0.1}}
    gates = [
        {"model": "r90", "metric": "recall", "min": 0.9, "max": 0.9},
        {"model": "r70", "metric": "recall", "min": 0.7, "max": 0.7},
        {"model": "f10", "metric": "fpr", "max": 0.1},
    ]
    models = {name: {"score": "s", "threshold": rule} for name, rule in rules.items()}
    assert evaluate(rows, models=models, weight="w", gates=gates).passed

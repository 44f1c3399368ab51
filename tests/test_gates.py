import numpy as np
import pytest

from evallib.tables import TABLES
from evallib.tables.columns import COUNT, NUMBER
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


def test_a_cohort_fails_only_beyond_chance_unless_its_bare_value_is_tested(gate):
    assert gate(metric="recall", level="g", min=0.7).detail == "g=poor (0.5)."
    passed = gate(metric="recall", level="g", min=0.55)
    assert (passed.status, len(passed.unproven)) == ("passed", 2)
    assert passed.detail == (
        "Beyond the limit, but not beyond chance: g=tiny (0.3333); g=poor (0.5). "
        "1 of 4 cohorts could not be judged: g=well."
    )
    bare = gate(metric="recall", level="g", min=0.55, bare=True)
    assert (bare.status, bare.detail) == ("failed", "g=tiny (0.3333); g=poor (0.5).")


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
    found = evaluate(rows, models=models, weight="w", gates=gates).gates
    assert all(x.status == "passed" and "This proves nothing" in x.detail for x in found)


def test_every_number_of_cohort_metrics_can_be_gated(evaluate):
    numbers = [x.name for x in TABLES["cohort_metrics"].columns[3:] if x.type in (NUMBER, COUNT)]
    gates = [
        {"metric": x, "level": "sex", "min": -1, "bare": bare} for x in numbers for bare in (0, 1)
    ]
    model = {"probability": True, "cost": {"fn": 5, "fp": 1}}
    result = evaluate(predictions(), cohorts=["sex"], gates=gates, **model)
    assert {(x.status, x.detail) for x in result.gates} == {("passed", "")}
    assert len(numbers) > 35


@pytest.mark.parametrize(
    ("test", "detail"),
    [
        ({"metric": "n", "min": 11}, "g=well (10)."),
        ({"metric": "impact_ratio", "min": 0.8}, "g=poor (0.5789)."),
        ({"metric": "impact_ratio", "min": 0.2, "bare": True}, "g=tiny (0.1754)."),
        ({"metric": "equal_opportunity", "max": 0.2}, "g=poor (0.4)."),
        ({"metric": "demographic_parity", "max": 0.38, "bare": True}, "g=tiny (0.3917)."),
    ],
)
def test_gates_on_counts_and_criteria(gate, test, detail):
    frame = FRAME if test["metric"] == "n" else FRAME.query("g != 'well'")
    found = gate(frame, level="g", **test)
    assert (found.status, found.detail) == ("failed", detail)


def test_a_bare_criterion_is_that_of_the_fairness_summary(evaluate):
    frame, settings = predictions(), {"cohorts": ["school"]}
    rows = evaluate(frame, **settings).arrow("fairness_summary").to_pylist()
    for row in rows[:4]:
        gate = {"metric": row["criterion"], "level": "school", "bare": True}
        gates = [gate | {"max": row["difference"] - x} for x in (0, 1e-6)]
        found = evaluate(frame, gates=gates, **settings).gates
        assert [x.status for x in found] == ["passed", "failed"]


def test_label_coverage_can_be_gated_while_labels_are_provisional(evaluate):
    frame = predictions().assign(y=lambda x: x["y"].mask(x.index % 2 == 0))
    [found] = evaluate(frame, gates=[{"metric": "label_coverage", "min": 0.9}]).gates
    assert (found.status, found.detail) == ("failed", "overall (0.5).")


@pytest.mark.parametrize("test", [{"min": 0.7}, {"verdict": "worse"}])
def test_losing_a_cohorts_scores_does_not_turn_a_failed_gate_into_a_pass(evaluate, test):
    frame = predictions(3000)
    frame["s"] -= 0.2 * (frame["school"] == "s0")
    settings = {"cohorts": ["school"], "gates": [{"metric": "recall", "level": "school"} | test]}
    assert evaluate(frame, **settings).gates[0].status == "failed"
    frame["s"] = frame["s"].mask((frame["school"] == "s0") & (frame.index % 20 > 0))
    [found] = evaluate(frame, **settings).gates
    assert (found.status, found.fails_run) == ("not_evaluated", True)
    assert found.detail == "Most rows have no score from s in: school=s0."


def test_repeats_that_are_left_out_are_no_lost_scores(evaluate):
    frame = predictions(3000).assign(pupil=np.arange(3000) % 500, visit=np.arange(3000))
    repeats = {"entity": "pupil", "repeats": "latest", "order_by": "visit"}
    assert evaluate(frame, gates=[{"metric": "recall", "min": 0.5}], **repeats).passed


@pytest.mark.parametrize("metric", ["ece", "brier", "log_loss", "observed_over_expected"])
def test_calibration_gates_allow_for_noise_but_not_for_a_real_fault(evaluate, metric):
    rng = np.random.default_rng(3)
    frame = predictions(9000, schools=300).assign(s=rng.beta(1, 9, 9000))
    frame.loc[:999, "school"] = "wrong"
    frame["y"] = rng.random(9000) < frame["s"] + 0.3 * (frame["school"] == "wrong")
    limit = {"ece": 0.03, "brier": 0.1, "log_loss": 0.35, "observed_over_expected": 1.2}[metric]
    gates = [{"metric": metric, "level": "school", "max": limit}]
    [found] = evaluate(frame, probability=True, cohorts=["school"], gates=gates).gates
    assert (len(found.failing), found.detail[:12]) == (1, "school=wrong")
    assert len(found.unproven) > 30

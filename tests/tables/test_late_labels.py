import numpy as np
import pytest

from tests.support import by_name, predictions


@pytest.fixture
def full():
    return predictions(60_000)


def hide(frame, chance, seed=9):
    return frame.assign(y=frame["y"].mask(np.random.default_rng(seed).random(len(frame)) < chance))


def test_testing_the_flagged_first_makes_a_cohort_provisional(evaluate, full):
    late = hide(full, np.where((full["school"] == "s0") & (full["s"] < 0.4), 0.3, 0))
    result, truth = evaluate(late, cohorts=["school"]), by_name(evaluate(full, cohorts=["school"]))
    row, real = by_name(result)["school=s0"], truth["school=s0"]
    assert row["provisional"]
    assert row["label_coverage"] > 0.8
    assert row["label_coverage_flagged"] == 1
    assert row["label_coverage_unflagged"] == pytest.approx(0.7, abs=0.03)
    assert row["recall_min"] < real["recall"] < row["recall"] <= row["recall_max"]
    assert row["selection_rate_scored"] == real["selection_rate"] < row["selection_rate"]
    assert not by_name(result)["school=s1"]["provisional"]

    recall = by_name(result, "cohort_comparisons", metric="recall")["school=s0"]
    selection = by_name(result, "cohort_comparisons", metric="selection_rate")["school=s0"]
    assert (recall["verdict"], recall["q_value"]) == ("inconclusive", None)
    assert "provisional" in recall["reason"]
    assert (selection["verdict"], selection["value"]) == ("ok", real["selection_rate"])


@pytest.mark.parametrize(("chance", "share"), [(0.02, 0), (0.5, 1)])
def test_labels_missing_at_random_matter_only_when_many(evaluate, chance, share):
    rows = by_name(evaluate(hide(predictions(20_000, schools=200), chance), cohorts=["school"]))
    assert np.mean([row["provisional"] for row in rows.values()]) == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("label", ["y", None])
def test_a_run_without_labels_is_a_selection_audit(evaluate, full, label):
    frame = hide(full, 1).assign(s=full["s"] + 0.2 * (full["school"] == "s0"))
    frame.loc[:9, "s"] = None
    gates = [
        {"metric": "selection_rate", "max": 0.9},
        {"metric": "n", "level": "school", "min": 4000},
        {"metric": "impact_ratio", "level": "school", "min": 0.8},
        {"metric": "selection_rate", "level": "school", "verdict": "differs"},
        {"metric": "recall", "min": 0.5},
    ]
    result = evaluate(frame, cohorts=["school"], label=label, gates=gates)
    overall = by_name(result)["overall"]
    assert (overall["n"], overall["n_excluded"], overall["provisional"]) == (
        59_990,
        10,
        bool(label),
    )
    assert [overall[x] for x in ("fn", "fp", "n_positive", "recall")] == [None] * 4
    assert overall["selection_rate"] == pytest.approx((frame["s"].dropna() >= 0.4).mean())
    assert "the run has no labels" in overall["undefined"]
    verdicts = result.arrow("cohort_comparisons").to_pandas()
    assert list(verdicts["verdict"]) == ["differs", "ok", "ok", "ok"]
    assert [x.status for x in result.gates] == ["passed"] * 2 + ["failed"] * 2 + ["not_evaluated"]
    assert "60,000 rows read, 59,990 evaluated, 10 excluded (10 missing score)" in str(result)
    assert "selection audit" in str(result)
    assert "misses" not in str(result)


def test_one_school_without_labels_leaves_the_others_their_verdicts(evaluate, full):
    frame = hide(full, (full["school"] == "s0") * 1.0)
    frame["s"] -= 0.2 * ((frame["school"] == "s1") & (frame["y"] == 1))
    result = evaluate(frame, cohorts=["school"], fairness={"metrics": ["recall", "auc"]})
    for metric in ("recall", "auc"):
        found = by_name(result, "cohort_comparisons", metric=metric).values()
        assert [row["verdict"] for row in found] == ["undefined", "worse", "ok", "ok"]
    assert result.arrow("weak_spots")["description"].to_pylist() == ["school = s1"]


def test_a_school_with_lopsided_labels_is_left_out_of_the_rest(evaluate, full):
    late = hide(full, np.where((full["school"] == "s0") & (full["s"] < 0.4), 0.9, 0))
    row = by_name(evaluate(late, cohorts=["school"]), "cohort_comparisons", metric="recall")[
        "school=s1"
    ]
    others = full.query("y == 1 and school in ('s2', 's3')")
    assert row["reference_value"] == pytest.approx((others["s"] >= 0.4).mean())
    assert row["q_value"] is not None


def test_labels_coded_zero_for_the_unflagged_are_provisional(evaluate, full):
    frame = full.assign(y=full["y"] * (full["s"] >= 0.4))
    models = {"used": {"score": "s", "threshold": 0.4}, "other": {"score": "s", "threshold": 0.5}}
    settings = {
        "models": models,
        "cohorts": ["school"],
        "gates": [{"metric": "recall", "min": 0.7}],
    }
    result = evaluate(frame, **settings)
    assert all(result.arrow("cohort_metrics")["provisional"].to_pylist())
    assert [gate.status for gate in result.gates] == ["not_evaluated"] * 2
    assert str(result).startswith("used flags every one of the")
    assert evaluate(frame, label={"column": "y", "complete": True}, **settings).passed
    assert evaluate(full, threshold={"recall": 1}, gates=settings["gates"]).passed


def test_one_school_that_tests_only_the_flagged_is_provisional(evaluate, full):
    frame = full.assign(y=full["y"] * ((full["s"] >= 0.4) | (full["school"] != "s0")))
    result = evaluate(frame, cohorts=["school"])
    assert [name for name, row in by_name(result).items() if row["provisional"]] == ["school=s0"]
    found = by_name(result, "cohort_comparisons", metric="recall").values()
    assert [row["verdict"] for row in found] == ["inconclusive", "ok", "ok", "ok"]
    assert not len(result.arrow("weak_spots"))

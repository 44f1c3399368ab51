import numpy as np
import pytest

from tests.support import by_name, predictions


@pytest.fixture
def full():
    return predictions(20_000)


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
def test_selection_is_judged_without_any_label(evaluate, full, label):
    frame = hide(full, 1).assign(s=full["s"] + 0.2 * (full["school"] == "s0"))
    result = evaluate(frame, cohorts=["school"], label=label)
    overall = by_name(result)["overall"]
    assert (overall["n"], overall["n_scored"], overall["provisional"]) == (0, 20_000, True)
    assert overall["selection_rate_scored"] == pytest.approx((frame["s"] >= 0.4).mean())
    verdicts = by_name(result, "cohort_comparisons", metric="selection_rate")
    assert verdicts["school=s0"]["verdict"] == "differs"
    assert "flags" in str(result)

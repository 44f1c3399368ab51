from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import evallib
from tests.oracles import mid_p
from tests.report.pages import text
from tests.support import by_name, predictions

GATE = {"metric": "recall", "level": "school", "verdict": "worse", "against": "previous"}


@pytest.fixture
def publish(evaluate, tmp_path):
    def run(frame, day, **settings):
        settings = {"cohorts": ["school"], "output": tmp_path / "out"} | settings
        return evaluate(frame, date=date(2026, 3, day), **settings)

    return run


def test_a_planted_drop_is_found_and_fails_its_gate(publish):
    before, after = predictions(20_000, seed=1), predictions(10_000, seed=2)
    after.loc[after["school"] == "s0", "s"] -= 0.15
    first = publish(before, 1, gates=[GATE])
    assert (first.passed, first.gates[0].status) == (False, "not_evaluated")
    with pytest.raises(evallib.ConfigError, match="earlier run"):
        first.arrow("cohort_changes")

    result = publish(after, 2, gates=[GATE], fairness={"metrics": ["recall", "auc"]})
    rows = by_name(result, "cohort_changes", metric="recall")
    assert [n for n, row in rows.items() if row["verdict"] == "worse" and n != "overall"] == [
        "school=s0"
    ]
    assert result.gates[0].status == "failed"
    assert by_name(result, "cohort_changes", metric="auc")["school=s0"]["verdict"] != "worse"

    now, then = (frame[frame["school"] == "s0"] for frame in (after, before))
    table = [(x.query("y == 1")["s"] >= 0.4).value_counts().sort_index() for x in (now, then)]
    expected = {
        "previous_date": date(2026, 3, 1),
        "p_value": pytest.approx(mid_p(*table[0], *table[1])),
        "volume_ratio": pytest.approx(len(now) / len(then)),
        "prevalence_shift": pytest.approx(now["y"].mean() - then["y"].mean()),
        "score_p50": pytest.approx(now["s"].median(), abs=1e-3),
        "previous_score_p50": pytest.approx(then["s"].median(), abs=1e-3),
    }
    assert {key: rows["school=s0"][key] for key in expected} == expected
    assert rows["school=s0"]["score_shift"] < -0.2 < -0.05 < rows["school=s1"]["score_shift"]


def test_the_earlier_window_does_not_overlap(publish):
    frame = predictions(6000)
    frame["day"] = [date(2026, 3, 1) + timedelta(int(d)) for d in np.arange(6000) % 12]
    for day in (3, 4, 5, 6, 12):
        publish(frame, day, date_column="day", window_days=3)
    rows = by_name(publish(frame, 7, date_column="day", window_days=3), "cohort_changes")
    assert {row["previous_date"] for row in rows.values()} == {date(2026, 3, 4)}


def test_a_cohort_that_skipped_a_run_is_compared_with_its_own_last_one(publish):
    frame = predictions()
    publish(frame, 1)
    publish(frame.query("school != 's0'"), 2)
    result = publish(pd.concat([frame, frame[:99].assign(school="new")]), 3)
    rows = by_name(result, "cohort_changes", metric="recall")
    assert [rows[f"school=s{i}"]["previous_date"].day for i in (0, 1)] == [1, 2]
    assert rows["school=new"]["reason"] == "the cohort has no earlier run"


def test_a_run_without_a_threshold_is_not_taken_for_one_that_flagged_no_one(publish):
    publish(predictions(), 1, threshold=None)
    rows = publish(predictions(), 2).arrow("cohort_changes")
    assert set(rows["verdict"].to_pylist()) == {"undefined"}


def test_a_slip_at_one_school_is_named_once(publish):
    before, after = (predictions(120_000, seed) for seed in (1, 2))
    after.loc[(after["school"] == "s0") & (after["y"] == 1), "s"] -= 0.25
    cohorts = [["school", "sex"], "sex"]
    publish(before, 1, cohorts=cohorts)
    result = publish(after, 2, cohorts=cohorts)
    rows = result.arrow("cohort_changes").to_pandas().query("verdict in ('worse', 'differs')")
    causes = rows[rows["explained_by"].isna()]
    assert causes[["cohort_name", "metric"]].to_numpy().tolist() == [["school=s0", "recall"]]
    assert set(rows["explained_by"].dropna()) == {"school=s0"}
    assert {"overall", "sex=F", "school=s0, sex=M"} < set(rows["cohort_name"])
    assert "selection_rate" in set(rows["metric"])
    assert "sex=F" not in str(result).partition("Changes since")[2]


def test_a_slip_everywhere_is_named_as_overall(publish):
    publish(predictions(60_000, 1), 1)
    rows = by_name(
        publish(predictions(60_000, 2).eval("s = s - 0.2"), 2), "cohort_changes", metric="recall"
    )
    assert {name: row["explained_by"] for name, row in rows.items()} == {"overall": None} | {
        f"school=s{at}": "overall" for at in range(4)
    }


def test_a_vanished_cohort_leaves_its_levels_gates_unevaluated(publish):
    frame = predictions(4000)
    frame.loc[:2, "school"] = "tiny"
    gates = [{"metric": "recall", "level": x, "min": 0.5} for x in ("school", "sex", "overall")]
    settings = {"cohorts": ["school", "sex"], "gates": gates}
    publish(frame, 1, **settings)
    assert publish(frame.query("school != 'tiny'"), 2, **settings).passed
    found = publish(frame.query("school != 's2'"), 3, **settings).gates
    assert [gate.status for gate in found] == ["not_evaluated", "passed", "passed"]
    assert found[0].detail == "Vanished since 2026-03-02: school=s2."


def test_a_vanished_cohort_has_rows_and_is_named_for_a_week(publish):
    frame = predictions(4000)
    publish(frame, 1)
    for day in (2, 8):
        result = publish(frame.query("school != 's2'"), day)
        for table in ("cohort_changes", "cohort_drift"):
            row = by_name(result, table, metric="recall")["school=s2"]
            assert (row["school"], row["verdict"], row["reason"]) == (
                "s2",
                "undefined",
                "the cohort has vanished",
            )
        assert f"Vanished: school=s2 ({(frame.school == 's2').sum():,} rows on 2026-03-01)" in str(
            result
        )
    assert "have vanished: 1, such as s2" in text(result.report(internal=True))
    assert "Vanished" not in str(publish(frame.query("school != 's2'"), 9))


@pytest.mark.parametrize(
    ("settings", "reason", "still"),
    [
        ({"positive": 0}, "the label's meaning has changed", "selection_rate"),
        ({"threshold": 0.6}, "the threshold has changed", "auc"),
    ],
)
def test_a_changed_meaning_is_named_and_is_no_finding(publish, settings, reason, still):
    fairness = {"metrics": ["recall", "fpr", "selection_rate", "auc"]}
    publish(predictions(20_000, 1), 1, fairness=fairness, positive="TRUE")
    result = publish(predictions(20_000, 2), 2, fairness=fairness, **settings)
    for table in ("cohort_changes", "cohort_drift"):
        rows = result.arrow(table).to_pandas()
        assert set(rows.query("metric != @still")["reason"]) == {reason}
        assert set(rows.query("metric == @still")["verdict"]) <= {"ok", "inconclusive"}
    assert f"{reason} since 2026-03-01" in str(result)
    assert f"Not compared: {reason}." in text(result.report(internal=True))
    after = publish(predictions(20_000, 3), 3, fairness=fairness, **settings)
    assert by_name(after, "cohort_drift", metric="recall")["overall"]["baseline_start"] == date(
        2026, 3, 2
    )


def test_a_rerun_with_other_settings_says_so(spark, tmp_path):
    def rerun(threshold):
        return str(
            evallib.evaluate(
                predictions(),
                label="y",
                score="s",
                threshold=threshold,
                date="2026-03-01",
                output=tmp_path,
            )
        )

    assert "other settings" not in rerun(0.4) + rerun(0.4)
    assert "replaces it: 'models.s.threshold'. " in rerun(0.5)


@pytest.mark.parametrize(
    ("gate", "named"),
    [
        ({"metric": "score_shift", "min": -0.1, "max": 0.1}, "school=s0"),
        ({"metric": "volume_ratio", "min": 0.8}, "school=s1"),
        ({"metric": "prevalence_shift", "max": 0.05}, "school=s2"),
    ],
)
def test_a_shift_can_be_gated(publish, gate, named):
    before, after = predictions(40_000, 1), predictions(40_000, 2)
    after.loc[after["school"] == "s0", "s"] += 0.2
    after.loc[(after["school"] == "s2") & (after.index % 5 == 0), "y"] = 1
    after = after.query("school != 's1' or index % 2 == 0")
    settings = {"threshold": None, "gates": [gate | {"level": "school"}]}
    assert publish(before, 1, **settings).gates[0].detail == "There is no earlier run."
    [found] = publish(after, 2, **settings).gates
    assert (found.status, len(found.failing), found.detail[:9]) == ("failed", 1, named)

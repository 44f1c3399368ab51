from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks import drift
from tests.lake.support import ask
from tests.report.pages import text
from tests.support import by_name, predictions

FIRST = date(2026, 3, 1)


@pytest.fixture
def daily(evaluate, tmp_path):
    """Publishes one day of some rows."""

    def run(rows, at, **settings):
        settings = {
            "cohorts": ["school"],
            "date_column": "day",
            "output": tmp_path / "out",
        } | settings
        return evaluate(rows, date=FIRST + timedelta(at), **settings)

    return run


def sliding(days=10, start=5):
    """From day `start` on, the scores of s0 sink a little each day."""
    rows = predictions(6000 * days).assign(at=lambda x: x.index % days)
    rows["s"] -= 0.025 * (rows["school"] == "s0") * (rows["at"] - start + 1).clip(0)
    return rows.assign(day=[FIRST + timedelta(at) for at in rows["at"]])


def recall(rows, first, last):
    own = rows[rows["day"].between(first, last)].query("school == 's0' and y == 1")
    return (own["s"] >= 0.4).mean()


def test_a_slide_that_no_day_shows_is_named_everywhere(daily, tmp_path):
    rows = sliding()
    gates = [
        {"metric": "recall", "level": "school", "verdict": "worse", "against": x}
        for x in ("history", "previous")
    ]
    results = [daily(rows, at, gates=gates) for at in range(10)]
    statuses = np.array([[gate.status for gate in result.gates] for result in results])
    assert set(statuses[1:, 1]) == set(statuses[1:5, 0]) == {"passed"}
    assert (statuses[0, 0], statuses[-1, 0]) == ("not_evaluated", "failed")

    row, last = (
        by_name(results[-1], "cohort_drift", metric="recall")["school=s0"],
        FIRST + timedelta(9),
    )
    assert FIRST + timedelta(5) <= row["since"] == row["baseline_end"] + timedelta(1)
    assert row["value"] == pytest.approx(recall(rows, row["since"], last))
    assert row["baseline_value"] == pytest.approx(recall(rows, FIRST, row["baseline_end"]))
    assert f"since {row['since']}, school=s0 misses" in str(results[-1])
    assert f"worse since {row['since']} than before" in text(results[-1].report(internal=True))
    assert ask(tmp_path / "out", "FROM drifting")[0]["cohort_name"] == "school=s0"


def test_it_needs_no_labels(daily):
    rows = sliding(8, 3)
    for at in range(8):
        result = daily(rows, at, label=None)
    found = by_name(result, "cohort_drift", metric="selection_rate")
    assert [
        name for name, x in found.items() if x["verdict"] == "differs" and not x["explained_by"]
    ] == ["school=s0"]


def test_a_fixed_baseline_and_overlapping_windows_count_each_day_once(daily):
    rows, baseline = sliding(), {"from": FIRST, "to": FIRST + timedelta(3)}
    for at in range(1, 10):
        result = daily(
            rows,
            at,
            window_days=2,
            drift={"baseline": baseline},
            fairness={"metrics": ["recall", "auc"]},
        )
    row = by_name(result, "cohort_drift", metric="recall")["school=s0"]
    assert (row["verdict"], row["baseline_start"], row["baseline_end"]) == (
        "worse",
        *baseline.values(),
    )
    assert row["baseline_value"] == pytest.approx(recall(rows, *baseline.values()))
    assert row["denominator"] == len(
        rows.query("school == 's0' and y == 1 and day >= @row['since']")
    )
    auc = by_name(result, "cohort_drift", metric="auc")["school=s0"]
    assert auc["verdict"] in ("ok", "inconclusive")
    assert auc["baseline_value"] == pytest.approx(0.85, abs=0.02)


def test_provisional_days_add_nothing_and_a_restated_one_heals(daily):
    rows = sliding(3, 9)
    late = rows.assign(y=rows["y"].mask((rows["s"] < 0.4) & (rows["at"] == 1)))
    for at in range(3):
        result = daily(late, at)
    assert by_name(result, "cohort_drift", metric="recall")["school=s0"][
        "baseline_value"
    ] == pytest.approx(recall(rows, FIRST, FIRST))
    daily(rows, 1)
    row = by_name(daily(rows, 2), "cohort_drift", metric="recall")["school=s0"]
    assert row["baseline_value"] == pytest.approx(recall(rows, FIRST, row["baseline_end"]))
    assert row["value"] == pytest.approx(recall(rows, row["since"], FIRST + timedelta(2)))


def test_without_windows_the_same_rows_are_not_new_evidence(daily):
    old, new = predictions(2000, 1), predictions(2000, 2)
    new["s"] -= 0.06
    for at in range(12):
        result = daily(old if at < 6 else new, at, date_column=None)
    row = by_name(result, "cohort_drift", metric="recall")["overall"]
    assert row["difference"] < -0.05
    assert row["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("window", "start"),
    [
        ("week", "2026-05-11"),
        ("month", "2026-05-01"),
        ("quarter", "2026-04-01"),
        ("year", "2026-01-01"),
    ],
)
def test_a_calendar_window_is_the_period_so_far(evaluate, window, start):
    rows = predictions(500).assign(day=pd.date_range("2025-12-01", periods=500).date)
    result = evaluate(rows, date_column="day", window=window, lag_days=2, date="2026-05-19")
    [run] = result.arrow("runs").to_pylist()
    assert (str(run["window_start"]), str(run["window_end"])) == (start, "2026-05-17")
    assert run["rows_read"] == (run["window_end"] - run["window_start"]).days + 1


@pytest.mark.parametrize("seed", range(2))
def test_a_slide_from_88_to_39_percent_is_named_within_14_days(seed):
    days, row = drift.days_to_name_a_slide(seed)
    assert days <= 14
    assert 0 <= (row["since"] - drift.FIRST_DAY).days - drift.QUIET_DAYS < days


@pytest.mark.parametrize("schedule", [{}, {"window_days": 7}, {"late": True}], ids=str)
def test_a_quiet_month_raises_no_alarm(schedule):
    assert drift.false_alarms(0, 30, **schedule) == 0

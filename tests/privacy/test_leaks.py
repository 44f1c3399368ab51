"""Readers who know a great deal try to learn diagnoses, from exact figures and from a release.

Each attack must work on the exact figures, or it would prove nothing of the release.
"""

from datetime import date, timedelta

import numpy as np
import pytest

import evallib
from tests.support import predictions

pytestmark = pytest.mark.usefixtures("seeded_noise")
CLASSES, SIZE = 400, 25
TABLES = ("cohort_metrics", "shareable_metrics")


@pytest.fixture
def pupils():
    """In each class the reader is after the first pupil, who is as likely ill as not."""
    rows = predictions(CLASSES * SIZE).assign(
        room=lambda x: x.index // SIZE, first=lambda x: x.index % SIZE == 0
    )
    rows.loc[rows["first"], "y"] = np.random.default_rng(1).permutation(CLASSES) % 2
    return rows


@pytest.fixture
def release(evaluate, tmp_path):
    def run(rows, privacy=(), **settings):
        privacy = {"release": True, "min_cohort": 1, **dict(privacy)}
        return evaluate(
            rows, cohorts=["room"], privacy=privacy, output=tmp_path / "out", **settings
        )

    return run


def by_room(result, table, **equal):
    rows = result.arrow(table).to_pandas().query("cohort_level == 'room'")
    return rows[(rows[list(equal)] == list(equal.values())).all(axis=1)].reset_index(drop=True)


def right(guesses, pupils):
    return np.mean(np.asarray(guesses) == pupils[pupils["first"]]["y"].to_numpy())


def test_two_daily_runs_that_differ_by_one_pupil(release, pupils):
    pupils["day"] = [date(2026, 3, 1) + timedelta(int(x)) for x in pupils["first"]]
    before, after = (
        release(pupils, date_column="day", window_days=28, date=f"2026-03-0{x}") for x in (1, 2)
    )
    exact = by_room(after, TABLES[0])["n_positive"] - by_room(before, TABLES[0])["n_positive"]
    assert right(exact, pupils) == 1
    assert len(by_room(before, TABLES[1])) == CLASSES
    with pytest.raises(evallib.ConfigError, match="overlaps"):
        after.arrow(TABLES[1])


def test_two_models_that_differ_by_one_pupil(release, pupils):
    pupils["t"] = pupils["s"].mask(pupils["first"])
    models = {name: {"score": name, "threshold": 0.4} for name in "st"}
    result = release(pupils, {"models": ["s", "t"]}, models=models)
    gaps = [
        by_room(result, x, model="s")["n_positive"] - by_room(result, x, model="t")["n_positive"]
        for x in TABLES
    ]
    assert right(gaps[0] > 0, pupils) == 1
    assert right(gaps[1] > 0, pupils) < 0.62


def test_a_class_in_which_only_one_pupil_was_called_back(release, pupils):
    result = release(pupils, prediction="first")
    guesses = [(rows := by_room(result, table))["tp"] > rows["fp"] for table in TABLES]
    assert right(guesses[0], pupils) == 1
    assert right(guesses[1], pupils) < 0.72


def test_a_reader_who_knows_every_score_and_every_other_label(release, pupils):
    result = release(pupils, probability=True)
    others = pupils[~pupils["first"]]
    losses = (
        -np.log(np.where(others["y"], others["s"], 1 - others["s"]))
        .reshape(CLASSES, -1)
        .sum(axis=1)
    )
    own_loss = by_room(result, TABLES[0])["log_loss"] * SIZE - losses
    assert right(np.isclose(own_loss, -np.log(pupils[pupils["first"]]["s"])), pupils) == 1

    # No column depends on a score but through the cells, so the best that is left is to use those.
    noisy = by_room(result, TABLES[1])
    assert not {"log_loss", "brier", "ece", "auc", "average_precision"} & set(noisy)
    flagged, flags = pupils[pupils["first"]]["s"].to_numpy() >= 0.4, others["s"] >= 0.4
    known = {
        cell: ((flags == flag) & (others["y"] == label)).groupby(others["room"]).sum()
        for cell, flag, label in [("tp", 1, 1), ("fp", 1, 0), ("fn", 0, 1), ("tn", 0, 0)]
    }
    left = {cell: noisy[cell] - count for cell, count in known.items()}
    assert right(np.where(flagged, left["tp"] > left["fp"], left["fn"] > left["tn"]), pupils) < 0.74

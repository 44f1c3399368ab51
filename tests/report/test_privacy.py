"""What is in the file, whether or not it is in view."""

import re
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.privacy.solver import CELLS, assert_nothing_can_be_solved, district, finest_cells
from tests.report.pages import cohorts, figures, own_part, text
from tests.support import by_name, predictions

LEVELS = [["school", "class"], ["school", "sex"], "sex", "ethnicity"]


def with_a_tiny_school(tiny=(1, 1, 0), scores=(0.9, 0.1, 0.1)):
    """The school `cover` is the smallest of the others."""
    rows = predictions(3000)
    rows.loc[:79, "school"] = "cover"
    return pd.concat([rows, pd.DataFrame({"school": "tiny", "sex": "F", "y": tiny, "s": scores})])


@pytest.mark.parametrize("seed", range(6))
def test_hidden_counts_cannot_be_solved_from_all_of_a_runs_files(evaluate, seed):
    rows = district(seed)
    fairness = {"reference": {"ethnicity": "largest", "class": "c0"}}
    result = evaluate(rows, threshold=0.5, cohorts=LEVELS, fairness=fairness)
    owners = [None, *({"school": name} for name in rows["school"].unique())]
    known = {}
    for listed in (cohorts(result.report(owner)) for owner in owners):
        for name, row in listed.items():
            shown = row["n"] is not None
            assert known.setdefault(name, (row["values"], shown))[1] == shown
            if not shown:
                assert all(row[cell] is None for cell in CELLS)
                assert set(row["recall"].values()) == {None, "hidden"}
    finest = finest_cells(rows, ["school", "class", "sex", "ethnicity"])
    assert_nothing_can_be_solved(finest, list(known.values()))


@pytest.mark.parametrize("reference", ["rest", "tiny", "cover", "largest"])
def test_the_file_is_the_same_when_hidden_cohorts_trade_outcomes(evaluate, reference):
    """If any figure leaned on one hidden cohort, it would move."""
    first = with_a_tiny_school().reset_index(drop=True)
    traded = [first.index[-2], first.query("school == 'cover' and y == 0 and s > 0.4").index[0]]
    second = first.copy()
    second.loc[traded, "school"] = ["cover", "tiny"]
    settings = {
        "cohorts": ["school"],
        "models": {
            "old": {"score": "s", "threshold": 0.6, "thresholds": [0.2], "probability": True},
            "new": {"score": "s", "threshold": 0.4},
        },
        "compare": [["old", "new"]],
        "fairness": {"reference": {"school": reference}},
        "gates": [{"metric": "accuracy", "level": "school", "min": 0.999}],
    }
    pages = [own_part(evaluate(rows, **settings).report()) for rows in (first, second)]
    before, after = (re.split("[\n,]", re.sub(r"from run \w+", "", page)) for page in pages)
    assert before == after


def test_a_hidden_reference_gives_no_figure_or_verdict(evaluate):
    fairness = {"reference": {"school": "tiny"}}
    page = evaluate(with_a_tiny_school(), cohorts=["school"], fairness=fairness).report()
    recall = cohorts(page)["s0"]["recall"]
    assert recall["value"]
    assert (recall["reference"], recall["excess"], recall["state"]) == (None, None, "hidden")


@pytest.mark.parametrize("seed", range(8))
def test_adjusted_references_do_not_give_away_a_class_of_one_age(evaluate, seed):
    rows = district(seed, rows=2500)
    result = evaluate(
        rows, threshold=0.5, cohorts=[["school", "class"]], fairness={"adjust_for": ["age"]}
    )
    ages = rows.groupby("class")["age"].first()
    listed = cohorts(result.report()).values()
    known = [(row["values"], row["n"] is not None) for row in listed]
    # An adjusted reference is the rest of the school at the class's age.
    known += [
        ({"school": row["values"]["school"], "age": ages[row["values"]["class"]]}, True)
        for row in listed
        if "class" in row["values"] and row["accuracy"]["reference"] is not None
    ]
    assert_nothing_can_be_solved(finest_cells(rows, ["school", "class", "age"]), known)


def test_an_adjusted_reference_of_a_few_people_is_withheld(evaluate):
    rows = predictions(3000).assign(age="old")
    rows.loc[(rows["school"] == "s0") | (rows.index < 6), "age"] = "young"
    page = evaluate(rows, cohorts=["school"], fairness={"adjust_for": ["age"]}).report()
    accuracy = {name: row["accuracy"] for name, row in cohorts(page).items()}
    assert (accuracy["s0"]["reference"], accuracy["s0"]["excess"]) == (None, None)
    assert accuracy["s0"]["rawReference"]
    assert accuracy["s1"]["reference"]


@pytest.mark.parametrize("min_cell", [None, 11])
def test_all_cuts_through_the_scores_leave_safe_groups(evaluate, min_cell):
    rows = predictions(1500)
    listed = [0.2, 0.2005, 0.3001, 0.399, 0.7]
    privacy = {"min_cohort": 15, "min_cell": min_cell}
    page = evaluate(rows, thresholds=listed, probability=True, privacy=privacy).report()
    model = figures(page)["models"][0]
    depths = {int(step["tp"] + step["fp"]) for step in model["steps"]}
    depths |= set(np.cumsum([band["n"] for band in reversed(model["bands"])]).tolist())
    labels = rows.sort_values("s", ascending=False)["y"].to_numpy()
    assert len(depths) > 10
    assert sum(step["inUse"] for step in model["steps"]) == 1
    assert "Thresholds left out" in text(page)
    for start, end in pairwise(sorted({0, *depths})):
        positives = labels[start:end].sum()
        assert 15 <= end - start > positives
        assert not any(0 < x < (min_cell or 0) for x in (positives, end - start - positives))


def test_with_sampling_weights_steps_are_still_rows_apart(evaluate):
    rows = predictions(600).assign(w=np.random.default_rng(0).integers(20, 90, 600))
    page = evaluate(rows, weight="w", thresholds=[0.2, 0.399, 0.6]).report()
    running = rows.sort_values("s", ascending=False)["w"].cumsum().tolist()
    depths = [running.index(x["tp"] + x["fp"]) + 1 for x in figures(page)["models"][0]["steps"]]
    assert len(depths) > 10
    assert np.diff([0, *sorted(depths)]).min() >= 10


def test_an_owners_file_holds_nothing_of_other_owners_or_of_the_config(evaluate):
    rows = predictions(4000)
    rows["school"] = rows["school"].map({"s0": "Mine", "s1": "Secret", "s2": "secret", "s3": "Zed"})
    result = evaluate(
        rows,
        cohorts=[["school", "sex"], "sex"],
        where="school <> 'Pilot'",
        fairness={"reference": {"school": "Secret"}},
        gates=[{"metric": "recall", "level": "school", "min": 0.99}],
    )
    page = result.report({"school": "Mine"})
    assert set(cohorts(page)) == {"overall", "Mine", "Mine/F", "Mine/M"}
    assert cohorts(page)["Mine"]["recall"]["reference"] is None
    assert "Among them: Mine." in text(page)
    assert not re.search("Secret|secret|Zed|Pilot|input0|/tmp", own_part(page))


def test_when_overall_is_hidden_the_file_has_no_counts(evaluate):
    page = evaluate(predictions(700).assign(y=1), cohorts=["school"], thresholds=[0.2]).report()
    assert "These figures are hidden" in text(page)
    assert "700" not in re.sub(r"from run \w+", "", own_part(page))
    assert figures(page)["models"][0]["steps"] == []


def daily(sizes):
    """For each day, North has the given number of rows, and finds few of its positives."""
    days = []
    for offset, size in enumerate(sizes):
        rows = predictions(2000, seed=offset).assign(day=date(2026, 1, 1) + timedelta(offset))
        rows.loc[: size - 1, "school"] = "North"
        rows.loc[: size - 1, "s"] /= 2
        days.append(rows)
    return pd.concat(days)


def trend_dates(result):
    lines = figures(result.report())["models"][0]["trend"]
    return {line["name"]: [int(x["date"][-2:]) for x in line["points"]] for line in lines}


def test_a_cohorts_trend_uses_windows_that_do_not_overlap(evaluate, tmp_path):
    rows, settings = daily([400] * 6), {"date_column": "day", "window_days": 2}
    for day in range(2, 7):
        result = evaluate(
            rows, date=date(2026, 1, day), cohorts=["school"], output=tmp_path, **settings
        )
    dates = trend_dates(result)
    assert (dates["Overall"], dates["North"]) == ([2, 3, 4, 5, 6], [2, 4, 6])


def test_each_earlier_date_keeps_its_own_mask(evaluate, tmp_path):
    rows = daily([400, 8, 400])
    for day in range(1, 4):
        result = evaluate(
            rows, date=date(2026, 1, day), date_column="day", cohorts=["school"], output=tmp_path
        )
    assert trend_dates(result)["North"] == [1, 3]
    assert by_name(result, "cohort_changes", metric="accuracy")["school=North"]["previous_value"]
    owners = text(result.report({"school": "North"}))
    assert not re.search(r"North school Accuracy", owners)


def test_without_a_date_column_cohorts_have_no_trend(evaluate, tmp_path):
    for day in (1, 2):
        result = evaluate(
            daily([400] * day), date=date(2026, 1, day), cohorts=["school"], output=tmp_path
        )
    assert trend_dates(result) == {"Overall": [1, 2]}

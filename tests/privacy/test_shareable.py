import numpy as np
import pandas as pd
import pytest

from tests.privacy.solver import CELLS, assert_nothing_can_be_solved, district, finest_cells
from tests.support import by_name, predictions

LAYOUTS = {
    "classes": [["school", "class"]],
    "two ways": [["school", "sex"], "sex"],
    "linked": [["school", "class"], ["school", "sex"], ["school", "ethnicity"], "sex", "ethnicity"],
    "nested": ["district", ["school", "class"], "age"],
    "unlisted margin": [["school", "sex"], ["ethnicity", "sex"]],
    "deep": [["school", "class", "sex"], ["school", "sex"], "sex"],
    "both orders": [["school", "class"], ["class", "school"]],
    "three ways": [["school", "sex", "ethnicity"], ["sex", "ethnicity"], ["school", "ethnicity"]],
}
STRUCTURE = {"evaluation", "as_of_date", "run_id", "model", "threshold", "adjustment_hidden"}


def people(**groups):
    """Each group is its values, then its rows in tp, fp, fn and tn."""
    outcomes = [(1, 0.9), (0, 0.9), (1, 0.1), (0, 0.1)]
    rows = [
        dict(zip(["school", "sex"], name.split("_"), strict=False)) | {"y": y, "s": s}
        for name, cells in groups.items()
        for (y, s), count in zip(outcomes, cells, strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows)


def hidden(result):
    return {name for name, row in by_name(result, "shareable_metrics").items() if row["hidden"]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_hidden_counts_cannot_be_solved_for(evaluate, layout):
    dimensions = sorted(set(np.hstack(LAYOUTS[layout]).tolist()))
    exposed = 0
    for seed in range(12):
        rows = district(seed)
        result = evaluate(rows, threshold=0.5, cohorts=LAYOUTS[layout])
        cohorts = [
            ({d: row[d] for d in dimensions if row[d] != "(all)"}, not row["hidden"])
            for row in result.arrow("shareable_metrics").to_pylist()
        ]
        # With three margins, a reader who knows the roster can now and then pin a cell by bounds.
        by_bounds = layout != "three ways"
        exposed += assert_nothing_can_be_solved(finest_cells(rows, dimensions), cohorts, by_bounds)
    assert exposed


def test_the_solver_does_break_a_mask_that_hides_only_the_small_cohort():
    finest = finest_cells(people(A=(1, 0, 1, 1), B=(5, 5, 5, 5)), ["school"])
    with pytest.raises(AssertionError, match="subtract"):
        assert_nothing_can_be_solved(
            finest, [({}, True), ({"school": "A"}, False), ({"school": "B"}, True)]
        )


def test_a_hidden_row_keeps_no_figure_and_a_shown_one_is_exact(evaluate):
    result = evaluate(district(4), cohorts=LAYOUTS["linked"], probability=True)
    exact, shareable = by_name(result), by_name(result, "shareable_metrics")
    naming = {"school", "class", "sex", "ethnicity", "parent_cohort_id", "hidden"}
    assert 0 < len(hidden(result)) < len(exact)
    for name, row in shareable.items():
        figures = {c for c in row.keys() - STRUCTURE - naming if not c.startswith("cohort_")}
        if row["hidden"]:
            assert {row[column] for column in figures} == {None}
        else:
            assert all(row[c] == exact[name][c] for c in figures - {"impact_ratio"})


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        pytest.param({}, "", id="nothing small"),
        pytest.param({"A": (1, 0, 1, 1)}, "AX", id="the smallest sibling covers"),
        pytest.param({"A": (9, 0, 9, 0)}, "AX", id="all positive"),
        pytest.param({"A": (0, 9, 0, 9)}, "", id="all negative"),
        pytest.param({"A": (2, 2, 2, 2), "B": (1, 1, 1, 1)}, "AB", id="they cover each other"),
        pytest.param({"A": (1, 1, 1, 1), "B": (1, 1, 1, 1)}, "ABX", id="small even together"),
        pytest.param({"A": (4, 0, 4, 0), "B": (4, 0, 4, 0)}, "ABX", id="all positive together"),
        pytest.param({"A": (1, 1, 0, 1), "B": (3, 3, 0, 5)}, "AX", id="a zero is no cover"),
    ],
)
def test_no_more_is_hidden_than_needed(evaluate, groups, expected):
    rows = people(X=(5, 5, 5, 5), Y=(9, 9, 9, 9), Z=(20, 20, 20, 20), **groups)
    assert hidden(evaluate(rows, cohorts=["school"])) == {f"school={x}" for x in expected}


def test_one_small_cell_of_a_two_way_level_costs_one_rectangle(evaluate):
    groups = {f"{school}_{sex}": (5 + i,) * 4 for i, school in enumerate("ABCD") for sex in "FM"}
    result = evaluate(people(**groups | {"C_F": (1, 0, 0, 1)}), cohorts=LAYOUTS["two ways"])
    assert hidden(result) == {f"school={school}, sex={sex}" for school in "AC" for sex in "FM"}


def test_a_small_school_is_covered_within_its_district(evaluate, either_way):
    rows = people(A=(1, 0, 1, 1), B=(9,) * 4, C=(5,) * 4, D=(6,) * 4, E=(12,) * 4)
    rows["district"] = np.where(rows["school"].isin(["A", "B", "E"]), "east", "west")
    assert hidden(evaluate(rows, cohorts=["district", "school"])) == {"school=A", "school=B"}


def test_a_cohort_that_is_small_for_one_model_is_hidden_for_all(evaluate):
    rows = people(A=(6,) * 4, B=(5,) * 4, C=(9,) * 4)
    rows["t"] = rows["s"].where((rows["school"] != "A") | (rows.index % 6 == 0))
    models = {name: {"score": name, "threshold": 0.5} for name in "st"}
    table = evaluate(rows, models=models, cohorts=["school"]).arrow("shareable_metrics").to_pandas()
    assert table[table["hidden"]].groupby("model")["school"].sum().to_dict() == {
        "s": "AB",
        "t": "AB",
    }


@pytest.mark.parametrize("cells", [(1, 2, 1, 3), (20, 0, 20, 0)])
def test_overall_is_hidden_like_any_cohort(evaluate, cells):
    assert hidden(evaluate(people(A=cells), cohorts=["school"])) == {"overall", "school=A"}


def test_sizes_are_rows_and_not_sampling_weights(evaluate):
    rows = people(A=(1, 0, 1, 1), B=(5,) * 4, C=(9,) * 4).assign(w=100.0)
    assert hidden(evaluate(rows, weight="w", cohorts=["school"])) == {"school=A", "school=B"}
    assert not hidden(evaluate(rows, weight={"column": "w", "kind": "count"}, cohorts=["school"]))


def test_without_labels_scored_rows_count(evaluate):
    rows = people(A=(1, 0, 1, 1), B=(5,) * 4, C=(9,) * 4)
    assert hidden(evaluate(rows, label=None, cohorts=["school"])) == {"school=A", "school=B"}


@pytest.mark.parametrize("seed", range(4))
def test_min_cell_leaves_no_small_cell_to_read_or_subtract(evaluate, seed):
    rows = district(seed, rows=6000)
    result = evaluate(rows, threshold=0.5, cohorts=[["school", "class"]], privacy={"min_cell": 11})
    table = result.arrow("shareable_metrics").to_pandas().set_index("cohort_id")
    shown = table[~table["hidden"]]
    left_over = shown[CELLS] - shown.groupby("parent_cohort_id")[CELLS].sum()
    assert 1 < len(shown) < len(table)
    for cells in (shown[CELLS], left_over):
        assert not ((cells > 0) & (cells < 11)).any(axis=None)


def test_impact_ratio_does_not_lean_on_a_hidden_rate(evaluate):
    rows = people(A=(2, 1, 0, 0), B=(3, 3, 3, 3), C=(5, 5, 10, 20), D=(10, 10, 10, 10))
    shareable = by_name(evaluate(rows, cohorts=["school"]), "shareable_metrics")
    assert [shareable[f"school={x}"]["impact_ratio"] for x in "ABCD"] == [None, None, 0.5, 1]


def test_the_mask_does_not_depend_on_the_order_of_rows(evaluate):
    rows = district(6)
    masks = [hidden(evaluate(x, cohorts=LAYOUTS["linked"])) for x in (rows, rows[::-1])]
    assert masks[0] == masks[1] != set()


def test_few_more_are_hidden_than_expose_someone(evaluate):
    rows = predictions(40_000, schools=200)
    rows["group"] = np.random.default_rng(1).choice(list("abcde"), len(rows), p=[0.24] * 4 + [0.04])
    result = evaluate(rows, cohorts=[["school", "group"], "group"])
    small = sum(row["n"] < 10 for row in by_name(result).values())
    assert 100 < small < len(hidden(result)) <= 2.1 * small

"""A list as a dimension gives what a yes-or-no dimension for each of its values gives."""

import numpy as np
import pandas as pd
import pytest

import evallib
from evallib import ConfigError, InputError
from evallib.privacy import noise
from tests.support import BY_CLASS, by_name, graded, predictions

TAGS = ["asthma", "o'brien", "rural"]


def tagged(frame):
    has = np.random.default_rng(5).random((len(frame), 3)) < [0.5, 0.3, 0.6]
    lists = [[x for x, own in zip(TAGS, row, strict=True) if own] for row in has]
    return frame.assign(tags=lists, **{f"has{at}": has[:, at] for at in range(3)})


@pytest.mark.parametrize("above", [[], ["school"]])
@pytest.mark.parametrize("largest", [400, 500_000])
def test_a_cohort_is_compared_with_the_rows_outside_it(evaluate, either_way, above, largest):
    either_way["range_rows"] = largest
    rows = tagged(predictions(3000)).assign(t=lambda x: x.s + x.index % 5 / 20)
    settings = {
        "models": {
            "a": {"score": "s", "threshold": 0.4},
            "b": {"score": "t", "prediction": "has0"},
        },
        "compare": [["a", "b"]],
        "fairness": {"metrics": ["recall", "fpr", "auc"], "adjust_for": ["sex"]},
    }
    found = evaluate(rows, cohorts=[[*above, "tags"]], **settings)
    expected = evaluate(rows, cohorts=[[*above, "has1"]], **settings)
    for table, columns in {
        "cohort_metrics": ["n", "tp", "fp", "auc", "auc_lo"],
        "cohort_comparisons": ["value", "reference_value", "raw_reference_value"],
        "model_comparisons": ["value", "baseline_value", "p_value"],
    }.items():
        one, other = (x.arrow(table).to_pandas() for x in (found, expected))
        pd.testing.assert_frame_equal(
            one[one.tags.isin([TAGS[1], "(all)"])][columns].reset_index(drop=True),
            other[other.has1 != "false"][columns].reset_index(drop=True),
            rtol=1e-9,
        )


def test_large_cohorts_are_ranked_exactly_under_any_partitioning(evaluate, scatter, tuning):
    scatter(tasks=3)
    tuning.update(range_rows=20_000)
    rows = tagged(predictions(160_000, schools=2))
    found = by_name(evaluate(rows, cohorts=[["tags", "school"], "sex"], auc={"max_error": 0}))
    expected = by_name(evaluate(rows, cohorts=[["has2", "school"]], auc={"max_error": 0}))
    for within in ("", ", school=s0"):
        one, other = found[f"tags=rural{within}"], expected[f"has2=true{within}"]
        assert (one["n"], one["auc"]) == (other["n"], pytest.approx(other["auc"], abs=1e-12))


def test_every_way_of_writing_a_list(spark, tmp_path):
    lists = [["a", "b"], ["b", " a", "a"], [], None, [None, ""], ["b", None]] * 10
    rows = pd.DataFrame({"y": 1, "s": 0.5, "id": range(60), "tags": lists})
    rows.to_json(tmp_path / "rows.json", orient="records", lines=True)
    text = rows.assign(tags=[(x and ";".join(y or "" for y in x)) or None for x in lists])
    text.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    for data, settings in [
        (rows, {}),
        (pd.concat([rows, rows]), {"entity": "id", "repeats": "first", "order_by": "y"}),
        (tmp_path / "rows.json", {"where": "id >= 0"}),
        (spark.read.parquet(str(tmp_path / "rows.parquet")), {}),
        (tmp_path / "rows.csv", {"dimensions": {"tags": {"separator": ";"}}}),
        (tmp_path / "rows.csv", {"dimensions": {"tags": "split(tags, ';')"}}),
    ]:
        result = evallib.evaluate(data, label="y", score="s", cohorts=["tags"], **settings)
        sizes = {name: row["n"] for name, row in by_name(result).items()}
        assert sizes == {"overall": 60, "tags=a": 20, "tags=b": 30, "tags=(missing)": 30}


@pytest.mark.parametrize("separator", [None, "|"])
def test_a_weak_spot_in_a_list_is_named_and_selects_its_rows(spark, separator):
    rows = tagged(predictions(20_000))
    rows.loc[rows.has1 & (rows.y == 1), "s"] *= 0.6
    rows["tags"] = rows.tags.str.join(separator) if separator else rows.tags
    dimensions = {"tags": {"separator": separator}}
    result = evallib.evaluate(
        rows, label="y", score="s", threshold=0.4, cohorts=["tags", "sex"], dimensions=dimensions
    )
    [spot] = result.arrow("weak_spots").to_pylist()
    assert spot["description"] == "tags has o'brien"
    assert spark.createDataFrame(rows).where(spot["condition"]).count() == rows.has1.sum()
    verdicts = by_name(result, "cohort_comparisons", metric="recall")
    assert verdicts["tags=o'brien"]["explained_by"] == spot["description"]
    assert [name for name, x in verdicts.items() if x["verdict"] == "worse"] == ["tags=o'brien"]


def test_a_release_allows_for_one_person_in_several_cohorts(evaluate, tmp_path):
    rows, settings = tagged(predictions()), {"cohorts": [["tags", "sex"]]}
    result = evaluate(rows, **settings, output=tmp_path, privacy={"release": True})
    person = rows.index == rows.tags.str.len().idxmax()
    other = evaluate(rows.assign(y=rows.y ^ person), **settings)
    cells = [
        x.arrow("cohort_metrics").to_pandas()[["tp", "fp", "fn", "tn"]] for x in (result, other)
    ]
    moved, [deviation] = (
        np.square(cells[0] - cells[1]).to_numpy().sum(),
        result.arrow("releases")["noise_sd"].to_pylist(),
    )
    assert noise.epsilon_of(moved / (2 * deviation**2)) == pytest.approx(6.6)
    assert "rural" in result.report({"tags": "rural"})


def test_with_classes(evaluate):
    rows = tagged(graded())
    found = by_name(evaluate(rows, **BY_CLASS, cohorts=["tags"]), "cohort_averages")["tags=rural"]
    expected = by_name(evaluate(rows[rows.has2], **BY_CLASS), "cohort_averages")["overall"]
    assert all(
        found[x] == pytest.approx(expected[x]) for x in ("n", "kappa", "log_loss", "auc_macro")
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohorts": [["tags", "more"]]}, "crosses the lists 'tags', 'more'"),
        ({"cohorts": ["sex"], "fairness": {"adjust_for": ["tags"]}}, "only one stratum"),
        ({"cohorts": ["more"]}, "lists 101 values in one row"),
    ],
)
def test_what_lists_cannot_do_is_refused(evaluate, settings, message):
    rows = tagged(predictions(100)).assign(more=[list(range(101))] * 100)
    with pytest.raises((ConfigError, InputError), match=message):
        evaluate(rows, **settings)

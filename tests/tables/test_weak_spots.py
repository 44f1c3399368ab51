import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from chispa import assert_df_equality

import evallib
from evallib.cli.demo import screen
from evallib.inputs.config_file import load_config
from tests.support import by_name, predictions, write_parquet

ODD = "O'Neil \\ ${x}"


def planted(rows=40_000, seed=0):
    """Three causes of misses and one of false alarms, among columns that cause nothing."""
    rng = np.random.default_rng(seed)
    frame = predictions(rows, seed, schools=8, prevalence=0.4).drop(columns="s")
    frame = frame.assign(
        school=frame["school"].replace({"s1": f" {ODD} ", "s2": None}),
        age=rng.integers(8, 18, rows),
        bmi=np.where(rng.random(rows) < 0.05, np.nan, rng.uniform(10, 30, rows).round(2)),
        region=rng.choice(["north", "south", "east"], rows),
        pupil_id=np.arange(rows),
        seen_on=np.datetime64("2026-03-01") + rng.integers(0, 9, rows),
    )
    miss = 0.1 + 0.25 * (frame["school"] == f" {ODD} ") + 0.2 * (frame["bmi"] > 26)
    miss += 0.3 * ((frame["age"] < 12) & (frame["sex"] == "F"))
    alarm = 0.05 + 0.1 * frame["school"].isna()
    flag = rng.random(rows) < np.where(frame["y"], 1 - miss, alarm)
    return frame.assign(p=flag.astype(int), old_score=flag + rng.random(rows))


SETTINGS = {
    "prediction": "p",
    "cohorts": ["school", "sex", "age_band"],
    "dimensions": {"age_band": {"column": "age", "bins": [10, 12, 15]}},
}
CAUSES = [
    ("misses", 1, "sex = F and age < 12"),
    ("misses", 2, "bmi > 26"),
    ("misses", 3, f"school = {ODD}"),
    ("false_alarms", 1, "school is missing"),
]


def spots(result):
    return [
        (x["kind"], x["rank"], x["description"]) for x in result.arrow("weak_spots").to_pylist()
    ]


def test_the_listed_dimensions_are_searched_by_default(evaluate):
    found = [name for *_, name in spots(evaluate(planted(), **SETTINGS))]
    assert found == [name for *_, name in CAUSES if "bmi" not in name]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("search", [["bmi", "region"], "all"])
def test_each_cause_is_named_once(evaluate, search):
    result = evaluate(planted(), files=2, search=search, **SETTINGS)
    assert spots(result) == CAUSES
    assert "old_score" not in str(result)
    assert "pupil_id" not in str(result)
    assert "seen_on" not in str(result)


@pytest.mark.parametrize("kind", ["csv", "pandas", "stream", "spark", "nested"])
def test_the_condition_selects_the_rows_that_were_counted(spark, tmp_path, kind):
    frame = planted().rename(columns={"bmi": "body.mass"})
    table = pa.Table.from_pandas(frame.drop(columns="seen_on"))
    if kind == "nested":
        body = pa.StructArray.from_arrays([frame["body.mass"].to_numpy()], ["mass"])
        table = table.drop_columns("body.mass").append_column("body", body)
    pa.parquet.write_table(table, path := str(tmp_path / "rows.parquet"))
    rows = spark.read.parquet(path)
    data = {"pandas": frame, "stream": table.to_reader(), "spark": rows, "nested": path}.get(kind)
    if kind == "csv":
        frame.to_csv(data := tmp_path / "rows.csv", index=False)
    result = evallib.evaluate(data, label="y", search="all", **SETTINGS)
    found = result.arrow("weak_spots").to_pylist()
    assert len(found) == 4
    for spot in found:
        label = int(spot["kind"] == "misses")
        own = rows.where(spot["condition"]).where(f"y = {label}")
        assert (own.count(), own.where("p <> y").count()) == (spot["denominator"], spot["errors"])


def test_the_reference_is_of_the_rows_that_share_the_other_weak_spots(evaluate):
    frame = planted()
    spot = evaluate(frame, **SETTINGS).arrow("weak_spots").to_pylist()[1]
    ill = frame.query("y == 1").assign(miss=lambda x: 1 - x["p"])
    ill["other"], inside = (ill["age"] < 12) & (ill["sex"] == "F"), ill["school"] == f" {ODD} "
    expected = ill[inside]["other"].map(ill[~inside].groupby("other")["miss"].mean())
    assert spot["reference_value"] == pytest.approx(expected.mean())
    assert spot["excess"] == pytest.approx(ill[inside]["miss"].sum() - expected.sum())


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_sample_finds_the_same_and_is_counted_exactly(evaluate, scatter, tuning, spark, weight):
    frame = planted(120_000).assign(w=lambda x: 1.0 + x.index % 3)
    settings = {"search": ["bmi"], "weight": weight, **SETTINGS}
    whole = evaluate(frame, **settings)
    assert spots(whole) == CAUSES
    tuning["search_values"] = 80_000
    for tasks in (1, 4):
        scatter(tasks, seed=tasks)
        sampled = evaluate(frame, **settings)
        frames = (x.weak_spots.drop("run_id", "q_value") for x in (whole, sampled))
        assert_df_equality(
            *(x.selectExpr("description", "errors", "round(excess, 6)") for x in frames)
        )
        assert sampled.passes[-1] == "Counting the weak spots"


def test_a_small_cohort_that_does_well_makes_no_other_a_weak_spot(evaluate):
    frame = predictions(200_000, schools=8, prevalence=0.5)
    frame["s"] += 0.3 * ((frame["school"] == "s0") & (frame["y"] == 1) & (frame.index % 50 > 0))
    assert not spots(evaluate(frame, cohorts=["school"]))


def test_an_explained_gap_keeps_its_verdict_and_fails_its_gate(evaluate):
    rng, frame = np.random.default_rng(1), predictions(60_000, prevalence=0.4)
    frame["race"] = np.where(rng.random(60_000) < 0.1 + 0.6 * (frame["school"] == "s0"), "B", "A")
    frame["s"] -= 0.3 * ((frame["school"] == "s0") & (frame["y"] == 1))
    gates = [{"metric": "recall", "level": "race", "verdict": "worse"}]
    result = evaluate(frame, cohorts=["school", "race"], gates=gates)
    assert spots(result) == [("misses", 1, "school = s0")]
    for metric, verdict in [("recall", "worse"), ("selection_rate", "differs")]:
        row = by_name(result, "cohort_comparisons", metric=metric)["race=B"]
        assert (row["verdict"], row["explained_by"]) == (verdict, "school = s0")
    assert not result.passed


def test_a_gap_in_selection_from_prevalence_is_not_put_down_to_a_weak_spot(evaluate):
    parts = [predictions(20_000, 1, 1, 0.6).assign(school="ill"), predictions(60_000, 2)]
    frame = pd.concat(parts, ignore_index=True)
    frame["s"] -= 0.1 * ((frame["school"] == "ill") & (frame["y"] == 1))
    result = evaluate(frame, cohorts=["school"])
    rows = [
        by_name(result, "cohort_comparisons", metric=x)["school=ill"]
        for x in ("recall", "selection_rate")
    ]
    assert [(x["verdict"], x["explained_by"]) for x in rows] == [
        ("worse", "school = ill"),
        ("differs", None),
    ]


def test_a_column_that_is_not_there_is_named(evaluate):
    with pytest.raises(evallib.InputError, match=r"search: .* no column 'bim'. Did you mean 'bmi'"):
        evaluate(planted(100), search=["bim"], **SETTINGS)


def test_the_demos_headline_is_its_planted_causes(spark, tmp_path, request):
    config = load_config(str(request.config.rootpath / "conf" / "demo.yaml"), [])
    settings = config.model_dump(exclude_defaults=True) | {"output": str(tmp_path / "out")}
    path = write_parquet(screen().to_pandas(), tmp_path / "in")
    for day in ("2026-03-29", "2026-04-26"):
        result = evallib.evaluate(path, date=day, **settings)
    found = result.arrow("weak_spots").to_pandas().groupby("model")["description"].agg(sorted)
    shared = ["age < 12", "ethnicity = Asian", "school = Eastgate", "school = North"]
    assert dict(found) == {"v2": [*shared, "school = Riverside"], "v1": shared, "nurse": shared}
    unexplained = "verdict in ('worse', 'differs') and explained_by.isna()"
    causes = {
        table: set(result.arrow(table).to_pandas().query(unexplained)["cohort_name"])
        for table in ("cohort_comparisons", "model_comparisons", "cohort_changes")
    }
    assert list(causes.values()) == [set(), {"school=Riverside"}, {"school=Eastgate"}]


def test_two_columns_give_no_weak_spot_by_chance(evaluate):
    runs = (evaluate(predictions(6000, seed, 20), cohorts=["school", "sex"]) for seed in range(100))
    assert sum(len(result.arrow("weak_spots")) for result in runs) <= 2

"""A row for each model and person gives what a column for each model gives."""

import numpy as np
import pandas as pd
import pytest

import evallib
from evallib import ConfigError, InputError
from evallib.cli import main
from tests.support import (
    BY_CLASS,
    CLASSES,
    by_name,
    graded,
    predictions,
    write_config,
    write_parquet,
)

WIDE = (
    predictions(1500)
    .rename(columns={"s": "v2"})
    .assign(id=lambda x: x.index, v10=lambda x: (x.v2 + x.index % 7 / 20).clip(0, 1))
)
LONG = WIDE.melt(["id", "school", "sex", "y"], var_name="version", value_name="s").sample(
    frac=1, random_state=0
)
COHORTS = {"cohorts": [["school", "sex"]], "fairness": {"metrics": ["recall", "auc"]}}


def assert_same(one, other, tables):
    for table in tables:
        frames = [x.arrow(table).to_pandas().drop(columns="run_id") for x in (one, other)]
        pd.testing.assert_frame_equal(*frames, rtol=1e-9)


def test_versions_are_found_unasked_and_paired_by_entity(evaluate, either_way):
    models = {x: {"score": x, "threshold": {"recall": 0.8}} for x in ("v2", "v10")}
    pair = {"compare": [["v2", "v10"]], **COHORTS}
    long = evaluate(
        LONG, files=3, model_column="version", entity="id", threshold={"recall": 0.8}, **pair
    )
    tables = ["cohort_metrics", "cohort_comparisons", "model_comparisons", "weak_spots"]
    assert_same(long, evaluate(WIDE, models=models, **pair), tables)


def test_models_that_serve_different_people_lose_no_scores(evaluate, scatter):
    scatter(tasks=4)
    rows = LONG[(LONG.version == "v2") == (LONG.school < "s2")]
    gates = [{"metric": "recall", "min": 0.1, "level": "school"}]
    result = evaluate(rows, model_column="version", gates=gates, **COHORTS)
    alone = by_name(evaluate(rows[rows.version == "v10"], **COHORTS))
    found = by_name(result, model="v10")
    for name, row in alone.items():
        assert [found[name][x] for x in ("n", "n_excluded", "tp", "auc")] == [
            row[x] for x in ("n", "n_excluded", "tp", "auc")
        ]
    assert (found["school=s0"]["n"], found["school=s0"]["recall"]) == (0, None)
    assert result.passed
    assert "v10" in result.report(internal=True)


def test_only_people_whom_both_scored_are_paired(evaluate):
    rows = LONG[(LONG.version == "v2") | (LONG.id < 500)].copy()
    rows["id"] = rows.id.mask(rows.id < 100)
    result = evaluate(rows, model_column="version", entity="id", compare=[["v2", "v10"]])
    assert by_name(result, "model_comparisons", metric="recall")["overall"]["n"] == 400
    assert [by_name(result, model=x)["overall"]["n"] for x in ("v2", "v10")] == [1500, 500]


def test_a_listed_model_has_its_own_settings(evaluate):
    rows = LONG.assign(s=np.where(LONG.version == "v10", 100 * LONG.s, LONG.s))
    models = {"v10": {"score": "s", "threshold": 40}, "v0": {"score": "s"}}
    others = {"*": {"score": "s", "threshold": 0.4, "probability": True}}
    result = evaluate(rows, model_column="version", models=models | others)
    assert result.thresholds == {"v10": 40, "v2": 0.4}
    assert "No row is of 'v0'" in str(result)
    result = evaluate(rows, model_column="version", models=models)
    assert "The rows of 'v2' are ignored" in str(result)
    assert "1,500 rows read" in str(result)


def test_a_repeat_is_within_one_model(evaluate):
    twice = pd.concat([LONG.assign(at=1), LONG[:10].assign(at=0, s=np.nan)])
    with pytest.raises(InputError, match="have several rows"):
        evaluate(twice, model_column="version", entity="id")
    result = evaluate(twice, model_column="version", entity="id", repeats="latest", order_by="at")
    assert result.arrow("cohort_metrics")["n"].to_pylist() == [1500, 1500]


def test_with_classes(evaluate):
    parts = {"a": graded(slip=3), "b": graded()}
    rows = pd.concat([x.assign(version=name, id=x.index) for name, x in parts.items()])
    result = evaluate(rows, **BY_CLASS, model_column="version", entity="id", compare=[["a", "b"]])
    for name, own in parts.items():
        alone = by_name(evaluate(own, **BY_CLASS), "cohort_averages")["overall"]
        assert (
            by_name(result, "cohort_averages", model=name)["overall"]["auc_macro"]
            == alone["auc_macro"]
        )
    found = (by_name(result, "model_comparisons", metric="recall", label_class=x) for x in CLASSES)
    assert [x["overall"]["verdict"] for x in found] == ["ok", "better", "ok"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"compare": [["v2", "v10"]]}, "set input.entity"),
        ({"gates": [{"model": "v3", "metric": "recall", "min": 0.5}]}, "'v3' is not a model"),
        ({"model_column": "id"}, "takes up to 100"),
        ({"models": {"v3": {"score": "s"}}}, "names the models 'v2', 'v10'"),
    ],
)
def test_what_does_not_fit_is_refused(evaluate, settings, message):
    with pytest.raises((ConfigError, InputError), match=message):
        evaluate(LONG, **{"model_column": "version"} | settings)


def test_a_scheduled_run_picks_up_a_new_version(spark, tmp_path, capsys):
    rows = LONG.assign(day=np.where(LONG.version == "v2", LONG.id % 2, 1) + 20260301)
    source = {
        "path": write_parquet(rows, tmp_path / "input"),
        "model_column": "version",
        "date_column": "day",
    }
    config = write_config(tmp_path, input=source, models={"*": {"score": "s", "threshold": 0.4}})
    assert main(["check", config]) == main(["run", config, "--date", "2026-03-01..2026-03-02"]) == 0
    assert "Model v10" in capsys.readouterr().out
    changes = pd.read_parquet(tmp_path / "output" / "cohort_changes")
    assert set(changes.model) == {"v2"}
    assert evallib.evaluate(
        **{"input": source, "label": "y", "score": "s"}, date="2026-03-01"
    ).thresholds == {"v2": None}

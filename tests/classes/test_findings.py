"""Findings, gates, drift, releases and the dashboard for a label with classes."""

import json

import duckdb
import numpy as np
import pytest

from evallib.cli import main
from evallib.dashboard.datasets import DATASETS
from evallib.privacy import noise
from tests.lake.support import ask
from tests.report.pages import text
from tests.support import BY_CLASS, CLASSES, by_name, graded, predictions

SCHOOLS = BY_CLASS | {"cohorts": ["school", "sex"]}


def test_a_slip_is_named_once_with_the_class_that_it_goes_to(evaluate, tuning):
    for tuning["search_values"] in (4_000_000, 500):  # all combinations, and then a sample
        result = evaluate(graded(30_000, slip=2), **SCHOOLS)
        [spot] = result.arrow("weak_spots").to_pylist()
        assert [spot[x] for x in ("label_class", "description", "confused_with")] == [
            "urgent",
            "school = s1",
            "medium",
        ]
    result = evaluate(graded(30_000, slip=2), **SCHOOLS, tuning={})
    said = f"misses {spot['errors']:,.0f} of {spot['denominator']:,.0f} urgent"
    assert f"{said} cases, mostly calling them medium" in str(result)
    assert f"{said} records, mostly calling them medium" in text(result.report(internal=True))
    rows = result.arrow("cohort_comparisons").to_pandas().query("verdict in ['worse', 'differs']")
    assert set(rows.label_class) == {"urgent", "medium"}
    assert set(rows.explained_by) == {"school = s1"}


def test_quiet_runs_seldom_hold_a_finding(evaluate):
    def has_findings(seed):
        result = evaluate(graded(6000, seed, schools=20), **SCHOOLS)
        verdicts = set(result.arrow("cohort_comparisons")["verdict"].to_pylist())
        return bool(verdicts & {"worse", "differs"}) or len(result.arrow("weak_spots")) > 0

    assert sum(map(has_findings, range(60))) <= 3


def test_gates_test_an_average_one_class_or_each_class(evaluate):
    gates = [
        {"metric": "f1_macro", "min": 0.7},
        {"metric": "recall_macro", "min": 0.8, "level": "school"},
        {"metric": "recall", "min": 0.8, "label_class": "low"},
        {"metric": "recall", "verdict": "worse", "level": "school"},
    ]
    result = evaluate(graded(20_000, slip=2), **SCHOOLS, gates=gates)
    assert [(x.label_class, x.status) for x in result.gates] == [
        (None, "passed"),
        (None, "failed"),
        ("low", "passed"),
        ("medium", "passed"),
        ("urgent", "failed"),
        ("low", "passed"),
    ]
    assert result.gates[1].detail.startswith("school=s1")
    assert "Recall (urgent) (school): never worse" in text(result.report(internal=True))


def test_a_perfect_class_is_no_sign_of_untested_rows_but_a_perfect_usual_answer_is(evaluate):
    rows, settings = graded(), {"classes": CLASSES, "prediction": "nurse"}
    perfect = rows.assign(nurse=rows.nurse.mask(rows.y == "urgent", "urgent"))
    assert not by_name(evaluate(perfect, **settings), "cohort_averages")["overall"]["provisional"]
    rows.loc[::3, "nurse"] = "low"
    coded = rows.assign(y=rows.y.mask(rows.nurse == "low", "low"))
    assert by_name(evaluate(coded, **settings), "cohort_averages")["overall"]["provisional"]


def test_without_labels_it_is_an_audit_of_the_classes_given(evaluate):
    result = evaluate(graded().assign(y=None), **SCHOOLS)
    assert "urgent  given to" in str(result)
    assert "which classes the model gives" in text(result.report(internal=True))
    assert "no labels" in by_name(result, "cohort_averages")["overall"]["undefined"]


def test_a_class_drifts_in_an_output_that_began_with_two(evaluate, tmp_path):
    output = tmp_path / "output"
    evaluate(
        predictions(),
        cohorts=["school"],
        output=output,
        date="2026-03-01",
        models={"model": {"score": "s", "threshold": 0.4}},
    )
    for day in (2, 3, 4):
        evaluate(
            graded(12_000, day, slip=2 * (day == 4)),
            **SCHOOLS,
            output=output,
            date=f"2026-03-0{day}",
        )
    query = (
        "SELECT label_class, cohort_name FROM {} WHERE verdict = 'worse' AND explained_by IS NULL"
    )
    for table in ("drifting", "cohort_changes"):
        assert ask(output, query.format(table)) == [
            {"label_class": "urgent", "cohort_name": "school=s1"}
        ]
    assert ask(output, "SELECT count(*) AS n FROM latest_averages") == [{"n": 7}]
    assert ask(output, "SELECT count(*) AS n FROM impact_ratios") == [{"n": 18}]
    for day in ("2026-03-01", "2026-03-04"):
        assert main(["report", str(output), "--internal", "--date", day, "--each", "school"]) == 0

    assert main(["dashboard", str(output), "--to", str(tmp_path)]) == 0
    with duckdb.connect(tmp_path / "views.duckdb") as views:
        found = {name: views.sql(x.sql(classes=True)).df() for name, x in DATASETS.items()}
    latest = {name: x[x.run_date == "latest"] for name, x in found.items()}
    assert all(set(x.model) == {f"model ({y})" for y in CLASSES} for x in latest.values())
    assert latest["spots"].set_index("model").description["model (urgent)"] == "school = s1"

    evaluate(
        predictions(),
        cohorts=["school"],
        output=output,
        date="2026-03-05",
        models={"model": {"score": "s", "threshold": 0.4}},
    )
    assert ask(
        output,
        "SELECT DISTINCT previous_date::TEXT AS day FROM cohort_changes "
        "WHERE as_of_date = '2026-03-05'",
    ) == [{"day": "2026-03-01"}]


def test_a_release_has_the_noise_that_one_changed_label_needs(evaluate, tmp_path, seeded_noise):
    rows = graded(30_000, slip=2)
    result = evaluate(rows, **SCHOOLS, output=tmp_path, privacy={"release": True})
    other = rows.assign(y=rows.y.mask(rows.index == 0, "low" if rows.y[0] != "low" else "urgent"))
    cells = [
        x.arrow("cohort_metrics").to_pandas()[["tp", "fp", "fn", "tn"]]
        for x in (result, evaluate(other, **SCHOOLS))
    ]
    released = result.arrow("shareable_metrics").to_pandas()
    moved = np.square(cells[0] - cells[1]).to_numpy().sum()
    assert noise.epsilon_of(moved / (2 * released.noise_sd[0] ** 2)) == pytest.approx(6.6)
    worse = released[released.recall_verdict == "worse"]
    assert [*worse.label_class, *worse.cohort_name] == ["urgent", "school=s1"]
    assert json.loads(released.settings[0])["classes"] == CLASSES
    assert "urgent records" in text(result.report())
    assert "mostly" not in text(result.report())

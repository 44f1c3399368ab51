import re
from importlib.resources import files
from string import Formatter

import numpy as np
import pandas as pd
import pytest
import yaml

from evallib.stats.figures import FIGURES
from tests.report.pages import cohorts, figures, text
from tests.support import by_name, predictions

WORDS = {"positive": "diabetic", "negative": "healthy", "unit": "pupils"}


def schools(**misses):
    """Schools of 90 diabetic pupils and 900 healthy ones, 90 of whom are flagged."""
    counts = {name: [90 - missed, missed, 90, 810] for name, missed in misses.items()}
    return pd.concat(
        pd.DataFrame(
            {"school": name, "y": np.repeat([1, 1, 0, 0], n), "s": np.repeat([0.9, 0.1] * 2, n)}
        )
        for name, n in counts.items()
    )


def test_a_finding_is_a_sentence_in_the_users_words(evaluate):
    page = evaluate(schools(North=41, A=18, B=18, C=18), cohorts=["school"], report=WORDS).report(
        internal=True
    )
    assert ("school = North The model misses 41 of 90 diabetic pupils, about 23 too many.") in text(
        page
    )
    assert "It finds 265 of 360 diabetic pupils, and misses 95." in text(page)
    assert "Calling everyone healthy: 90.9%" in text(page)
    assert "no better than calling everyone healthy" in text(page)


def test_findings_are_ranked_by_people_harmed(evaluate):
    rows = schools(Bad=45, Worst=60, **dict.fromkeys("ABCDEF", 10))
    said = text(evaluate(rows, cohorts=["school"]).report(internal=True))
    assert said.index("misses 60 of 90") < said.index("misses 45 of 90")


def test_a_failed_gate_names_its_cohorts(evaluate):
    gates = [
        {"metric": "recall", "level": "school", "verdict": "worse"},
        {"metric": "brier", "level": "school", "max": 0.11, "bare": True},
    ]
    rows = schools(North=60, A=10, B=10)
    said = text(
        evaluate(rows, cohorts=["school"], probability=True, gates=gates).report(internal=True)
    )
    assert "Gates not passed: 2 of 2." in said
    assert "never worse against the reference Failed by: North." in said
    assert "at most 0.11 Failed by: North." in said


def test_the_demo_shows_what_was_planted(demo_report):
    said = text(demo_report)
    headline = re.findall(r"(\w+ [=<] \w+) The model misses", said.partition("Can I trust")[0])
    assert headline == [
        "age < 12",
        *(f"school = {x}" for x in ("Riverside", "North", "Eastgate")),
        "ethnicity = Asian",
    ]
    assert len(demo_report.encode()) < 2_000_000
    assert re.search(r"Riverside school Recall is [\d.]+%, worse than with v1", said)
    assert re.search(r"Eastgate school Recall is [\d.]+%, worse than on 2026-03-29", said)
    assert "chosen on these same rows (to reach a recall of 0.8), which flatters the model" in said
    assert not re.search(r"\b(fair|compliant)\b", said, re.IGNORECASE)
    meadow = cohorts(demo_report)["Meadow Primary"]["recall"]
    assert meadow["reference"] < meadow["rawReference"] - 0.05
    trend = {line["name"]: line["points"] for line in figures(demo_report)["models"][0]["trend"]}
    assert [point["date"] for point in trend["Eastgate"]] == ["2026-03-29", "2026-04-26"]


def test_listed_figures_are_those_of_the_tables(evaluate):
    result = evaluate(predictions(), cohorts=["school"])
    listed = cohorts(result.report(internal=True))
    for name, row in by_name(result, "cohort_comparisons", metric="recall").items():
        shown = listed[name.removeprefix("school=")]["recall"]
        assert shown["state"] == row["verdict"]
        assert shown["value"] == pytest.approx(row["value"], abs=1e-3)
        assert shown["reference"] == pytest.approx(row["reference_value"], abs=1e-3)


def test_a_model_that_is_not_worth_its_costs_is_called_so(evaluate):
    page = evaluate(predictions(), threshold=0.9, cost={"fn": 50, "fp": 1}).report(internal=True)
    assert "no better than flagging everyone or no one" in text(page)


def test_a_provisional_run_gives_its_range_of_recall(evaluate):
    rows = predictions()
    result = evaluate(rows.assign(y=rows["y"].where((rows["s"] > 0.4) | (rows.index % 2 == 0))))
    overall = by_name(result)["overall"]
    assert f"from {overall['recall_min']:.1%} to {overall['recall_max']:.1%}" in text(
        result.report(internal=True)
    )


def test_what_does_not_fit_is_counted_and_findings_stay(evaluate):
    small = predictions(400_000, schools=10_000)
    page = evaluate(pd.concat([small, schools(Z=90)]), cohorts=["school"]).report(internal=True)
    assert f"{10_002 - len(cohorts(page))} of 10,002 cohorts are left out" in text(page)
    assert "Z" in cohorts(page)
    assert sum(figures(page)["models"][0]["metrics"][0]["tallies"][1].values()) == 10_001


def test_29000_cohorts_stay_under_three_megabytes(evaluate):
    rng = np.random.default_rng(0)
    rows = predictions(900_000, schools=1000)
    rows["class"], rows["ethnicity"] = rng.integers(0, [[20], [6]], (2, len(rows)))
    levels = [["school", name] for name in ("class", "sex", "ethnicity")]
    page = evaluate(rows, cohorts=[*levels, "sex", "ethnicity"]).report(internal=True)
    assert len(page.encode()) < 3_000_000
    assert f"{29_009 - len(figures(page)['cohorts']['level']):,} of 29,009 cohorts" in text(page)


def test_both_languages_have_the_same_phrases_and_blanks():
    def blanks(language):
        source = files("evallib.report") / "words" / f"{language}.yaml"
        return {
            (group, key): {name for _, name, _, _ in Formatter().parse(phrase) if name} - set(WORDS)
            for group, phrases in yaml.safe_load(source.read_text("utf-8")).items()
            for key, phrase in phrases.items()
            if group != "reason"
        }

    assert blanks("en") == blanks("zh")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_figure_that_a_gate_can_test_has_a_name(language):
    words = yaml.safe_load(
        (files("evallib.report") / "words" / f"{language}.yaml").read_text("utf-8")
    )
    assert set(FIGURES) <= set(words["metric"])


def test_a_run_without_labels_reads_as_a_selection_audit(evaluate):
    said = text(evaluate(predictions(), label=None, cohorts=["school"]).report(internal=True))
    assert "selection audit" in said
    assert "2,000 of 2,000 rows were evaluated" in said
    assert "Missed" not in said


def test_labels_that_seem_coded_zero_are_called_so(evaluate):
    rows = predictions().assign(y=lambda x: x["y"] * (x["s"] >= 0.4))
    assert "as if only flagged records were checked" in text(evaluate(rows).report(internal=True))

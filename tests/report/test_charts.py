"""Single charts, and the example notebook, in a browser."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

import evallib
from evallib import ConfigError
from tests.support import BY_CLASS, by_name, graded, predictions

CHOSEN = ["overall", {"sex": "F", "school": "s1"}]
TRACES = "document.querySelector('.chart').data.filter((x) => x.showlegend !== false)"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    settings = {"label": "y", "score": "s", "threshold": 0.4, "probability": True}
    settings |= {"cohorts": [["school", "sex"]], "output": tmp_path_factory.mktemp("output")}
    return [
        evallib.evaluate(predictions(4000, day), **settings, date=f"2026-03-0{day}")
        for day in (1, 2)
    ][-1]


@pytest.mark.parametrize("kind", ["roc", "precision_recall", "calibration", "trend"])
def test_a_line_for_each_chosen_cohort(result, visit, kind):
    traces = visit(result.plot(kind, CHOSEN).html).evaluate(TRACES)
    assert [x["name"] for x in traces if "lines" in x["mode"]] == ["Overall", "s1 › F"]


@pytest.mark.parametrize("kind", ["intervals", "funnel"])
def test_a_mark_for_each_cohort_of_a_level(result, visit, kind):
    traces = visit(result.plot(kind, "school/sex", metric="fpr").html).evaluate(TRACES)
    shown = [y for x in traces if "text" in x for y in x["x" if kind == "intervals" else "y"]]
    rates = [row["fpr"] for row in by_name(result, cohort_level="school/sex").values()]
    assert sorted(shown) == pytest.approx(sorted(rates), abs=6e-4)


def test_a_chart_of_one_class(visit):
    result = evallib.evaluate(graded(), label="y", **BY_CLASS, cohorts=["school"])
    expect(visit(result.plot(label_class="urgent").html).locator("h3")).to_contain_text(
        "Of urgent records"
    )
    with pytest.raises(ConfigError, match="trend needs an `output`"):
        result.plot("trend")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rock"], "mean 'roc'"),
        (["roc", "school=S1"], "mean 'school=s1'"),
        (["roc", "school/sex"], "up to 5"),
    ],
)
def test_what_cannot_be_drawn_is_refused(result, arguments, message):
    with pytest.raises(ConfigError, match=message):
        result.plot(*arguments)


def test_the_example_notebook_runs_without_spark(visit):
    notebook = nbformat.read(Path(__file__).parents[2] / "docs/example.ipynb", 4)
    notebook.cells.append(
        nbformat.v4.new_code_cell("import sys; assert 'pyspark' not in sys.modules")
    )
    outputs = [
        x for cell in NotebookClient(notebook).execute().cells for x in cell.get("outputs", ())
    ]
    assert "where school = Riverside" in outputs[0].text
    page = visit("".join(x.data["text/html"] for x in outputs[1:4]))
    for frame, name in enumerate(["Riverside", "North"]):
        expect(page.frame_locator("iframe").nth(frame).locator(".chart")).to_contain_text(name)

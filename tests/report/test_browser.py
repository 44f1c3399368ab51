import csv

import numpy as np
import pytest

from tests.report.pages import cohorts, figures
from tests.support import predictions

NAMES = ["</script><b>", "=1+1", '<img src=x onerror="alert(1)">', "<!--", "{unit}", "__proto__"]
ROWS = "main:visible .listing tbody tr"


def draw_everything(page):
    """Bring each chart into view, and return how many there are."""
    page.wait_for_selector("html[data-ready]")
    charts = page.locator(".chart:visible").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        chart.locator("svg").first.wait_for()
    return len(charts)


def test_clicking_through_the_demo(visit, demo_report):
    page = visit(demo_report)
    for model, expected in [("v2", 6), ("v1", 5), ("nurse", 3)]:
        page.get_by_role("radio", name=model).check()
        assert draw_everything(page) == expected
    for level in page.locator("main:visible .levels input").all():
        level.check()
        assert draw_everything(page)
        assert page.locator(ROWS).count()
    page.get_by_role("radio", name="school › sex").check()
    for index in range(6):
        page.locator("main:visible .explorer select").select_option(index=index)
        draw_everything(page)
    assert page.locator("main:visible [data-chart=heat] svg").first.is_visible()


def test_the_slider_moves_the_matrix_by_keyboard(visit, demo_report):
    page, steps = visit(demo_report), figures(demo_report)["models"][0]["steps"]
    at = next(index for index, step in enumerate(steps) if step["inUse"])
    missed = page.locator("main:visible [data-cell=fn]")
    page.get_by_role("slider").press("ArrowRight")
    page.get_by_role("slider").press("ArrowRight")
    assert missed.inner_text() == f"{steps[at + 2]['fn']:,.0f}"
    page.get_by_role("button", name="Back to the one in use").press("Enter")
    assert missed.inner_text() == f"{cohorts(demo_report)['overall']['fn']:,}"


def test_the_table_sorts_searches_and_drills(visit, demo_report):
    page = visit(demo_report)
    names = page.locator(f"{ROWS} th")
    schools = [x for x in cohorts(demo_report).values() if list(x["values"]) == ["school"]]
    page.get_by_role("button", name="Number").press("Enter")
    assert names.first.inner_text() == min(schools, key=lambda x: x["n"])["values"]["school"]
    page.get_by_role("button", name="Show more").click()
    assert names.count() == len(schools)
    page.get_by_role("searchbox").fill("nORth")
    assert names.count() == 1
    page.get_by_role("button", name="Open North by class").press("Enter")
    assert {name.split(" › ")[0] for name in names.all_inner_texts()} == {"North"}
    assert names.count() > 5
    page.keyboard.press("Enter")  # the focus is on the way back
    assert "›" not in names.first.inner_text()


def test_names_stay_text_on_the_page_and_in_csv(visit, evaluate):
    rows = predictions(6000, schools=len(NAMES))
    rows["school"] = [NAMES[int(school[1:])] for school in rows["school"]]
    rows.loc[rows["school"] == NAMES[0], "s"] /= 2
    words = {"unit": "<b>{0}</b>", "positive": "</script>"}
    settings = {"name": "</title><b>", "report": words, "probability": True}
    result = evaluate(rows.rename(columns={"sex": "<b>"}), cohorts=[["school", "<b>"]], **settings)
    page = visit(result.report())
    draw_everything(page)
    assert page.locator(".findings strong").first.inner_text() == NAMES[0]
    assert set(page.locator(f"{ROWS} th").all_inner_texts()) == set(NAMES)
    assert {x.strip() for x in page.locator(".intervals .ytick").all_text_contents()} == set(NAMES)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        assert {row["school"] for row in csv.DictReader(file)} == {*NAMES, "'=1+1"} - {"=1+1"}
    page.get_by_role("radio", name="school › <b>").check()
    draw_everything(page)
    assert page.locator("b, img").count() == 0


@pytest.mark.parametrize(
    ("settings", "charts", "says"),
    [
        ({"prediction": "flag"}, 1, "It finds"),
        ({"threshold": None}, 3, "has no threshold"),
        ({"label": None}, 1, "No outcome is known yet"),
        ({"label": None, "threshold": None}, 0, "No outcome is known yet"),
        ({"label": "none", "positive": 1}, 0, "cannot be measured"),
        ({"cohorts": []}, 2, "has no cohorts"),
        ({"weight": "w", "probability": True, "thresholds": [0.2]}, 4, "sums of sampling weights"),
        ({"cohorts": ["w"], "privacy": {"min_cohort": 5000}}, 0, "figures are hidden"),
        ({"fairness": {"metrics": ["auc", "fnr", "specificity"]}}, 3, "AUC by cohort"),
        ({"report": {"language": "zh"}}, 3, "它对谁失灵"),
        ({"threshold": 2}, 3, "It finds 0 of"),
        ({"score": "endless"}, 3, "It finds"),
    ],
    ids=str,
)
def test_every_kind_of_run_opens(visit, evaluate, settings, charts, says):
    rows = predictions().assign(w=np.tile([1.5, 4], 1000), none=0)
    rows["flag"], rows["endless"] = rows["s"] > 0.4, rows["s"].where(rows["s"] < 0.8, np.inf)
    page = visit(evaluate(rows, **{"cohorts": ["school"]} | settings).report())
    assert draw_everything(page) == charts
    shown = page.locator("body").inner_text()
    assert says in shown
    assert not any(slip in shown for slip in ("NaN", "None", "null", "nan%"))


def test_a_level_of_thousands_can_be_explored(visit, evaluate):
    rows = predictions(400_000, schools=1000).assign(room=np.arange(400_000) % 20)
    page = visit(evaluate(rows, cohorts=[["school", "room"]]).report())
    page.get_by_role("radio", name="school › room").check()
    assert draw_everything(page) == 5
    assert "cohorts are left out" in page.locator(".left-out").inner_text()
    assert page.locator(ROWS).count() == 15


def test_a_phone_needs_no_sideways_scrolling(visit, demo_report):
    page = visit(demo_report, width=375)
    page.get_by_role("radio", name="school › class").check()
    draw_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_printing_draws_every_level_without_scrolling_to_it(visit, demo_report):
    page = visit(demo_report)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".intervals:visible .chart:has(svg)").count() == 6
    assert page.locator(".chart:visible:not(:has(svg))").count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator(".intervals:visible").count() == 1


def test_in_a_notebook_the_report_keeps_to_its_frame(visit, evaluate):
    shown = evaluate(predictions(), cohorts=["school"])._repr_html_()
    page = visit(f'<!doctype html><meta charset="utf-8"><h1>Notebook</h1>{shown}')
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Cohorts").click()
    frame.locator(".intervals svg").first.wait_for()
    assert frame.locator(ROWS).count() == 4
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    assert page.evaluate("typeof Plotly") == "undefined"

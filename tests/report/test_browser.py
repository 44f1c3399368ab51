import csv
import re
from datetime import date

import numpy as np
import pytest

from evallib.cli.demo import screen
from tests.report.pages import cohorts
from tests.support import by_name, predictions
from tests.tables.test_comparisons import from_cells

NAMES = ["</script><b>", "=1+1", '<img src=x onerror="alert(1)">', "<!--", "{unit}", "__proto__"]
ROWS = "main:visible .listing tbody tr"


def draw_everything(page):
    """Bring each chart into view, and return how many there are."""
    charts = page.locator(".chart:visible").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        chart.locator("svg").first.wait_for()
    return len(charts)


def download(page):
    with page.expect_download() as started:
        page.locator("main:visible .export").click()
    with open(started.value.path(), encoding="utf-8-sig", newline="") as file:
        return started.value.suggested_filename, list(csv.DictReader(file))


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
    for index in range(3):
        page.locator("main:visible .explorer select").select_option(index=index)
        draw_everything(page)
    assert page.locator("main:visible .heat td.dark").first.is_visible()


def test_the_slider_moves_the_matrix_by_keyboard(visit, demo_report):
    page, rows = visit(demo_report), screen().to_pandas().query("diabetic == 1")
    scores = rows[rows["screened_on"] >= date(2026, 3, 30)]["risk"]
    missed = page.locator("main:visible [data-cell=fn]")
    page.get_by_role("slider").press("ArrowRight")
    page.get_by_role("slider").press("ArrowRight")
    threshold = float(page.locator("main:visible [data-threshold]").inner_text())
    assert (threshold > 0.1, missed.inner_text()) == (True, f"{(scores < threshold).sum():,}")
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
    page = visit(result.report(internal=True))
    draw_everything(page)
    assert page.locator(".findings strong").first.inner_text() == f"school = {NAMES[0]}"
    assert set(page.locator(f"{ROWS} th").all_inner_texts()) == set(NAMES)
    assert {x.strip() for x in page.locator(".intervals .ytick").all_text_contents()} == set(NAMES)
    assert {row["school"] for row in download(page)[1]} == {*NAMES, "'=1+1"} - {"=1+1"}
    page.get_by_role("radio", name="school › <b>").check()
    draw_everything(page)
    assert page.locator("b, img").count() == 0


@pytest.mark.parametrize(
    ("settings", "charts", "says"),
    [
        ({"prediction": "flag"}, 1, "It finds"),
        ({"threshold": None}, 3, "has no threshold"),
        ({"label": None}, 1, "No outcome is known"),
        ({"label": None, "threshold": None}, 0, "No outcome is known"),
        ({"label": "none", "positive": 1}, 0, "cannot be measured"),
        ({"cohorts": []}, 2, "has no cohorts"),
        ({"weight": "w", "probability": True, "thresholds": [0.2]}, 4, "sums of sampling weights"),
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
    page = visit(evaluate(rows, **{"cohorts": ["school"]} | settings).report(internal=True))
    assert draw_everything(page) == charts
    shown = page.locator("body").inner_text()
    assert says in shown
    assert not any(slip in shown for slip in ("NaN", "None", "null", "nan%"))


def test_a_level_of_thousands_can_be_explored(visit, evaluate):
    rows = predictions(400_000, schools=1000).assign(room=np.arange(400_000) % 20)
    page = visit(evaluate(rows, cohorts=[["school", "room"]]).report(internal=True))
    page.get_by_role("radio", name="school › room").check()
    assert draw_everything(page) == 4
    assert "cohorts are left out" in page.locator(".left-out").inner_text()
    assert page.locator(ROWS).count() == 15


@pytest.mark.parametrize("language", ["en", "zh"])
def test_nothing_is_clipped_on_a_phone(visit, evaluate, language):
    rows = predictions(30_000, schools=6).assign(
        room=lambda x: x.index % 24, t=lambda x: x["s"] ** 2
    )
    models = {
        "new": {"score": "s", "threshold": 0.4, "thresholds": [0.2]},
        "old": {"score": "t", "threshold": 0.3},
    }
    settings = {"cohorts": [["school", "room"]], "compare": [["old", "new"]]}
    result = evaluate(rows, models=models, report={"language": language}, **settings)
    page = visit(result.report(internal=True), width=375)
    page.get_by_role("radio", name="school › room").first.check()
    draw_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    wider = "all => all.filter(x => x.scrollWidth > x.clientWidth + 1).map(x => x.outerHTML)"
    assert (
        page.locator("main:visible :is(.scrolls, .card, .heat td):visible").evaluate_all(wider)
        == []
    )
    assert page.locator("main:visible .heat td[title]").count() == 6 * 24


def test_printing_draws_every_level_without_scrolling_to_it(visit, demo_report):
    page = visit(demo_report)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".intervals:visible .chart:has(svg)").count() == 6
    assert page.locator(".chart:visible:not(:has(svg))").count() == 0
    assert page.locator(ROWS).count() == 26
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator(".intervals:visible").count() == 1
    assert page.locator(ROWS).count() == 15


def test_in_a_notebook_the_report_keeps_to_its_frame(visit, evaluate):
    shown = evaluate(predictions(), cohorts=["school"])._repr_html_()
    page = visit(f'<!doctype html><meta charset="utf-8"><h1>Notebook</h1>{shown}')
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Cohorts").click()
    frame.locator(".intervals svg").first.wait_for()
    assert frame.locator(ROWS).count() == 4
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    assert page.evaluate("typeof Plotly") == "undefined"


def test_every_slider_stop_matches_a_count_at_the_number_shown(visit, evaluate):
    rows = predictions(3000).assign(s=lambda x: 1 - (1 - x["s"]) / 10_000)
    page = visit(evaluate(rows, threshold=0.99995, cohorts=["school"]).report(internal=True))
    assert page.locator("[data-threshold]").inner_text() == "0.99995 (in use)"
    stops = """slider => Array.from({length: Number(slider.max) + 1}, (_, at) => {
        slider.value = at;
        slider.dispatchEvent(new Event("input"));
        return ["threshold", "cell=tp", "cell=tn"]
            .map(x => document.querySelector(`[data-${x}]`).textContent);
    })"""
    for name, own in [("Overall", rows), ("s2", rows.query("school == 's2'"))]:
        page.get_by_label("Show for").select_option(label=name)
        found = page.get_by_role("slider").evaluate(stops)
        assert len(found) > 20
        for threshold, *cells in found:
            flagged = own["s"] >= float(threshold.split()[0])
            due = (flagged & (own["y"] == 1)).sum(), (~flagged & (own["y"] == 0)).sum()
            assert cells == [f"{count:,}" for count in due]


def test_a_chosen_cohort_has_its_own_curves_and_calibration(visit, evaluate):
    result = evaluate(predictions(), cohorts=["school"], probability=True)
    page, own = visit(result.report(internal=True)), by_name(result)["school=s1"]
    page.get_by_label("Show for").select_option(label="s1")
    draw_everything(page)
    for figure in ("auc", "average_precision", "ece"):
        assert float(page.locator(f"[data-figure={figure}]").inner_text()) == pytest.approx(
            own[figure], abs=6e-4
        )
    drawn = page.locator("[data-chart=reliability]").evaluate("chart => chart.data[1].y")
    bands = result.arrow("cohort_calibration").to_pandas().query("school == 's1'")
    assert drawn == pytest.approx(list(bands.sort_values("band_lo")["observed_rate"]), abs=6e-4)


def test_rare_rates_keep_their_digits(visit, evaluate):
    rows = from_cells(a=(90, 10, 670, 999_330), b=(90, 10, 150, 999_850))
    settings = {"prediction": "p", "weight": {"column": "w", "kind": "count"}, "cohorts": ["g"]}
    result = evaluate(rows, **settings)
    page = visit(result.report(internal=True))
    page.locator(".explorer select").select_option(label="False alarm rate")
    assert re.search(r"0\.067%.*0\.015%", page.locator(ROWS).first.inner_text(), re.DOTALL)
    assert "0.067% against 0.015%" in str(result)


def test_the_table_tells_unknown_from_zero_and_rows_from_weights(visit, evaluate):
    rows = predictions(4000).assign(w=3.0)
    rows["y"] = rows["y"].mask(rows["school"] == "s0")
    rows.loc[:11, "school"] = "tiny"
    result = evaluate(rows, cohorts=["school"], weight="w")
    page, own = visit(result.report(internal=True)), by_name(result)["school=s1"]

    def line(name):
        cells = page.locator(ROWS).filter(has_text=re.compile(f"^{name}")).locator("td").all()
        return {cell.get_attribute("data-heading"): cell.inner_text() for cell in cells}

    assert (line("s0")["Really positive"], line("s0")["Missed"]) == ("–", "–")
    shown = [line("s1")[x] for x in ("Rows sampled", "Number", "Really positive", "Missed")]
    assert shown == [
        f"{x:,.0f}" for x in (own["n"], 3 * own["n"], 3 * own["n_positive"], own["fn"])
    ]
    page.locator(".explorer select").select_option(label="False alarm rate")
    assert re.search("too little data|provisional", line("tiny")["Verdict"])


def test_long_names_keep_what_tells_them_apart(visit, evaluate):
    long = "The Northern District Comprehensive {} School for the Arts and Sciences"
    names = [long.format(x) for x in ("Lower", "Upper", "Middle")] + [
        "北方地区第一实验" * 3 + x for x in "甲乙"
    ]
    rows = predictions(schools=5).assign(school=lambda x: [names[int(y[1:])] for y in x["school"]])
    page = visit(evaluate(rows, cohorts=["school"]).report(internal=True), width=375)
    draw_everything(page)
    labels = " | ".join(page.locator(".intervals .ytick").all_text_contents())
    assert all(part in labels for part in ("Lower", "Upper", "Middle", "甲", "乙")), labels


def test_the_chinese_page_has_none_of_our_english(visit, evaluate):
    rows = predictions(9000).assign(年龄=lambda x: x.index % 10 + 8)
    rows["学校"] = rows["school"].map({"s0": "北", "s1": "南", "s2": "东"})
    rows["s"] -= 0.3 * (rows["学校"].isna() & (rows["年龄"] < 12))
    gates = [{"metric": "label_coverage", "min": 0.5}]
    models = {"模型": {"score": "s", "threshold": {"recall": 0.8}}, "旧": {"prediction": "y"}}
    settings = {"dimensions": {"段": {"column": "年龄", "bins": [12, 15]}}, "gates": gates}
    result = evaluate(
        rows,
        name="评估",
        models=models,
        cohorts=["学校", "段", ["学校", "段"]],
        label={"column": "y", "complete": True},
        report={"language": "zh"},
        **settings,
    )
    page, said = visit(result.report(internal=True)), ""
    for level in page.locator("main:visible .levels input").all():
        level.check()
        draw_everything(page)
        said += page.locator("header, main:visible").last.inner_text()
    assert set(re.findall("[A-Za-z]{2,}", said)) <= {"AUC", "ROC", "CSV"}
    assert all(x in said for x in ("12 以下", "（缺失）", "学校 缺失 且 年龄 < 12", "验收标准"))


def test_the_csv_says_what_it_holds(visit, evaluate):
    rows = predictions(4000).assign(y=lambda x: x["y"].mask((x.index % 9 == 0) & (x["s"] < 0.4)))
    result = evaluate(rows, cohorts=["school"], date="2026-03-01")
    page, stored = visit(result.report(internal=True)), by_name(result)["school=s1"]
    page.locator(".explorer select").select_option(label="Share flagged")
    assert f"{stored['impact_ratio']:.2f}" in page.locator(ROWS, has_text="s1").inner_text()
    name, lines = download(page)
    assert (name, len(lines)) == ("confidential-s-school-selection_rate-2026-03-01.csv", 4)
    page.get_by_role("searchbox").fill("s1")
    name, [line] = download(page)
    assert (name[-12:], line["partial"], line["model"], line["cohort_level"]) == (
        "-partial.csv",
        "true",
        "s",
        "school",
    )
    for column in set(line) & set(stored) - {"as_of_date", "model", "cohort_level", "school"}:
        assert float(line[column]) == pytest.approx(stored[column], abs=6e-4), column
    assert "selection_rate_scored" in line


def test_switching_model_keeps_the_level_the_metric_and_the_sort(visit, demo_report):
    page = visit(demo_report)
    page.get_by_role("radio", name="school › class").check()
    page.locator("main:visible .explorer select").select_option(label="False alarm rate")
    page.get_by_role("searchbox").fill("north")
    page.get_by_role("button", name="Cohort", exact=True).click()
    assert "Gates passed: 1 of 1" in page.locator("main:visible .trust").inner_text()
    page.get_by_role("radio", name="nurse").check()
    assert page.locator(f"{ROWS} th").all_inner_texts()[:3] == [
        "North › 5A",
        "North › 5B",
        "North › 6A",
    ]
    assert page.locator("main:visible .explorer option:checked").inner_text() == "False alarm rate"
    assert "No gate is set for this model" in page.locator("main:visible .trust").inner_text()


@pytest.mark.parametrize("internal", [False, True])
@pytest.mark.usefixtures("seeded_noise")
def test_a_heads_page_is_about_their_own_school(visit, released, internal):
    rows = predictions(20_000).assign(room=lambda x: x.index % 3)
    rows["s"] -= 0.2 * ((rows["school"] == "s0") & (rows["y"] == 1))
    gates = [{"metric": "recall", "level": "school", "min": 0.7}, {"metric": "recall", "min": 0.99}]
    result = released(rows, cohorts=[["school", "room"]], gates=gates)
    stored = by_name(result, "cohort_metrics" if internal else "shareable_metrics")
    for school, advice in [("s0", "last word for: s0."), ("s1", "Nothing here calls for")]:
        page = visit(result.report({"school": school}, internal=internal))
        draw_everything(page)
        assert (
            page.locator("[data-cell=fn]").inner_text()
            == f"{stored[f'school={school}']['fn']:,.0f}"
        )
        assert sorted(page.locator(f"{ROWS} th").all_inner_texts()) == [
            f"{school} › {x}" for x in range(3)
        ]
        assert advice in page.locator(".next").inner_text()
        assert ("Gates not passed: 1 of 1" in page.locator(".trust").inner_text()) == (
            internal and school == "s0"
        )
        assert page.locator(".confidential").count() == internal != page.locator(".noise").count()


def test_an_owner_that_no_level_lists_alone_gets_their_own_sums(visit, evaluate):
    result = evaluate(predictions(), prediction="y", cohorts=[["sex", "school"]])
    found = predictions().query("school == 's1'")["y"].sum()
    page = visit(result.report({"school": "s1"}, internal=True))
    assert f"It finds {found} of {found} " in page.locator(".lead").inner_text()
    assert page.locator("[data-cell=tp]").inner_text() == f"{found}"
    assert "Overall" not in page.locator(".works").inner_text()

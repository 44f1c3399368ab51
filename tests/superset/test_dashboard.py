"""The dashboard in a real Superset, against counts that pandas makes from the predictions."""

import os
import tempfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import evallib
from evallib.dashboard import bundle, write_dashboard
from tests.superset.conftest import address
from tests.support import predictions

pytestmark = pytest.mark.slow


def window(superset, end):
    rows = pd.read_parquet(superset.home / "lake/predictions").dropna(subset="diabetic")
    age = (pd.Timestamp(end) - pd.to_datetime(rows.screened_on)).dt.days
    return rows[age.between(0, 27)]


def chart(page, title):
    heading = page.locator(".header-title").get_by_text(title, exact=True)
    return page.locator(".chart-slice").filter(has=heading)


def choose(page, name, value):
    box = page.get_by_text(name, exact=True).first.locator("xpath=following::input[1]")
    box.click(force=True)
    box.fill(value)
    page.locator(".ant-select-dropdown:visible").get_by_title(value, exact=True).click()
    page.keyboard.press("Escape")


def expect_numbers(page, rows, flagged):
    positive = rows.diabetic == 1
    headline = {
        "Recall": f"{flagged[positive].mean():.1%}",
        "Precision": f"{positive[flagged].mean():.1%}",
        "Evaluated": f"{len(rows):,}",
        "Misses": f"{(positive & ~flagged).sum():,}",
    }
    for title, text in headline.items():
        expect(chart(page, title).locator(".header-line")).to_have_text(text)
    expect(chart(page, "Trend").locator("canvas")).to_be_visible()


def look(page, suffix=""):
    if path := os.environ.get("EVALLIB_SCREENSHOT"):
        page.wait_for_timeout(4000)  # the lines are drawn with an animation
        page.screenshot(path=f"{tempfile.gettempdir()}/superset{suffix}.png" if suffix else path)


def test_it_opens_on_the_best_model_and_the_last_date(superset, page):
    rows = window(superset, "2026-04-26")
    expect_numbers(page, rows, rows.risk >= 0.1)
    expect(
        page.get_by_text("diabetes_screen: for whom")
        .or_(page.locator("input[value^=diabetes_screen]"))
        .first
    ).to_be_attached()
    expect(chart(page, "Weak spots")).to_contain_text("school = Riverside")
    expect(chart(page, "Drift").locator("tr", has_text="overall")).to_contain_text("fpr")
    expect(chart(page, "ROC").locator("canvas")).to_be_visible()
    expect(chart(page, "Every model, with 95% intervals")).to_contain_text("nurse")
    expect(page.get_by_role("alert")).to_have_count(0)
    look(page)
    page.emulate_media(color_scheme="dark")
    page.reload()
    expect_numbers(page, rows, rows.risk >= 0.1)
    look(page, "-dark")


def test_the_filters_choose_another_model_date_and_cohort(superset, page):
    expect(chart(page, "Weak spots")).to_contain_text("school =")
    for name, value in [
        ("Model", "nurse"),
        ("Date", "2026-02-01"),
        ("Cohorts", "school=Oak School"),
    ]:
        choose(page, name, value)
    with page.expect_response(
        lambda x: (
            "chart/data" in x.url and "school=Oak School" in x.text() and "cohort_value" in x.text()
        )
    ):
        page.get_by_role("button", name="Apply").click()
    rows = window(superset, "2026-02-01")
    expect_numbers(page, rows, rows.nurse_flag == 1)
    expect(chart(page, "Drift")).to_contain_text("Nothing was evaluated")


def test_a_second_evaluation_follows_its_newest_run_and_can_be_edited(superset, page, spark):
    def run(day, model, rows, **settings):
        models = {model: {"score": "s", "threshold": 0.4}}
        evallib.evaluate(
            rows,
            name="loans",
            label="y",
            models=models,
            cohorts=["place"],
            date=day,
            output=output,
            **settings,
        )

    rows, output = predictions(8000).rename(columns={"school": "place"}), superset.home / "loans"
    run("2026-03-01", "retired", rows.assign(s=rows["s"] + 0.2 * rows["y"]))
    run("2026-03-02", "new", rows)
    made = write_dashboard(str(output), str(superset.home / "second"), None, None)
    superset.load(made)
    first = page.url
    page.goto(address(superset, made))
    expect(chart(page, "Can I trust this run?")).to_contain_text("The run of 2026-03-02")
    expect(chart(page, "Weak spots")).to_contain_text("Nothing was found")

    late = rows.assign(y=rows["y"].mask((rows["s"] < 0.4) & (rows.index % 5 > 0)))
    run("2026-03-03", "new", late, gates=[{"metric": "recall", "min": 0.7}])
    page.wait_for_url("**native_filters_key**")
    page.reload()
    for said in ("The run of 2026-03-03", "PROVISIONAL", "GATES FAILED"):
        expect(chart(page, "Can I trust this run?")).to_contain_text(said)
    expect(chart(page, "Recall").locator(".header-line")).to_contain_text("No data")
    look(page, "-provisional")

    documents = bundle.read(made)
    documents["charts/3.yaml"]["slice_name"] = "Sensitivity"
    bundle.write(documents, edited := superset.home / "edited.zip")
    superset.load(write_dashboard(str(output), str(made.parent), None, str(edited)))
    page.reload()
    expect(chart(page, "Sensitivity").locator(".header-line")).to_contain_text("No data")
    expect(chart(page, "Recall")).to_have_count(0)
    page.goto(first)
    expect(chart(page, "Weak spots")).to_contain_text("school = Riverside")

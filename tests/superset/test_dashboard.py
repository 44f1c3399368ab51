"""The dashboard in a real Superset, against counts that pandas makes from the predictions."""

import os

import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def window(superset, end):
    rows = pd.read_parquet(superset.home / "lake/predictions").dropna(subset="diabetic")
    age = (pd.Timestamp(end) - pd.to_datetime(rows.screened_on)).dt.days
    return rows[age.between(0, 27)]


def chart(page, title):
    return page.locator(".chart-slice").filter(
        has=page.locator(".header-title").get_by_text(title, exact=":" not in title)
    )


def choose(page, name, value):
    page.get_by_role("combobox", name=name).click(force=True)
    page.locator(".ant-select-dropdown:visible").get_by_title(value, exact=True).click()


def expect_numbers(page, rows, flagged, cohort, members):
    positive = rows.diabetic == 1
    headline = {
        "Evaluated": f"{len(rows):,}",
        "Recall": f"{flagged[positive].mean():.1%}",
        "Misses": f"{(positive & ~flagged).sum():,}",
        "Precision": f"{positive[flagged].mean():.1%}",
        "FPR": f"{flagged[~positive].mean():.1%}",
    }
    for title, text in headline.items():
        expect(chart(page, title).locator(".header-line")).to_have_text(text)
    finding = chart(page, "Worst cohorts:").locator("tr", has_text=cohort).filter(has_text="recall")
    expect(finding).to_contain_text(f"{flagged[positive & members].mean():.1%}")
    expect(chart(page, "Trend:").locator("canvas")).to_be_visible()


def test_it_opens_on_the_best_model_the_last_date_and_the_first_level(superset, page):
    rows = window(superset, "2026-04-26")
    expect_numbers(page, rows, rows.risk >= 0.1, "school=Eastgate", rows.school == "Eastgate")
    expect(chart(page, "ROC:").locator("canvas")).to_be_visible()
    expect(chart(page, "Every model on this date, with 95% intervals")).to_contain_text("nurse")
    expect(page.get_by_role("alert")).to_have_count(0)
    if path := os.environ.get("EVALLIB_SCREENSHOT"):
        page.wait_for_timeout(3000)  # the lines are drawn with an animation
        page.screenshot(path=path)


def test_the_filters_choose_another_model_date_and_level(superset, page):
    expect(chart(page, "Worst cohorts:")).to_contain_text("school=")
    for name, value in [("Model", "nurse"), ("Date", "2026-03-01"), ("Level", "age_band")]:
        choose(page, name, value)
    page.get_by_role("button", name="Apply").click()
    rows = window(superset, "2026-03-01")
    expect_numbers(page, rows, rows.nurse_flag == 1, "age_band=", rows.age < 12)
    expect(chart(page, "Worst cohorts:")).not_to_contain_text("school=")

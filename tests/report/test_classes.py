"""The pages of a model with classes, and of one that decides row by row, in a browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import BY_CLASS, CLASSES, graded, predictions


def test_any_cohort_has_its_matrix_and_each_class_its_page(evaluate, visit):
    rows = graded(8000, slip=2)
    models = {"m": {"scores": BY_CLASS["scores"]}, "nurse": {"prediction": "nurse"}}
    result = evaluate(rows, classes=CLASSES, models=models, cohorts=[["school", "sex"]])
    page = visit(result.report(internal=True))
    main = page.locator("main:visible")
    expect(main.locator(".failing")).to_contain_text("mostly calling them medium")
    main.locator(".classes select").select_option(label="s1 › F")
    page.get_by_role("radio", name="nurse").check()
    own = rows.query("school == 's1' and sex == 'F'")
    cells = main.locator(".by-class :is(.right, .wrong)")
    shown = cells.evaluate_all("cells => cells.map((x) => Number(x.firstChild.textContent))")
    assert shown == [*pd.crosstab(own.y, own.nurse).loc[CLASSES, CLASSES].to_numpy().flat]

    main.get_by_role("button", name="urgent").click()
    found = ((rows.y == "urgent") & (rows.nurse == "urgent")).sum()
    expect(main.locator(".lead")).to_contain_text(f"It finds {found:,} of")
    expect(main.locator(".intervals h3")).to_contain_text("Of urgent records")
    expect(page.locator("#classes :checked")).to_have_value("1")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_names_of_classes_stay_text_and_fit_a_phone(released, visit, language):
    names = ["<img src=x onerror=alert(1)>", "{unit}", *(f"class {x}" for x in range(8))]
    rows = graded().assign(y=names * 300, said=names * 150 + names[::-1] * 150)
    result = released(
        rows, classes=names, prediction="said", cohorts=["sex"], report={"language": language}
    )
    for internal in (True, False):
        page = visit(result.report({"sex": "F"}, internal=internal), width=380)
        expect(page.locator("main:visible .each tbody th")).to_have_text([f"{x} ›" for x in names])
        assert page.evaluate("document.documentElement.scrollWidth") == 380
        for name in names[:2]:
            page.locator("#classes select").select_option(label=name)
            expect(page.locator("main:visible .intervals h3")).to_contain_text(name)


def test_the_matrix_opens_on_the_decisions_that_were_made(evaluate, visit):
    rows = predictions().assign(said=lambda x: (x.s > 0.3) & (x.sex == "F"))
    page = visit(evaluate(rows, score="s", prediction="said").report(internal=True))
    missed = page.locator("[data-cell=fn]")
    expect(missed).to_have_text(str(((rows.y == 1) & ~rows.said).sum()))
    page.locator(".slider input").fill("0")
    expect(missed).to_have_text("0")
    page.locator(".slider button").click()
    expect(missed).to_have_text(str(((rows.y == 1) & ~rows.said).sum()))

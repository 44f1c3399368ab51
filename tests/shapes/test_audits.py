"""One reference for an intersection, the auditor's table, and its workbook."""

from datetime import date

import openpyxl
import pandas as pd
import pytest

from evallib import ConfigError, InputError
from evallib.cli import main
from tests.lake.support import ask
from tests.support import by_name

# Race and sex: applicants, and those selected.
HIRING = {
    ("White", "Male"): (1000, 410),
    ("White", "Female"): (1000, 390),
    ("Black", "Male"): (500, 200),
    ("Black", "Female"): (500, 150),
    ("=Asian", "Male"): (400, 168),
    ("Native", "Female"): (2, 2),
    (None, "Male"): (200, 130),
}
SETTINGS = {"label": None, "prediction": "hired", "cohorts": ["sex", ["race", "sex"]]}


def applicants():
    rows = [(*who, at < hired) for who, (size, hired) in HIRING.items() for at in range(size)]
    return pd.DataFrame(rows, columns=["race", "sex", "hired"])


def test_an_intersection_has_one_reference(evaluate):
    reference = {"race/sex": {"sex": "Male", "race": "White"}}
    result = evaluate(applicants(), **SETTINGS, fairness={"reference": reference})
    rows = by_name(result, "cohort_comparisons")
    row = rows["race=Black, sex=Female"]
    assert (row["reference"], row["reference_value"], row["verdict"]) == (
        "race=White, sex=Male",
        0.41,
        "differs",
    )
    assert row["reference_cohort_id"] == rows["race=White, sex=Male"]["cohort_id"]
    assert rows["race=White, sex=Male"]["reason"] == "this cohort is the reference"
    assert rows["sex=Female"]["reference"] == "rest"
    assert "the rate for race=White, sex=Male" in result.report(internal=True)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"race/sex": {"race": "White"}}, r"give \{race: ..., sex: ...\}"),
        ({"sex": {"sex": "Male"}}, "give one value"),
        ({"race/sex": {"race": "white", "sex": "Male"}}, "Did you mean 'White'"),
        ({"race/sex": {"race": "Native", "sex": "Male"}}, "no row has all these values"),
    ],
)
def test_a_reference_that_is_no_cohort_is_refused(evaluate, reference, message):
    with pytest.raises((ConfigError, InputError), match=message):
        evaluate(applicants(), **SETTINGS, fairness={"reference": reference})


def test_neither_the_unknown_nor_the_small_are_the_benchmark(evaluate, tmp_path):
    gates = [{"metric": "impact_ratio", "level": "race", "min": 0.8, "bare": True}]
    result = evaluate(applicants(), **SETTINGS, gates=gates, output=tmp_path)
    columns = "race, n, n_selected, round(impact_ratio, 3), impact_status, n_unknown"
    rows = ask(tmp_path, f"SELECT {columns} FROM impact_ratios WHERE cohort_level = 'race'")
    assert [tuple(row.values()) for row in rows] == [
        ("=Asian", 400, 168, 1, "benchmark", 200),
        ("Black", 1000, 350, 0.833, "included", 200),
        ("Native", 2, 2, None, "small", 200),
        ("White", 2000, 800, 0.952, "included", 200),
        ("(missing)", 200, 130, None, "unknown", 200),
    ]
    assert result.passed
    summary = result.arrow("fairness_summary").to_pandas().set_index(["cohort_level", "criterion"])
    assert summary.ratio["race", "impact_ratio"] == pytest.approx(35 / 42)
    assert summary.n_below_four_fifths["race/sex", "impact_ratio"] == 1


def test_the_share_that_is_small_can_be_set_and_a_burden_counts_the_other_way(evaluate, tmp_path):
    fairness = {"impact": {"min_share": 0.2}, "flag_is": "burden"}
    evaluate(applicants(), **SETTINGS, fairness=fairness, output=tmp_path)
    rows = ask(tmp_path, "FROM impact_ratios WHERE cohort_level = 'race' AND impact_ratio > 0")
    assert [(x["race"], x["n_selected"], x["impact_ratio"]) for x in rows] == [
        ("Black", 650, 1),
        ("White", 1200, pytest.approx(60 / 65)),
    ]


def test_a_workbook_keeps_text_as_text(evaluate, tmp_path, capsys):
    evaluate(applicants(), **SETTINGS, output=tmp_path / "out", date="2026-03-01")
    texts = ["=1+1", "{=1+1}", "042", "1/2", "http://a.example", "<r>x</r>", "北"]
    listed = ", ".join(f"'{x}'" for x in texts)
    query = (
        f'SELECT race AS "=race", n, impact_ratio, as_of_date, NULL, 1e0 / 0, 12345678901234567, '
        f"{listed} FROM impact_ratios WHERE impact_status = 'benchmark' AND cohort_level = 'race'"
    )
    assert main(["sql", str(tmp_path / "out"), query, "--to", str(tmp_path / "a.xlsx")]) == 0
    heading, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert "f" not in {cell.data_type for cell in (*heading, *row)}
    values = [cell.value for cell in row]
    assert values.pop(3).date() == date(2026, 3, 1)
    assert values == ["=Asian", 400, 1, None, "inf", "12345678901234567", *texts]

    too_long = [
        "sql",
        str(tmp_path / "out"),
        "FROM range(1048576), latest_run SELECT range",
        "--to",
    ]
    assert main([*too_long, str(tmp_path / "b.xlsx")]) == 2
    assert "A sheet holds 1,048,575 rows" in capsys.readouterr().err
    assert not (tmp_path / "b.xlsx").exists()

"""`evallib sql` and `evallib views`."""

import csv
import io
import json
import subprocess
import sys

import duckdb
import pytest

from evallib.cli import main
from tests.lake.support import DAYS, dated_predictions, publish, scheduled
from tests.support import write_parquet


@pytest.fixture
def sql(output, capsys):
    def run(query, *options, place=output):
        capsys.readouterr()
        code = main(["sql", str(place), query, *options])
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    return run


def test_a_table_shows_every_column_when_piped(sql):
    code, text = sql("FROM latest_metrics")
    assert code == 0
    assert all(word in text for word in ("average_precision_error_bound", "school=s3, sex=M"))


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(sql, tmp_path):
    names = {"s0": "=1+1", "s1": "@x", "s2": "-5", "s3": 'a,"b"\n北'}
    rows = dated_predictions()
    write_parquet(rows.assign(**{"+d": rows.school.map(names)}), tmp_path / "input")
    publish(scheduled(tmp_path, cohorts=["+d"]), DAYS[0])
    query = 'SELECT "+d", -1.5 AS x, NULL::TEXT AS z FROM latest_metrics WHERE n < 400 ORDER BY 1'
    _, text = sql(query, "--format", "csv", place=tmp_path / "output")
    assert list(csv.reader(io.StringIO(text))) == [
        ["'+d", "x", "z"],
        *([name, "-1.5", ""] for name in ("'-5", "'=1+1", "'@x", names["s3"])),
    ]


def test_json_is_valid_with_infinities_dates_and_no_rows(sql):
    query = "SELECT max(as_of_date) AS day, 'inf'::DOUBLE AS top, 0.5::DOUBLE AS half FROM runs"
    assert json.loads(sql(query, "--format", "json")[1], parse_constant=pytest.fail) == [
        {"day": str(DAYS[1]), "top": "inf", "half": 0.5}
    ]
    assert json.loads(sql("FROM runs WHERE false", "--format", "json")[1]) == []


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_show_and_describe_work_in_each_format(sql, format):
    assert "metric_history" in sql("SHOW TABLES", "--format", format)[1]
    assert "excess" in sql("DESCRIBE findings", "--format", format)[1]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("FROM findngs", "Did you mean 'findings'?"),
        ("FROM model_comparisons", "No run has written it"),
        ("SELECT recal FROM latest_metrics", "recall"),
        ("SELEC 1", "syntax error"),
    ],
)
def test_a_faulty_query_is_exit_2(sql, query, said):
    code, text = sql(query)
    assert code == 2
    assert said in text


def test_a_path_that_is_no_output_is_exit_2(sql, output):
    for place in (output / "absent", output / "runs", output.parent / "config.yaml"):
        code, text = sql("FROM runs", place=place)
        assert code == 2
        assert str(place) in text


def test_a_query_imports_nothing_heavy(output):
    program = (
        "import sys; from evallib.cli import main; main(sys.argv[1:]); "
        "print({'pyspark', 'pandas', 'scipy.special'} & set(sys.modules))"
    )
    arguments = [sys.executable, "-c", program, "sql", str(output), "FROM findings"]
    assert subprocess.check_output(arguments, text=True).endswith("set()\n")


def test_the_printed_views_work_in_a_duckdb_file(output, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(output.parent)
    assert main(["views", "output"]) == 0
    monkeypatch.chdir(tmp_path)
    duckdb.connect("views.duckdb").execute(capsys.readouterr().out).close()
    with duckdb.connect("views.duckdb", read_only=True) as later:
        assert later.sql("SELECT max(as_of_date) FROM findings").fetchall() == [(DAYS[1],)]

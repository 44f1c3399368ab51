"""`evallib run --date A..B`."""

import shutil

import pytest

from evallib.cli import main
from evallib.lake import open_lake
from tests.lake.support import DAYS, ask, dated_predictions, scheduled
from tests.support import write_parquet

ALL_DAYS = f"{DAYS[0]}..{DAYS[-1]}"


@pytest.fixture
def run(spark, tmp_path, capsys):
    def backfill(*arguments, rows=None, **settings):
        if rows is not None:
            shutil.rmtree(tmp_path / "input", ignore_errors=True)
            write_parquet(rows, tmp_path / "input")
        code = main(["run", scheduled(tmp_path, **settings), "--date", *arguments])
        return code, *capsys.readouterr()

    return backfill


def test_a_line_for_each_date_and_a_summary_of_the_last(run, tmp_path):
    code, out, err = run(ALL_DAYS, "--every", "3")
    assert (code, err) == (0, "")
    assert out.splitlines()[:2] == [f"{day}  400 rows, 13 cohorts" for day in DAYS[::3]]
    assert out.count("screen, as of") == out.count(f"screen, as of {DAYS[3]}") == 1
    assert ask(tmp_path / "output", "SELECT DISTINCT previous_date AS d FROM cohort_changes") == [
        {"d": str(DAYS[0])}
    ]


def test_late_labels_restate_earlier_dates(run, tmp_path):
    rows = dated_predictions()
    run(ALL_DAYS, rows=rows.assign(y=rows.y.astype("Int64").mask(rows.index < 40)))
    query = "SELECT n FROM metric_history WHERE cohort_level = 'overall'"
    assert ask(tmp_path / "output", query) == [{"n": 390}] * 4
    run(f"{DAYS[2]}..{DAYS[3]}", rows=rows)
    assert ask(tmp_path / "output", f"{query} ORDER BY as_of_date") == [
        {"n": n} for n in (390, 390, 400, 400)
    ]


def test_an_empty_window_is_exit_2_and_stops_no_other_date(run, tmp_path):
    rows = dated_predictions()
    gates = [{"metric": "recall", "min": 0.999}]
    code, _, err = run(ALL_DAYS, rows=rows[rows.day != DAYS[1]], gates=gates)
    assert code == 2
    assert f"1 of 4 dates were not written: {DAYS[1]}." in err
    assert open_lake(str(tmp_path / "output")).dates() == [DAYS[0], *DAYS[2:]]


def test_a_failed_gate_is_exit_3_and_stops_no_other_date(run, tmp_path):
    rows = dated_predictions()
    rows.loc[rows.day == DAYS[1], "s"] /= 10
    code, out, _ = run(ALL_DAYS, rows=rows, gates=[{"metric": "recall", "min": 0.2}])
    assert code == 3
    assert f"Gates failed on 1 of 4 dates: {DAYS[1]}." in out
    statuses = ask(tmp_path / "output", "SELECT status FROM complete_runs ORDER BY as_of_date")
    assert [row["status"] == "succeeded" for row in statuses] == [True, False, True, True]


def test_a_backfill_needs_a_date_column(run, tmp_path):
    code, _, err = run(ALL_DAYS, input={"path": str(tmp_path / "input")})
    assert code == 2
    assert "input.date_column" in err
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize(
    "arguments", [["2026-03-02..2026-03-01"], ["2026-03-01.."], [ALL_DAYS, "--every", "0"]]
)
def test_a_faulty_range_is_exit_2(run, arguments):
    with pytest.raises(SystemExit, match="2"):
        run(*arguments)

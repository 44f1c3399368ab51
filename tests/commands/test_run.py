import json

import pandas as pd
import pytest

from evallib.cli import main
from tests.support import predictions, write_config, write_parquet

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture
def run(tmp_path, capsys, tuning):
    def start(frame=None, *arguments, **settings):
        write_parquet(predictions() if frame is None else frame, tmp_path / "input")
        code = main(
            [
                "run",
                write_config(tmp_path, tuning=tuning, **settings),
                "--date",
                "2026-03-01",
                *arguments,
            ]
        )
        return code, *capsys.readouterr()

    return start


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_summary_says_what_matters(run, tmp_path):
    frame = predictions(8000)
    frame.loc[frame["school"] == "s0", ["school", "s"]] = "North\x1b[2J", 0.1
    frame.loc[:9, "y"] = None
    code, out, _ = run(frame)
    missed = int(frame.query("s == 0.1")["y"].sum())
    assert code == 0
    assert "8,000 rows read, 7,990 evaluated, 10 excluded (10 missing label)" in out
    assert f"school = North\\x1b[2J: misses {missed} of {missed} positives" in out
    assert f"baseline {1 - frame['y'].mean():.1%}, by calling everyone negative" in out
    assert "observed positive" in out
    assert str(tmp_path / "output") in out


def test_a_failed_gate_exits_3_with_everything_written(run, tmp_path):
    code, out, _ = run(gates=[{"metric": "recall", "min": 0.99}])
    record = pd.read_parquet(tmp_path / "output" / "runs").iloc[0]
    assert (code, record["status"]) == (3, "gate_failed")
    assert "FAIL m, recall at level overall: at least 0.99" in out
    assert "recall at level overall" in record["gates_failed"]
    for table, rows in json.loads(record["table_rows"]).items():
        assert len(pd.read_parquet(tmp_path / "output" / table)) == rows


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("change", "setting", "message"),
    [
        (lambda f: f, "models.m.scor=s", "Did you mean 'score'"),
        (lambda f: f, "cohorts=[shcool]", "no column 'shcool'. Did you mean 'school'"),
        (lambda f: f, "name=other", "holds the evaluation 'screen'"),
        (lambda f: f[:0], "name=screen", "empty"),
        (lambda f: f.assign(y=f["y"].mask(f.index == 1500, 2)), "name=screen", "'2'"),
        (
            lambda f: f.assign(s=f["s"].astype(str).mask(f.index == 1500, "high")),
            "name=screen",
            "'high'",
        ),
        (lambda f: f.assign(w=1500 - f.index), "weight=w", "negative"),
        (lambda f: f.assign(s=float("nan")), "name=screen", "none of the 2,000 rows"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_results_alone(
    run, tmp_path, change, setting, message
):
    assert run()[0] == 0
    before = contents(tmp_path / "output")
    code, out, err = run(change(predictions()), "--set", setting)
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert "Traceback" not in err
    assert contents(tmp_path / "output") == before


@pytest.mark.usefixtures("on_executors")
def test_sql_that_fails_on_a_late_row_gets_one_message(run, spark):
    if spark.conf.get("spark.sql.ansi.enabled") != "true":
        pytest.skip("without ANSI mode a bad cast gives NULL")
    frame = predictions().assign(age=["9"] * 1999 + ["nine"])
    code, _, err = run(frame, dimensions={"young": "CAST(age AS INT) < 12"}, cohorts=["young"])
    assert code == 2
    assert "dimensions.young: the SQL fails on some rows" in err


def test_names_that_differ_only_by_a_curly_quote_are_pointed_out(run):
    frame = predictions().replace({"s0": "St Mary's", "s1": "St Mary’s"})
    assert """separate cohorts: "St Mary's", 'St Mary’s'""" in run(frame)[1]

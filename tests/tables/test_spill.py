import tempfile

import pytest

from evallib.errors import EvallibError
from tests.support import predictions

SETTINGS = {"cohorts": [["school", "sex"]], "threshold": 0.3}


def test_tables_that_wait_in_files_are_the_same_and_leave_none(
    evaluate, tuning, tmp_path, monkeypatch
):
    rows = predictions(schools=9)
    in_memory = evaluate(rows, **SETTINGS)
    expected = {x: in_memory.arrow(x) for x in ("cohort_metrics", "cohort_comparisons")}
    tuning["part_rows"] = 5
    spilled = evaluate(rows, **SETTINGS)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in [*expected] * 2:
        assert spilled.arrow(name).drop_columns("run_id") == expected[name].drop_columns("run_id")
    assert not list(tmp_path.iterdir())


def test_a_folder_that_takes_no_files_is_named(evaluate, tuning, tmp_path, monkeypatch):
    tuning["part_rows"] = 5
    result = evaluate(predictions(schools=9), **SETTINGS)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(EvallibError, match=r"absent .* set TMPDIR"):
        result.arrow("cohort_comparisons")

import numpy as np
import pytest

from evallib import InputError
from evallib.counting.scanner import Scanner
from tests.support import by_name, predictions


def with_ids(rows, distinct=None):
    return predictions(rows).assign(pupil=np.arange(rows) % (distinct or rows))


def test_an_id_column_is_refused(evaluate):
    with pytest.raises(InputError, match="level school/pupil has nearly one cohort per row"):
        evaluate(with_ids(200), cohorts=[["school", "pupil"]])


def test_a_large_id_column_is_refused_before_it_is_counted(evaluate, tuning, monkeypatch):
    tuning["driver_rows"] = 0
    passes, run = [], Scanner.run
    monkeypatch.setattr(Scanner, "run", lambda *a: passes.append(a[1].purpose) or run(*a))
    with pytest.raises(InputError, match="nearly one cohort per row"):
        evaluate(with_ids(100_000), cohorts=["pupil"])
    assert passes == ["Sizing the levels"]


def test_a_level_whose_first_rows_all_differ_is_not_taken_for_an_id(evaluate, tuning):
    tuning["driver_rows"] = 0
    assert (
        len(evaluate(with_ids(90_000, 30_000), cohorts=["pupil"]).arrow("cohort_metrics")) == 30_001
    )


@pytest.mark.usefixtures("either_way")
def test_too_many_cohorts_are_refused(evaluate):
    with pytest.raises(InputError, match=r"more than 50 cohorts.*limits.max_cohorts"):
        evaluate(with_ids(2000, 100), cohorts=["pupil"], limits={"max_cohorts": 50})


def test_the_limit_can_be_raised(evaluate):
    result = evaluate(with_ids(200), cohorts=["pupil"], limits={"max_cohorts_per_row": 1})
    assert len(by_name(result)) == 201

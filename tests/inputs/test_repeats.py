from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from evallib.errors import ConfigError, InputError
from tests.inputs.reading import AS_OF, read, rows_of

VISITS = pd.DataFrame(
    [
        ("too early", "1", -9),
        ("first", "1", -2),
        ("middle", " 1", -1),
        ("latest", "1.0", 0),
        ("too late", "1", 1),
        ("undated", "1", None),
        ("other", "01", 0),
        *(("no id", pupil, 0) for pupil in (None, None, "", "NA", "NA")),
    ],
    columns=["school", "pupil", "day"],
).assign(y=1, s=0.5, day=lambda x: [None if pd.isna(d) else AS_OF + timedelta(d) for d in x.day])
SOURCE = {"entity": "pupil", "date_column": "day", "window_days": 5}


@pytest.fixture
def visits(tmp_path):
    VISITS.to_parquet(tmp_path / "a.parquet")
    return tmp_path


@pytest.mark.parametrize(
    ("settings", "kept", "repeats"),
    [
        ({"repeats": "latest"}, ["latest"], 2),
        ({"repeats": "first"}, ["first"], 2),
        ({"repeats": "latest", "where": "school <> 'latest'"}, ["middle"], 1),
        ({"repeats": "keep"}, ["first", "latest", "middle"], 0),
    ],
)
def test_resolved_within_the_window(spark, visits, either_way, settings, kept, repeats):
    found, audit = read(spark, visits, input=SOURCE | settings, tuning=either_way)
    assert [row[0] for row in found] == [*kept, *["no id"] * 5, "other"]
    assert (audit.excluded["repeat"], audit.excluded["missing_date"]) == (repeats, 1)
    assert audit.evaluated == len(found)


def test_refused_by_default(spark, visits, either_way):
    with pytest.raises(InputError, match=r"several rows, such as '1'\. Set input\.repeats"):
        rows_of(spark, visits, input=SOURCE, tuning=either_way)
    assert len(rows_of(spark, visits, input=SOURCE | {"window_days": 1}, tuning=either_way)) == 7


@pytest.mark.parametrize("order", [["9", "10", None], ["9 Mar 2026", "10 Mar 2026", ""]])
def test_text_is_ordered_by_its_meaning(order):
    frame = pd.DataFrame({"school": list("abc"), "pupil": 1, "y": 1, "s": 0.5, "visit": order})
    for repeats, kept in [("latest", "b"), ("first", "a")]:
        source = {"entity": "pupil", "order_by": "visit", "repeats": repeats}
        assert rows_of(None, data=frame, input=source) == [(kept, 1, 0.5)]


def test_ties_favour_no_row_order_and_no_outcome(spark):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"pupil": np.arange(2000) // 2, "y": np.arange(2000) % 2, "s": rng.random(2000).round(3)}
    ).assign(school="a", day=AS_OF)
    source = SOURCE | {"repeats": "latest"}
    found = rows_of(None, data=frame, input=source)
    assert len(found) == 1000
    assert 440 < sum(row[1] for row in found) < 560
    assert rows_of(None, data=frame.sample(frac=1, random_state=1), input=source) == found
    assert rows_of(spark, data=spark.createDataFrame(frame).repartition(3), input=source) == found


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input": {"entity": "pupil"}, "cohorts": [["school", "Pupil"]]}, "single people"),
        ({"input": {"entity": "pupil", "repeats": "latest"}}, "date_column or an order_by"),
        ({"input": {"order_by": "day"}}, "order_by needs an entity"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(ConfigError, match=message):
        rows_of(None, data=VISITS, **settings)


def test_repeats_across_files_that_each_have_their_own_categories(spark, tmp_path, either_way):
    for part in range(4):
        schools = pd.Categorical([None, *(f"{part} {at}" for at in range(100))] * 20)
        rows = pd.DataFrame({"pupil": range(2020), "school": schools, "y": 1, "s": part})
        rows.to_parquet(tmp_path / f"{part}.parquet")
    source = {"entity": "pupil", "repeats": "latest", "order_by": "s"}
    found = rows_of(spark, tmp_path, input=source, tuning=either_way)
    assert found == sorted((x, 1, 3) for x in ["(missing)", *(f"3 {at}" for at in range(100))] * 20)

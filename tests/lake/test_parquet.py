"""The publishing promises, in plain Parquet."""

import os
import resource
import signal
from itertools import count

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from evallib.errors import ConfigError
from evallib.lake import open_lake
from evallib.lake.folder import Folder
from tests.lake.support import (
    DAYS,
    JOINED,
    ODD,
    ask,
    assert_once_and_whole,
    before_each,
    finish,
    holdings,
    polling,
    publish,
    publish_killed,
    race,
    scheduled,
    start,
    stored,
    wait_until,
)

STEPS = [(Folder, "stage"), (Folder, "replace")]


@pytest.fixture
def config(tmp_path):
    return scheduled(tmp_path)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"


def staged(output):
    return sorted(path.name for path in (output / "_staging").iterdir() if path.name != "lock")


def test_a_rerun_replaces_its_date_and_nothing_else(config, output):
    first, _ = publish(config, DAYS[0]), publish(config, DAYS[1])
    before = holdings(output)
    again = publish(config, DAYS[1])
    after = holdings(output)
    assert_once_and_whole(after, before)
    assert {key for counts in after.values() for key in counts} == {
        (DAYS[0], first),
        (DAYS[1], again),
    }
    assert staged(output) == []


def test_a_rerun_empties_a_table_that_now_gets_no_rows(config, output):
    publish(config, DAYS[0], "models.m.thresholds=[0.2, 0.6]")
    run_id = publish(config, DAYS[0], "cohorts=[]")
    assert len(stored(output, "cohort_thresholds")) == 0
    assert len(stored(output, "cohort_comparisons")) == 0
    assert open_lake(str(output)).complete_run(DAYS[0])["run_id"] == run_id
    assert ask(output, "SELECT cohort_name FROM latest_metrics") == [{"cohort_name": "overall"}]
    assert ask(output, "FROM findings") == ask(output, "FROM cohort_thresholds") == []


def test_spark_and_pandas_read_a_table_plainly_after_a_new_dimension(spark, config, output):
    publish(config, DAYS[0], "cohorts=[school]")
    publish(config, DAYS[1], "cohorts=[sex]")
    rows = spark.read.parquet(str(output / "cohort_metrics")).where("cohort_level <> 'overall'")
    assert {tuple(row) for row in rows.select("as_of_date", "school", "sex").collect()} == {
        *((DAYS[0], f"s{n}", None) for n in range(4)),
        *((DAYS[1], "(all)", sex) for sex in "FM"),
    }
    assert pd.read_parquet(output / "cohort_metrics").as_of_date.value_counts().tolist() == [
        5,
        3,
    ]


def test_a_slice_is_read_by_columns_and_filter(tmp_path, output):
    publish(scheduled(tmp_path, cohorts=[ODD]), DAYS[0])
    lake = open_lake(str(output))
    rows = lake.read("cohort_metrics", DAYS[0], ["as_of_date", ODD], pc.field("n") < 400)
    assert rows.to_pydict() == {"as_of_date": [DAYS[0]] * 2, ODD: ["F", "M"]}
    assert lake.read("cohort_metrics", DAYS[1]) is None
    assert all(
        field.metadata[b"comment"]
        for field in lake.read("runs", DAYS[0]).schema
        if field.name != "as_of_date"
    )


def test_kill_9_at_each_stage_loses_and_doubles_nothing(config, output):
    publish(config, DAYS[0])
    run_id = publish(config, DAYS[1])
    before, joined = holdings(output), ask(output, JOINED)[0]["n"]
    states = set()
    for stage in count():
        code = finish(start(publish_killed, STEPS, stage, config, DAYS[1]))
        now = holdings(output)
        assert_once_and_whole(now, before)
        ids = {run for counts in now.values() for day, run in counts if day == DAYS[1]}
        complete = open_lake(str(output)).complete_run(DAYS[1])
        assert bool(complete) == (len(ids) == 1)
        shown = DAYS[1] if complete else DAYS[0]
        assert ask(output, JOINED) == [{"as_of_date": str(shown), "same": True, "n": joined}]
        assert len(staged(output)) <= len(before)
        states.add("mixed" if not complete else "old" if ids == {run_id} else "new")
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert stage >= 2 * len(before)
    assert states == {"old", "mixed", "new"}
    assert complete
    assert staged(output) == []


def test_a_killed_first_run_is_no_result_yet_keeps_out_another_name(config, output):
    assert finish(start(publish_killed, STEPS[1:], 2, config, DAYS[0])) == -signal.SIGKILL
    with pytest.raises(ConfigError, match="no finished run"):
        open_lake(str(output))
    with pytest.raises(ConfigError, match="holds the evaluation 'screen'"):
        publish(config, DAYS[1], "name=other")
    run_id = publish(config, DAYS[0])
    assert open_lake(str(output)).complete_run(DAYS[0])["run_id"] == run_id


def publish_within(limit, config, day):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    publish(config, day)


def test_a_full_disk_changes_nothing(config, output):
    publish(config, DAYS[0])
    before = holdings(output)
    largest = max(path.stat().st_size for path in output.glob("*/*/data.parquet"))
    for limit in (0, largest // 2, largest - 1000):
        assert finish(start(publish_within, limit, config, DAYS[0])) == 1
        assert holdings(output) == before
        assert staged(output) == []


def test_overlapping_runs_all_succeed_under_a_polling_reader(config, output):
    publish(config, DAYS[0])
    whole, joined = len(stored(output, "cohort_metrics")), ask(output, JOINED)[0]["n"]

    def look():
        plain = pd.read_parquet(output / "cohort_metrics", columns=["as_of_date", "run_id"])
        sizes = plain.groupby(["as_of_date", "run_id"], observed=True).size()
        return sizes.tolist(), sizes.index.get_level_values(0).tolist(), ask(output, JOINED)

    with polling(look) as seen:
        assert race(*((config, day) for day in DAYS[1:])) == [0, 0, 0]
    for sizes, days, rows in seen:
        assert set(sizes) == {whole}
        assert len(days) == len(set(days))
        assert [(row["same"], row["n"]) for row in rows] == [(True, joined)]
    assert all(map(open_lake(str(output)).complete_run, DAYS))


def test_of_overlapping_runs_for_one_date_one_wins_whole(config, output):
    publish(config, DAYS[0])
    publish(config, DAYS[1])
    before, joined = holdings(output), ask(output, JOINED)[0]["n"]
    with polling(lambda: ask(output, JOINED)) as seen:
        assert race(*[(config, DAYS[1])] * 3) == [0, 0, 0]
    assert {tuple((row["same"], row["n"]) for row in rows) for rows in seen} == {((True, joined),)}
    assert_once_and_whole(holdings(output), before)
    assert open_lake(str(output)).complete_run(DAYS[1])


def test_of_two_names_racing_for_an_empty_output_one_is_refused(config, output):
    codes = race((config, DAYS[0], "name=a"), (config, DAYS[1], "name=b"))
    assert sorted(codes) == [0, 2]
    for table in holdings(output):
        assert set(stored(output, table)["evaluation"].to_pylist()) <= {"ab"[codes.index(0)]}


def publish_paused(config, day):
    before_each(STEPS[1:], lambda done: done or os.kill(os.getpid(), signal.SIGSTOP))
    publish(config, day)


def test_a_live_run_keeps_its_staging_while_another_waits(config, output):
    slow = start(publish_paused, config, DAYS[0])
    wait_until(lambda: psutil.Process(slow.pid).status() == psutil.STATUS_STOPPED)
    files = staged(output)
    second, lock = start(publish, config, DAYS[1]), str(output / "_staging" / "lock")
    wait_until(lambda: lock in [file.path for file in psutil.Process(second.pid).open_files()])
    second.join(0.5)
    assert staged(output) == files != []
    os.kill(slow.pid, signal.SIGCONT)
    assert finish(slow) == finish(second) == 0
    assert all(map(open_lake(str(output)).complete_run, DAYS[:2]))


def test_a_newer_format_version_is_refused(config, output):
    publish(config, DAYS[0])
    file = output / "runs" / f"as_of_date={DAYS[0]}" / "data.parquet"
    run = pq.ParquetFile(file).read().drop_columns("format_version")
    pq.write_table(run.append_column("format_version", pa.array([2], pa.int32())), file)
    for attempt in (lambda: publish(config, DAYS[1]), lambda: open_lake(str(output))):
        with pytest.raises(ConfigError, match="newer evallib: its format_version is 2"):
            attempt()

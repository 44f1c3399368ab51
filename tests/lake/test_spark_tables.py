"""The publishing promises in Delta and Iceberg, with the real jars and another library's reader."""

import signal

import psutil
import pytest

from evallib.engine.session import get_session
from evallib.lake import open_lake
from evallib.lake.dialects import SPARK
from evallib.lake.folder import Folder
from evallib.lake.spark_tables import SparkLake
from evallib.lake.views import script
from evallib.report.page import render
from evallib.report.publish import of_release
from evallib.stats.catalogue import CATALOGUE
from tests.lake.support import (
    DAYS,
    JOINED,
    ODD,
    ask,
    assert_once_and_whole,
    finish,
    holdings,
    polling,
    publish,
    publish_killed,
    race,
    scheduled,
    start,
    stored,
)

pytestmark = pytest.mark.slow


class Output:
    def __init__(self, platform, folder, format):
        self.platform, self.format, self.path = platform, format, folder / "out put"
        self.config = scheduled(folder, output={"path": str(self.path), "format": format})

    def run(self, function, *arguments):
        return finish(start(function, *arguments, environment=self.platform.environment))

    def publish(self, day, *overrides):
        return self.run(publish, self.config, day, *overrides)

    def race(self, *runs):
        return race(*((self.config, *run) for run in runs), environment=self.platform.environment)

    def holdings(self):
        return holdings(self.path, self.format)


@pytest.fixture(scope="module", params=["iceberg", "delta"])
def output(request, platform, tmp_path_factory):
    """Two dates, written by overlapping runs into an empty folder."""
    made = Output(platform, tmp_path_factory.mktemp(request.param), request.param)
    assert made.race((DAYS[0],), (DAYS[1],)) == [0, 0]
    return made


def test_the_tables_equal_those_in_parquet_and_carry_comments(output, tmp_path):
    config = scheduled(tmp_path)
    publish(config, DAYS[0])
    for table in ("cohort_metrics", "cohort_curves", "cohort_comparisons", "fairness_summary"):
        plain = stored(tmp_path / "output", table).drop_columns("run_id")
        theirs = stored(output.path, table, output.format).select(plain.column_names).to_pylist()
        first = [row for row in theirs if row["as_of_date"] == DAYS[0]]
        assert sorted(first, key=repr) == sorted(plain.to_pylist(), key=repr)
    recall = open_lake(str(output.path)).schema("cohort_metrics").field("recall")
    assert CATALOGUE["recall"].question.encode() in recall.metadata.values()
    assert (output.path / "internal" / f"{DAYS[0]}.html").stat().st_size


def test_kill_9_between_commits_loses_and_doubles_nothing(output):
    # Only if this date's run came second does it have changes yet.
    assert output.publish(DAYS[1]) == 0
    before, joined = output.holdings(), ask(output.path, JOINED)[0]["n"]
    for stage in (0, 1, len(before) - 1, len(before)):
        code = output.run(publish_killed, [(SparkLake, "_replace")], stage, output.config, DAYS[1])
        assert_once_and_whole(output.holdings(), before)
        whole = stage == 0 or code == 0
        assert bool(open_lake(str(output.path)).complete_run(DAYS[1])) == whole
        shown = str(DAYS[1] if whole else DAYS[0])
        assert ask(output.path, JOINED) == [{"as_of_date": shown, "same": True, "n": joined}]
        assert code == (0 if stage == len(before) else -signal.SIGKILL)


def test_a_full_disk_doubles_nothing(output):
    before, server = output.holdings(), psutil.Process(output.platform.pid)
    limits = server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        assert output.publish(DAYS[1]) == 1
    finally:
        server.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert output.holdings() == before


def test_of_overlapping_runs_for_one_date_one_wins_under_a_polling_reader(output):
    before = output.holdings()

    def look():
        assert_once_and_whole(output.holdings(), before)
        return [row["same"] for row in ask(output.path, JOINED)]

    with polling(look, pause=1) as seen:
        assert output.race((DAYS[1],), (DAYS[1],)) == [0, 0]
    assert all(same == [True] for same in seen)
    assert open_lake(str(output.path)).complete_run(DAYS[1])


def test_another_name_or_format_is_refused(output):
    before = output.holdings()
    assert output.publish(DAYS[2], "name=other") == 2
    assert output.publish(DAYS[2], "output.format=parquet") == 2
    assert output.holdings() == before


def assert_history_in_spark(path, expected):
    spark = get_session()
    for statement in script(open_lake(path), SPARK):
        spark.sql(statement)
    rows = spark.table("metric_history").select("as_of_date", "model", "school", SPARK.name(ODD))
    assert set(map(tuple, rows.collect())) == expected


def test_a_new_dimension_and_model_leave_old_dates_readable(output):
    output.config = scheduled(
        output.path.parent,
        output={"path": str(output.path)},
        cohorts=[ODD],
        models={"new": {"score": "s"}},
    )
    assert output.publish(DAYS[1]) == 0
    expected = {(DAYS[0], "m", school, "(all)") for school in ("(all)", "s0", "s1", "s2", "s3")}
    expected |= {(DAYS[1], "new", "(all)", sex) for sex in ("(all)", "F", "M")}
    history = ask(output.path, "FROM metric_history")
    assert {(r["as_of_date"], r["model"], r["school"], r[ODD]) for r in history} == {
        (str(day), *rest) for day, *rest in expected
    }
    assert output.run(assert_history_in_spark, str(output.path), expected) == 0
    # The new model has no past, so that table is left without this date.
    assert not output.holdings()["cohort_changes"]
    assert open_lake(str(output.path)).complete_run(DAYS[1])


@pytest.mark.parametrize("format", ["delta", "iceberg"])
def test_of_two_racing_runs_one_releases_and_reruns_keep_that(platform, tmp_path, format):
    output, release = Output(platform, tmp_path, format), "privacy.release=true"
    assert output.race((DAYS[0], release), (DAYS[0], release)) == [0, 0]
    [logged] = ask(output.path, "FROM releases")
    assert {row["run_id"] for row in ask(output.path, "FROM shareable_metrics")} == {
        logged["release_id"]
    }
    written = (output.path / "reports" / f"{DAYS[0]}.html").read_text("utf-8")
    assert render(of_release(open_lake(str(output.path)), None), {}) == written


def test_of_two_names_racing_for_an_empty_output_one_is_refused(platform, tmp_path):
    output = Output(platform, tmp_path, "iceberg")
    codes = output.race((DAYS[0], "name=a"), (DAYS[1], "name=b"))
    assert sorted(codes) == [0, 2]
    assert {day for counts in output.holdings().values() for day, _ in counts} == {
        DAYS[codes.index(0)]
    }


def test_a_catalog_without_views_still_gets_its_tables(platform, tmp_path):
    config = scheduled(tmp_path, output={"database": "ice.screening"})
    assert finish(start(publish, config, DAYS[0], environment=platform.environment)) == 0
    assert open_lake(str(platform.folder / "ice" / "screening")).complete_run(DAYS[0])
    assert (platform.folder / "ice" / "screening" / "internal" / f"{DAYS[0]}.html").exists()
    arguments = (config, DAYS[0], "output.database=absent.screening")
    assert finish(start(publish, *arguments, environment=platform.environment)) == 2


def test_tables_too_large_for_the_driver_give_the_same_curves_and_a_report(platform, tmp_path):
    output = Output(platform, tmp_path, "iceberg")
    assert (
        output.publish(
            DAYS[0],
            "tuning={sample_rows: 4, driver_rows: 0, local_work: 0, cached_rows: 0, task_rows: 20}",
        )
        == 0
    )
    publish(scheduled(tmp_path), DAYS[0])
    query = "SELECT * EXCLUDE (run_id) FROM cohort_curves ORDER BY cohort_id, threshold"
    assert ask(output.path, query) == ask(tmp_path / "output", query) != []
    assert "s0" in (output.path / "internal" / f"{DAYS[0]}.html").read_text(encoding="utf-8")


def publish_without_the_folder(config, day):
    Folder.reachable = False
    publish(config, day)


def assert_views_in_catalog(expected):
    rows = get_session().sql("SELECT as_of_date, school, sex FROM kept.metric_history").collect()
    assert set(map(tuple, rows)) == expected
    assert get_session().table("kept.findings").columns[:2] == ["evaluation", "as_of_date"]


def test_a_catalogs_views_follow_a_new_dimension_even_without_a_lock(platform, tmp_path):
    for day, dimension in zip(DAYS, ("school", "sex"), strict=False):
        config = scheduled(tmp_path, output={"database": "kept"}, cohorts=[dimension])
        run = start(publish_without_the_folder, config, day, environment=platform.environment)
        assert finish(run) == 0
    expected = {(DAYS[0], school, "(all)") for school in ("(all)", "s0", "s1", "s2", "s3")}
    expected |= {(DAYS[1], "(all)", sex) for sex in ("(all)", "F", "M")}
    assert finish(start(assert_views_in_catalog, expected, environment=platform.environment)) == 0
    assert not (platform.folder / "spark-warehouse" / "kept.db" / "_staging").exists()

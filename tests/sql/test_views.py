"""The views and the cookbook, in both dialects."""

import re
import shutil

import duckdb
import pytest

from evallib.errors import ConfigError
from evallib.lake import open_lake
from evallib.lake.dialects import DUCKDB, SPARK
from evallib.lake.views import script
from tests.lake.support import DAYS, ODD, ask, publish, scheduled
from tests.report.pages import text
from tests.sql.cookbook import PAGE, QUERIES
from tests.tables.test_comparisons import from_cells


def in_duckdb(output):
    connection = duckdb.connect()
    for statement in script(open_lake(str(output)), DUCKDB):
        connection.execute(statement)
    return lambda query: connection.sql(query).fetchall()


def in_spark(spark, output, database):
    session = spark.newSession()
    session.sql(f"CREATE DATABASE {database}")
    session.sql(f"USE {database}")
    for statement in script(open_lake(str(output)), SPARK):
        session.sql(statement)
    return lambda query: [tuple(row) for row in session.sql(query).collect()]


@pytest.fixture(scope="module")
def engines(spark, output):
    return in_duckdb(output), in_spark(spark, output, "cookbook")


def test_no_query_of_the_page_is_passed_over():
    assert len(QUERIES) == PAGE.count("```sql") > 5


@pytest.mark.slow
@pytest.mark.parametrize("title", QUERIES)
def test_a_cookbook_query_gives_the_same_rows_in_both_engines(title, engines, output):
    by_duckdb, by_spark = (engine(QUERIES[title]) for engine in engines)
    assert by_duckdb == by_spark != []
    assert len(ask(output, QUERIES[title])) == len(by_duckdb)


@pytest.mark.parametrize("flag_is", [None, "burden"])
def test_the_view_the_terminal_and_the_report_rank_findings_alike(evaluate, tmp_path, flag_is):
    frame = from_cells(
        usual=(900, 100, 500, 9500), missed=(50, 50, 5, 95), alarmed=(90, 10, 400, 600)
    )
    settings = {"prediction": "p", "weight": {"column": "w", "kind": "count"}, "cohorts": ["g"]}
    fairness = {"flag_is": flag_is, "reference": {"g": "usual"}}
    result = evaluate(frame, **settings, fairness=fairness, output=tmp_path / "out")
    rows = result.arrow("cohort_comparisons").to_pandas().query("verdict in ['worse', 'differs']")
    findings = [(x["g"], x["metric"]) for x in ask(tmp_path / "out", "FROM findings")]
    assert sorted(findings) == sorted(zip(rows.g, rows.metric, strict=True))
    leading = [("missed", "recall"), ("alarmed", "fpr")][:: -1 if flag_is else 1]
    assert findings[:2] == leading
    spots = [f"g = {name}" for name, _ in leading]
    assert [x["description"] for x in ask(tmp_path / "out", "FROM latest_weak_spots")] == spots
    assert re.findall(r"p, where (g = \w+)", str(result)) == spots
    assert re.findall(r"(g = \w+) The model", text(result.report(internal=True))) == spots


def test_a_new_run_appears_and_old_dates_get_all_for_a_new_dimension(spark, tmp_path):
    # Each of these would be a glob, a quote, a variable or a partition to one of the engines.
    output = tmp_path / "model=x" / "it's [1] {a} `b`* ${c}"
    config = scheduled(tmp_path, output={"path": str(output)}, cohorts=["school"])
    publish(config, DAYS[0])
    publish(scheduled(tmp_path, output={"path": str(output)}, cohorts=[ODD]), DAYS[1])
    engines = {DUCKDB: in_duckdb(output), SPARK: in_spark(spark, output, "evolved")}
    for engine in engines.values():
        assert {(x[1], x[3], x[9], x[8]) for x in engine("SELECT * FROM metric_history")} == {
            *((DAYS[0], "m", school, "(all)") for school in ("(all)", "s0", "s1", "s2", "s3")),
            *((DAYS[1], "m", "(all)", sex) for sex in ("(all)", "F", "M")),
        }
    run_id = publish(config, DAYS[2], "cohorts=[sex]")
    for engine in engines.values():
        assert engine("SELECT DISTINCT run_id FROM latest_metrics") == [(run_id,)]


def test_a_backslash_in_the_path(spark, tmp_path):
    output = tmp_path / "a\\nb"
    publish(scheduled(tmp_path, output={"path": str(output)}), DAYS[0])
    query = "SELECT n FROM latest_metrics WHERE cohort_level = 'overall'"
    assert ask(output, query) == [{"n": 400}]
    assert in_spark(spark, output, "backslash")(query) == [(400,)]
    with pytest.raises(ConfigError, match="because of its backslash"):
        in_duckdb(output)


@pytest.mark.parametrize("table", ["cohort_metrics", "cohort_comparisons", "runs"])
def test_a_date_with_a_table_of_another_run_is_passed_over(table, tmp_path):
    config, output = scheduled(tmp_path), tmp_path / "output"
    publish(config, DAYS[0])
    publish(config, DAYS[1])
    file = output / table / f"as_of_date={DAYS[1]}" / "data.parquet"
    earlier = file.read_bytes()
    publish(config, DAYS[1])
    file.write_bytes(earlier)
    for view in ("latest_metrics", "findings", "metric_history", "cohort_curves", "complete_runs"):
        assert ask(output, f"SELECT DISTINCT as_of_date FROM {view}") == [
            {"as_of_date": str(DAYS[0])}
        ]


def test_the_other_views_outlive_a_missing_table(tmp_path):
    publish(scheduled(tmp_path), DAYS[0])
    shutil.rmtree(tmp_path / "output" / "cohort_comparisons")
    engine = in_duckdb(tmp_path / "output")
    assert engine("SELECT n FROM latest_metrics WHERE cohort_level = 'overall'") == [(400,)]

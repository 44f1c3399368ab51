"""An output that the release of format version 1 wrote. It must open, whole, for ever.

format1/output is that release's work on the made-up format1/predictions.parquet, for 1 and 2
March. Never write it again. On 3 March, the school West's scores slip.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evallib.cli import main
from evallib.config.judging import COMPARED_BY_DEFAULT
from evallib.stats.verdicts import VERDICTS
from tests.report import pages

RELEASED = Path(__file__).with_name("format1")
TABLES = sorted(folder.name for folder in (RELEASED / "output").iterdir())
GATE_FAILED = 3


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


@pytest.fixture
def sql(capsys):
    def query(text):
        capsys.readouterr()
        assert main(["sql", "output", text, "--format", "json"]) == 0
        return pd.DataFrame(json.loads(capsys.readouterr().out))

    return query


def released(table):
    return pd.read_parquet(RELEASED / "output" / table)


def assert_same_rows(found, expected, **tolerance):
    """Text is compared as text, and anything else as numbers, in any order of rows."""

    def plain(frame):
        frame = frame[list(expected)].astype(object)
        for name, column in expected.items():
            if name in ("started_at", "finished_at"):
                frame[name] = pd.to_datetime(frame[name], utc=True).astype("datetime64[ns, UTC]")
            elif pd.api.types.is_numeric_dtype(column):
                frame[name] = frame[name].astype(float)
            else:
                frame[name] = ["NULL" if pd.isna(x) else str(x) for x in frame[name]]
        return frame.sort_values(list(frame), ignore_index=True)

    pd.testing.assert_frame_equal(plain(found), plain(expected), **tolerance)


def test_the_output_has_all_eleven_tables():
    assert len(TABLES) == 11


@pytest.mark.parametrize("table", TABLES)
def test_every_table_reads_whole(sql, table):
    found = sql(f"FROM {table}")
    assert set(found) == set(released(table))
    assert_same_rows(found, released(table), check_exact=True)


def assert_report_shows(day, *options):
    assert (
        main(["report", "output", "--internal", "--date", day, "--to", "page.html", *options]) == 0
    )
    page = Path("page.html").read_text(encoding="utf-8")
    rows = released("cohort_metrics").query("model == 'new' and as_of_date == @day")
    overall, north = (rows.set_index("cohort_name").loc[x] for x in ("overall", "school=North"))
    finds = f"finds {overall['tp']:.0f} of {overall['n_positive']} diabetic pupils"
    assert finds in pages.text(page)
    assert pages.cohorts(page)["North"]["fn"] == north["fn"]


@pytest.mark.parametrize("day", ["2026-03-01", "2026-03-02"])
def test_its_report_renders(day):
    assert_report_shows(day)


def test_its_masked_rows_are_not_taken_for_a_release(capsys):
    assert main(["report", "output"]) == 2
    assert "has no release" in capsys.readouterr().err


@pytest.mark.usefixtures("spark")
def test_a_release_can_be_added_to_it(sql):
    assert (
        main(["run", "config.yaml", "--date", "2026-03-03", "--set", "privacy.release=true"])
        == GATE_FAILED
    )
    old = sql("FROM shareable_metrics WHERE noise_sd IS NULL")
    assert_same_rows(old, released("shareable_metrics"), check_exact=True)
    assert "2026-03-01" not in pages.own_part(
        Path("output/reports/2026-03-03.html").read_text("utf-8")
    )


def test_its_report_renders_whatever_has_become_of_its_settings():
    for path in Path("output/runs").rglob("*.parquet"):
        run = pq.ParquetFile(path).read()
        config = json.loads(run["config"][0].as_py()) | {"a_setting_since_removed": 1}
        config["input"]["window_days"] = "a value since forbidden"
        changed = pa.array([json.dumps(config)])
        pq.write_table(run.set_column(run.column_names.index("config"), "config", changed), path)
    assert_report_shows("2026-03-02")


@pytest.mark.usefixtures("spark")
def test_a_new_date_is_compared_with_its_old_ones(sql):
    assert main(["run", "config.yaml", "--date", "2026-03-03"]) == GATE_FAILED
    positives = pd.read_parquet("predictions.parquet").query("y == 1 and school == 'West'")
    recall = (positives["s"] >= 0.4).groupby(positives["day"].astype(str)).mean()
    [change] = sql(
        "FROM cohort_changes WHERE as_of_date = '2026-03-03' AND model = 'new' "
        "AND metric = 'recall' AND cohort_name = 'school=West'"
    ).to_dict("records")
    assert (change["previous_date"], change["verdict"]) == ("2026-03-02", "worse")
    assert change["previous_value"] == pytest.approx(recall["2026-03-02"])
    assert change["value"] == pytest.approx(recall["2026-03-03"])

    history = sql("SELECT DISTINCT as_of_date, cohort_status FROM metric_history")
    assert list(history.groupby("as_of_date").size()) == [3, 3, 3]
    for table in TABLES:
        old = sql(f"FROM {table} WHERE as_of_date < '2026-03-03'")
        assert_same_rows(old, released(table), check_exact=True)
    assert len(sql("FROM complete_runs")) == 3
    page = Path("output/internal/2026-03-03.html").read_text(encoding="utf-8")
    assert "2026-03-01" in pages.own_part(page)


@pytest.mark.usefixtures("spark")
def test_a_rerun_gives_the_figures_that_the_release_gave(sql):
    assert main(["run", "config.yaml", "--date", "2026-03-02"]) == GATE_FAILED
    for table in set(TABLES) - {"runs"}:
        # Tests and intervals may improve from release to release. What they are about may not.
        judged = rf"(run_id|.*_(lo|hi)|.*[pq]_value|.*verdict|reason|n_({'|'.join(VERDICTS)}))$"
        expected = released(table).filter(regex=f"^(?!{judged})")
        found = sql(f"FROM {table}")
        if table in ("cohort_comparisons", "cohort_changes"):
            found, expected = (x[x["metric"].isin(COMPARED_BY_DEFAULT)] for x in (found, expected))
        assert_same_rows(found, expected, rtol=1e-9)

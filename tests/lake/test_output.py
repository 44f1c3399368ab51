"""Outputs that are refused, and what a refusal leaves behind."""

import pytest

from evallib.cli import main
from evallib.errors import ConfigError, InputError
from evallib.inputs.config_file import load_config
from evallib.lake import open_lake
from evallib.lake.output import open_output
from tests.lake.support import DAYS, publish, scheduled


def opened(config, *overrides):
    return open_output(load_config(config, list(overrides)), lambda: None)


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("source", "output", "allowed"),
    [
        ("lake", "lake", False),
        ("lake", "lake/evaluation", False),
        ("lake/", "./x/../lake/a/b", False),
        ("link", "lake/evaluation", False),
        ("lake/*", "lake/evaluation", False),
        ("out/runs", "out", False),
        ("out/cohort_metrics/old/a.parquet", "out", False),
        ("lake/*.parquet", "lake/evaluation", True),
        ("lake", "lake/_evaluation", True),
        ("lake", "lake2", True),
        ("lake/predictions", "lake", True),
    ],
)
def test_an_output_may_not_mix_with_the_input(tmp_path, monkeypatch, source, output, allowed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lake").mkdir()
    (tmp_path / "link").symlink_to("lake")
    config = scheduled(tmp_path, input={"path": source}, output={"path": output})
    if allowed:
        assert opened(config).dates() == []
    else:
        with pytest.raises(ConfigError, match=r"would be mixed with input\.path"):
            opened(config)


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        (["name=other"], "holds the evaluation 'screen'"),
        (["output.format=delta"], "holds parquet tables, not delta"),
        (["cohorts=[School]", "dimensions.School.column=school"], "'School' as 'school'"),
        (["output.path=config.yaml/x"], "is not a folder"),
        (["output.reports=input"], "would be mixed"),
        (["output.path=s3a://bucket/x", "output.format=iceberg"], "needs a catalog"),
        (["output={database: db, format: parquet}"], "For plain Parquet, give a path"),
        (["output={database: 'a b; c'}"], "backquotes"),
    ],
)
def test_a_refused_run_changes_nothing(tmp_path, monkeypatch, overrides, said):
    monkeypatch.chdir(tmp_path)
    config = scheduled(tmp_path)
    publish(config, DAYS[0])
    before = tree(tmp_path)
    with pytest.raises(ConfigError, match=said):
        publish(config, DAYS[1], *overrides)
    assert tree(tmp_path) == before


def test_an_empty_window_and_a_check_leave_no_output(spark, tmp_path):
    config = scheduled(tmp_path)
    before = tree(tmp_path)
    with pytest.raises(InputError):
        publish(config, DAYS[0].replace(year=2020))
    assert main(["check", config]) == 0
    assert tree(tmp_path) == before


@pytest.mark.parametrize(
    "output", ["{path: out, format: delta}", "{path: out, format: iceberg}", "{database: db}"]
)
def test_a_running_spark_without_the_jars_is_named_at_once(spark, tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=r"started without (Delta|Iceberg)"):
        open_output(load_config(scheduled(tmp_path), [f"output={output}"]), lambda: spark)
    assert not (tmp_path / "out").exists()


def test_a_file_goes_beside_the_tables_or_under_output_reports(tmp_path):
    config = scheduled(tmp_path)
    publish(config, DAYS[0])
    beside = open_lake(str(tmp_path / "output")).write_file("reports/a.html", b"one")
    apart = opened(config, f"output.reports={tmp_path}/pages").write_file("reports/a.html", b"two")
    assert beside == f"{tmp_path}/output/reports/a.html"
    assert apart == f"{tmp_path}/pages/a.html"
    assert (tmp_path / "output/reports/a.html").read_bytes() == b"one"
    assert (tmp_path / "pages/a.html").read_bytes() == b"two"

"""`evallib run` starting its own Spark, with the jars and the catalog that the config needs."""

import os
import subprocess
import sys

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from evallib.engine.settings import settings_for
from evallib.inputs.config_file import load_config
from evallib.lake import open_lake
from tests.lake.support import (
    DAYS,
    QUICK_JAVA,
    ask,
    command,
    dated_predictions,
    holdings,
    kill_tree,
    scheduled,
    wait_until,
)
from tests.support import write_config


def test_local_files_need_no_settings(tmp_path):
    assert settings_for(load_config(scheduled(tmp_path), []), None, writing=True) == {}


def test_the_users_spark_defaults_win(tmp_path, monkeypatch):
    (tmp_path / "spark-defaults.conf").write_text(
        "# ours\nspark.jars.packages=io.delta:delta-spark_4.1_2.13:4.1.0\n"
        "spark.sql.extensions  our.Extension\nspark.sql.catalog.spark_catalog our.Catalog\n"
    )
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    settings = settings_for(load_config(scheduled(tmp_path), []), "delta", writing=True)
    assert (
        settings["spark.sql.extensions"] == "our.Extension,io.delta.sql.DeltaSparkSessionExtension"
    )
    assert settings["spark.jars.packages"] == "io.delta:delta-spark_4.1_2.13:4.1.0"
    assert "spark.sql.catalog.spark_catalog" not in settings


def test_a_named_catalog_is_left_to_the_user(tmp_path):
    config = scheduled(tmp_path, input={"table": "main.raw.p"}, output={"database": "main.out"})
    assert settings_for(load_config(config, []), None, writing=True) == {}


@pytest.mark.slow
def test_a_failed_download_is_one_message(tmp_path):
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="none"/><resolvers><ibiblio name="none" '
        f'm2compatible="true" root="{tmp_path.as_uri()}/empty"/></resolvers></ivysettings>'
    )
    (tmp_path / "spark-defaults.conf").write_text(f"spark.jars.ivySettings {tmp_path}/ivy.xml\n")
    environment = {"SPARK_CONF_DIR": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    arguments = ("run", scheduled(tmp_path), "--set", "output.format=delta")
    ran = command(*arguments, cwd=tmp_path, environment=environment)
    fetching, failure = ran.stderr.splitlines()
    assert ran.returncode == 1
    assert fetching.startswith("Starting Spark with io.delta:")
    assert failure.startswith("evallib: Cannot fetch io.delta")
    assert not list((tmp_path / "cache").rglob("*.jar"))
    assert not (tmp_path / "output").exists()


@pytest.mark.slow
@pytest.mark.parametrize("format", ["iceberg", "delta"])
def test_a_database_outlives_a_killed_jvm_and_later_serves_as_input(format, tmp_path):
    rows = pa.Table.from_pandas(dated_predictions())
    write_deltalake(tmp_path / "input", rows)
    write_deltalake(tmp_path / "input", rows, mode="overwrite")
    config = scheduled(tmp_path, output={"database": "screening", "format": format})
    stored = tmp_path / "spark-warehouse" / "screening.db"

    arguments = ["run", config, "--date", str(DAYS[0])]
    first = subprocess.Popen(
        [sys.executable, "-m", "evallib", *arguments], cwd=tmp_path, env=os.environ | QUICK_JAVA
    )
    try:  # a data file appears before the transaction that adds it
        wait_until(
            lambda: (
                first.poll() is not None or any(stored.glob("cohort_curves/**/as_of*/*.parquet"))
            )
        )
        assert first.poll() is None
    finally:
        kill_tree(first)
    ran = command(*arguments, cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert "takes no views" not in ran.stderr
    if format == "delta":
        assert all(len(counts) <= 1 for counts in holdings(stored, format).values())
    assert open_lake(str(stored)).complete_run(DAYS[0])["input_version"] == "delta version 1"
    assert ask(stored, "SELECT max(n) AS n, count(*) AS cohorts FROM latest_metrics") == [
        {"n": 400, "cohorts": 13}
    ]

    # Another application finds the view by name: here, as something to evaluate.
    source = {"table": "screening.latest_metrics", "format": format}
    models = {"m": {"score": "n"}}
    config = write_config(tmp_path, input=source, label="provisional", models=models, cohorts=[])
    ran = command("run", config, cwd=tmp_path)
    assert "13 rows read" in ran.stdout, ran.stderr


@pytest.mark.slow
def test_checking_a_config_creates_no_catalog(tmp_path):
    config = scheduled(tmp_path, output={"database": "screening"})
    before = set(tmp_path.iterdir())
    checked = command("check", config, cwd=tmp_path)
    assert checked.returncode == 0, checked.stderr
    assert set(tmp_path.iterdir()) == before

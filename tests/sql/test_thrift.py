"""The views through Spark's Thrift server, as a BI tool would use them."""

import csv
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from evallib.cli import main
from evallib.dashboard import bundle
from evallib.engine.session import spark_home
from evallib.engine.settings import package_for
from tests.lake.support import (
    DAYS,
    PATIENCE,
    QUICK_JAVA,
    ask,
    free_port,
    publish,
    scheduled,
    serving,
)
from tests.sql.cookbook import QUERIES, screening


@contextmanager
def thrift(tmp_path, *settings):
    """A Thrift server, and a function that gives the rows that beeline prints for some options."""
    port, tools = free_port(), spark_home() / "bin"
    server = [
        *(tools / "spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"),
        *(word for setting in settings for word in ("--conf", setting)),
        *("--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "spark-internal"),
        *("--hiveconf", f"hive.server2.thrift.port={port}"),
        *("--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"),
    ]

    def beeline(*options):
        options = ["--silent=true", "--outputformat=csv2", "--showHeader=false", *options]
        printed = subprocess.check_output(
            [tools / "beeline", "-u", f"jdbc:hive2://127.0.0.1:{port}", *options],
            cwd=tmp_path,
            env=os.environ | QUICK_JAVA,
            stdin=subprocess.DEVNULL,
            text=True,
            timeout=PATIENCE,
        )
        lines = re.sub(r"0: jdbc:\S+> ", "", printed).splitlines()  # it echoes its prompt
        return [row for row in csv.reader(lines) if "".join(row).strip()]

    with serving(server, port, tmp_path):
        yield beeline


@pytest.mark.slow
def test_beeline_sees_new_and_rerun_dates_without_a_refresh(tmp_path, capsys):
    lake = screening(tmp_path)
    capsys.readouterr()
    assert main(["views", str(lake.output), "--dialect", "spark"]) == 0
    missed, newest = QUERIES["Who is missed most"], "SELECT DISTINCT run_id FROM latest_metrics"
    with thrift(tmp_path) as beeline:
        (tmp_path / "views.sql").write_text(capsys.readouterr().out, encoding="utf-8")
        beeline("-f", "views.sql")
        rows = beeline("-e", " ".join(missed.split()))
        assert [(row[0], float(row[4])) for row in rows] == [
            (row["cohort_name"], row["excess"]) for row in ask(lake.output, missed)
        ]
        for cohorts in ("[school]", "[school, sex]"):
            run_id = publish(lake.config, DAYS[2], f"cohorts={cohorts}")
            assert beeline("-e", newest) == [[run_id]]


@pytest.mark.slow
def test_the_dashboards_queries_run_on_a_catalog_through_thrift(tmp_path):
    settings = {
        "spark.jars.packages": package_for("delta"),
        "spark.jars.ivy": Path.home() / ".cache" / "evallib",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    settings = [f"{key}={value}" for key, value in settings.items()]
    job = [
        spark_home() / "bin" / "spark-submit",
        "--master",
        "local[2]",
        "--conf",
        "spark.ui.enabled=false",
    ]
    job += [word for setting in settings for word in ("--conf", setting)]
    config = scheduled(tmp_path, output={"database": "screening"})
    job += [
        Path(__file__).parents[2] / "jobs/evaluate.py",
        config,
        "--date",
        f"{DAYS[0]}..{DAYS[1]}",
    ]
    environment = os.environ | QUICK_JAVA | {"PYSPARK_PYTHON": sys.executable}
    subprocess.run(job, cwd=tmp_path, env=environment, check=True, timeout=PATIENCE)

    uri, folder = "hive://127.0.0.1:10000/screening", tmp_path / "bundle"
    assert main(["dashboard", "screening", "--uri", uri, "--to", str(folder)]) == 0
    found = bundle.read(folder / "dashboard.zip")
    queries = {Path(x).stem: " ".join(y["sql"].split()) for x, y in found.items() if "sql" in y}
    counts = (
        f"SELECT ' {x}@' || count(*) FROM ({y}) AS q WHERE run_date = 'latest';"
        for x, y in queries.items()
    )
    (tmp_path / "queries.sql").write_text("\n".join(["USE screening;", *counts]), encoding="utf-8")
    # The server's sessions do not see the jars that --packages adds.
    jars = ":".join(map(str, (Path.home() / ".cache/evallib/jars").glob("io.*.jar")))
    with thrift(tmp_path, *settings, f"spark.driver.extraClassPath={jars}") as beeline:
        rows = dict(re.findall(r"([a-z]+)@(\d+)", str(beeline("-f", "queries.sql"))))

    for day in DAYS[:2]:
        publish(scheduled(tmp_path), day)
    counted = "SELECT count(*) AS n FROM ({}) WHERE run_date = 'latest'"
    assert rows == {
        x: str(ask(tmp_path / "output", counted.format(y))[0]["n"]) for x, y in queries.items()
    }

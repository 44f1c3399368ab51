"""The views through Spark's Thrift server, as a BI tool would use them."""

import csv
import os
import re
import subprocess

import pytest

from evallib.cli import main
from evallib.engine.session import spark_home
from tests.lake.support import DAYS, PATIENCE, QUICK_JAVA, ask, free_port, publish, serving
from tests.sql.cookbook import QUERIES, screening


@pytest.mark.slow
def test_beeline_sees_new_and_rerun_dates_without_a_refresh(tmp_path, capsys):
    lake, port, tools = screening(tmp_path), free_port(), spark_home() / "bin"
    server = [
        *(tools / "spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"),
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

    capsys.readouterr()
    assert main(["views", str(lake.output), "--dialect", "spark"]) == 0
    missed, newest = QUERIES["Who is missed most"], "SELECT DISTINCT run_id FROM latest_metrics"
    with serving(server, port, tmp_path):
        (tmp_path / "views.sql").write_text(capsys.readouterr().out, encoding="utf-8")
        beeline("-f", "views.sql")
        rows = beeline("-e", " ".join(missed.split()))
        assert [(row[0], float(row[4])) for row in rows] == [
            (row["cohort_name"], row["excess"]) for row in ask(lake.output, missed)
        ]
        for cohorts in ("[school]", "[school, sex]"):
            run_id = publish(lake.config, DAYS[2], f"cohorts={cohorts}")
            assert beeline("-e", newest) == [[run_id]]

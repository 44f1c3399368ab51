"""How the job starts on one machine, by itself and under spark-submit."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.cluster.machines import BIN, CHECKOUT, JOB, SPARK_HOME, cells, confs, run, succeed
from tests.support import write_config

pytestmark = pytest.mark.slow

DESCRIBE = """
import json
from evallib.engine.session import get_session

context = get_session().sparkContext
heap = context._jvm.Runtime.getRuntime().maxMemory() / 2**30
print(json.dumps(dict(context.getConf().getAll(), heap=round(heap), python=context.pythonExec)))
"""


@pytest.fixture
def config(large, tmp_path):
    return write_config(tmp_path, input=large.source, engine="spark")


@pytest.fixture
def submit(tmp_path):
    """spark-submit as `make install` leaves it, beside the environment's Python."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    shutil.copy(CHECKOUT / "conf/launchers/spark-submit", folder)
    shutil.copy(BIN / "find_spark_home.py", folder)
    for script in folder.iterdir():
        script.chmod(0o755)
    return folder / "spark-submit"


def message(done, code=1):
    assert done.returncode == code
    (line,) = done.stderr.splitlines()
    return line


def test_a_local_run_prints_only_progress_whatever_python_spark_is_told_of(
    config, bare, large, tmp_path
):
    done = succeed(BIN / "evallib", "run", config, PYSPARK_PYTHON="python3", PATH=bare["PATH"])
    assert cells(tmp_path / "output") == large.cells
    assert "Counting" in done.stderr
    assert not re.search("warn|log level|log4j|incubator", done.stdout + done.stderr, re.I)


def test_bad_sql_is_one_message(config):
    done = run(BIN / "evallib", "check", config, "--set", "input.where=nothing > 1")
    assert message(done, 2).startswith("evallib: input.where")


@pytest.mark.parametrize("place", ["nowhere", "spark-defaults", "submit arguments"])
def test_local_defaults_yield_to_the_users_settings(place, tmp_path):
    theirs = {"spark.driver.memory": "2g", "spark.driver.host": "localhost"}
    variables = {"SPARK_CONF_DIR": tmp_path}
    if place == "spark-defaults":
        lines = (f"{key} {value}\n" for key, value in theirs.items())
        (tmp_path / "spark-defaults.conf").write_text("".join(lines))
    elif place == "submit arguments":
        variables["PYSPARK_SUBMIT_ARGS"] = " ".join([*confs(theirs), "pyspark-shell"])
    seen = json.loads(succeed(sys.executable, "-c", DESCRIBE, **variables).stdout)
    expected = (4, "127.0.0.1") if place == "nowhere" else (2, "localhost")
    assert (seen["heap"], seen["spark.driver.host"]) == expected


@pytest.mark.parametrize("variable", ["JAVA_HOME", "PATH"])
def test_missing_java_is_one_message(variable, config, tmp_path):
    done = run(BIN / "evallib", "run", config, **({"JAVA_HOME": ""} | {variable: tmp_path}))
    assert re.match(f"evallib: Spark needs Java, .*{variable}.*Install Java 17", message(done))


@pytest.mark.parametrize(("versions", "verdict"), [(range(17), "old"), (range(22, 99), "new")])
def test_the_wrong_java_is_one_message(versions, verdict, config):
    javas = Path(os.environ.get("EVALLIB_JAVAS", "/usr/lib/jvm")).glob("*/bin/java")
    homes = [
        java.parents[1]
        for java in javas
        if int(re.search(r'version "(\d+)', run(java, "-version").stderr)[1]) in versions
    ]
    if not homes:
        pytest.skip(f"no Java that is too {verdict} is in EVALLIB_JAVAS or /usr/lib/jvm")
    done = run(BIN / "evallib", "run", config, JAVA_HOME=homes[0])
    assert re.search(f"Java.* is too {verdict} for Spark .* Install Java 17", message(done))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("--driver-memory lots", "-Xmxlots"), ("--master local[x]", "local[x]")],
)
def test_a_failed_start_gives_its_cause(arguments, cause, config):
    done = run(BIN / "evallib", "run", config, PYSPARK_SUBMIT_ARGS=f"{arguments} pyspark-shell")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert "\tat " not in done.stderr


def test_spark_submit_is_quiet_needs_no_activation_and_reports_a_failed_gate(
    submit, bare, large, tmp_path
):
    gates = [{"metric": "recall", "level": "overall", "min": 0.99}]
    config = write_config(tmp_path, input=large.source, gates=gates)
    done = run(submit, JOB, config, cwd=tmp_path, PATH=bare["PATH"])
    assert done.returncode == 3, done.stdout + done.stderr
    assert cells(tmp_path / "output") == large.cells
    assert not re.search(r" (INFO|WARN) |Warning", done.stdout + done.stderr)


def test_spark_submit_reports_a_bad_config(submit, config):
    done = run(submit, JOB, config, "--set", "colour=red")
    assert done.returncode == 2
    assert "colour" in done.stdout


def test_the_submitters_settings_win(submit, tmp_path):
    script = tmp_path / "describe.py"
    script.write_text(DESCRIBE)
    theirs = {"spark.log.level": "INFO", "spark.app.name": "mine", "spark.master": "local[1]"}
    options = confs(theirs | {"spark.pyspark.python": "python3"})
    done = succeed(submit, "--driver-memory", "2g", *options, script, cwd=tmp_path)
    assert json.loads(done.stdout).items() >= (theirs | {"heap": 2, "python": "python3"}).items()
    assert " INFO SparkContext" in done.stderr


def test_another_spark_submit_is_told_where_evallib_is(bare, config):
    done = run(SPARK_HOME / "bin/spark-submit", JOB, config, **bare)
    assert done.returncode == 1
    (line,) = done.stdout.splitlines()
    assert "spark.pyspark.driver.python=.venv/bin/python" in line


def test_an_archive_for_another_python_is_explained(submit, config, tmp_path):
    python = tmp_path / "python"
    python.write_text((CHECKOUT / "conf/launchers/python").read_text().replace("@VERSION@", "3.1"))
    python.chmod(0o755)
    settings = {"spark.pyspark.python": python, "spark.pyspark.driver.python": sys.executable}
    done = run(submit, *confs(settings), JOB, config, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith(
        "evallib: On an executor, evallib's archive needs python3.1,"
    )

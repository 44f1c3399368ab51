"""Runs in processes of their own, faults to put in their way, and other libraries' readers."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import duckdb
import psutil

from evallib import pipeline
from evallib.errors import EvallibError
from evallib.inputs.config_file import load_config
from evallib.lake import open_lake, output
from evallib.lake.query import answer
from evallib.lake.writers import as_json
from evallib.tables import TABLES
from tests.support import predictions, write_config, write_parquet

DAYS = [date(2026, 3, 1) + timedelta(n) for n in range(4)]
ODD = "年级 a.b\"c`d'e${f}"
"""A dimension's name that needs quoting everywhere."""
PATIENCE = 900
JOINED = """
    SELECT as_of_date, m.run_id = c.run_id AS same, count(*) AS n
    FROM latest_metrics AS m JOIN latest_comparisons AS c USING (as_of_date, cohort_id) GROUP BY ALL
"""

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "evallib.report.publish", "pandas", "pyspark.sql"])


def dated_predictions(rows=1600):
    """400 rows a day. School s0 misses nearly everyone."""
    frame = predictions(rows, prevalence=0.4)
    frame.loc[(frame.school == "s0") & (frame.y == 1), "s"] /= 4
    return frame.assign(day=[DAYS[n % 4] for n in range(rows)], **{ODD: frame.sex})


def scheduled(folder, **settings):
    """The path of a config over `dated_predictions`."""
    if not (folder / "input").exists():
        write_parquet(dated_predictions(), folder / "input")
    source = {"path": str(folder / "input"), "date_column": "day"}
    return write_config(folder, **{"input": source} | settings)


def publish(config, day, *overrides):
    """Run one date. So few rows are counted on the driver, and Parquet then needs no Spark."""
    loaded = load_config(config, list(overrides))
    engine = pipeline.engine_for(loaded)
    lake = output.open_output(loaded, lambda: engine.running)
    return pipeline.run_job(engine, loaded, lake, day).evidence.layout.run_id


def start(function, *arguments, environment=None):
    process = _PROCESSES.Process(target=_main, args=(function, arguments, environment or {}))
    process.start()
    return process


def _main(function, arguments, environment):
    os.environ.update(environment)
    try:
        function(*arguments)
    except EvallibError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)


def finish(process):
    process.join(PATIENCE)
    process.kill()
    return process.exitcode


def before_each(steps, action):
    """In this process, call `action` with the count so far ahead of each call of the methods."""
    calls = []

    def wrap(original):
        def wrapped(*arguments, **keywords):
            action(len(calls))
            calls.append(original)
            return original(*arguments, **keywords)

        return wrapped

    for owner, name in steps:
        setattr(owner, name, wrap(getattr(owner, name)))


def publish_killed(steps, at, config, day, *overrides):
    before_each(steps, lambda done: done == at and os.kill(os.getpid(), signal.SIGKILL))
    publish(config, day, *overrides)


def publish_together(barrier, config, day, *overrides):
    """Both runs have checked the output and counted before either writes; and they write slowly."""
    from evallib.lake.folder import Folder

    before_each([(Folder, "write_lock")], lambda done: done or barrier.wait(PATIENCE))
    before_each([(Folder, "replace")], lambda done: time.sleep(0.02))
    publish(config, day, *overrides)


def race(*runs, environment=None):
    barrier = _PROCESSES.Barrier(len(runs))
    started = [start(publish_together, barrier, *run, environment=environment) for run in runs]
    return [finish(process) for process in started]


def stored(folder, table, format="parquet"):
    """A table as another library reads it."""
    place = Path(folder, table)
    if format == "parquet":
        files = f"read_parquet('{place}/**/*.parquet', union_by_name = true)"
        return duckdb.connect().sql(f"FROM {files}").to_arrow_table()
    if format == "delta":
        import pyarrow as pa
        from deltalake import DeltaTable, QueryBuilder

        return pa.table(QueryBuilder().register("t", DeltaTable(place)).execute("SELECT * FROM t"))
    from pyiceberg.table import StaticTable

    versions = place.glob("metadata/v*.metadata.json")
    newest = max(versions, key=lambda path: int(path.name[1:].partition(".")[0]))
    return StaticTable.from_metadata(str(newest)).scan().to_arrow()


def holdings(folder, format="parquet"):
    """For each table, its number of rows by date and run."""
    found = {}
    for table in (table for table in TABLES if Path(folder, table).exists()):
        rows = stored(folder, table, format)
        found[table] = Counter(
            zip(*rows.select(["as_of_date", "run_id"]).to_pydict().values(), strict=True)
        )
    return found


def assert_once_and_whole(now, before):
    """Each table has the same number of rows on each date as before, from a single run."""
    for table, counts in before.items():
        assert sorted((day, n) for (day, _), n in now[table].items()) == sorted(
            (day, n) for (day, _), n in counts.items()
        ), table


def ask(folder, query):
    """What `evallib sql --format json` would print."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        return json.loads(answer(open_lake(str(folder)), query, as_json, Path(scratch)).read_text())


@contextmanager
def polling(look, pause=0.05):
    """Call `look` over and over meanwhile, and give the list of what it saw."""
    seen, failures, done = [], [], threading.Event()

    def poll():
        try:
            while not done.wait(pause) or not seen:
                seen.append(look())
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()
    if failures:
        raise failures[0]


def command(*arguments, cwd, environment=None):
    return subprocess.run(
        [sys.executable, "-m", "evallib", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | QUICK_JAVA | (environment or {}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


QUICK_JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1", "PYSPARK_PYTHON": sys.executable}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def serving(arguments, port, folder):
    """A server of our own, from when it listens on the loopback port."""
    log = folder / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(
            list(map(str, arguments)),
            cwd=folder,
            env=os.environ | QUICK_JAVA | {"SPARK_LOCAL_IP": "127.0.0.1"},
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    try:
        wait_until(lambda: server.poll() is not None or _listening(port))
        assert server.poll() is None, log.read_text()
        yield server
    finally:
        kill_tree(server)


def kill_tree(process):
    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            try:
                member.kill()
            except psutil.NoSuchProcess:
                continue
    process.wait()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

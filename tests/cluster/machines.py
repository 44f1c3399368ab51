"""Spark's servers and jobs as processes on loopback, with a Python that has no packages."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pyspark

CHECKOUT = Path(__file__).parents[2]
JOB = CHECKOUT / "jobs" / "evaluate.py"
BIN = Path(sys.executable).parent
SPARK_HOME = Path(pyspark.__file__).parent
PATIENCE = 600


def environment(**changes):
    """Ours, without what the test session's own Spark and Python have put there."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SPARK_", "PYSPARK_", "PYTHON", "EVALLIB_", "VIRTUAL_ENV", "MAKE"))
    }
    ours = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1"}
    return kept | ours | {name: str(value) for name, value in changes.items()}


def run(*command, cwd=None, **changes):
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**changes),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@contextmanager
def started(*command, log, **changes):
    """A process in the folder of its log. It and its descendants end with the block."""
    with log.open("w") as output:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=log.parent,
            env=environment(**changes),
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def wait_for(find, process, log):
    """The first true result of `find`, as long as the process lives."""
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert process.poll() is None, log.read_text()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.05)
    return found


def wait_to_print(text, process, log):
    wait_for(lambda: text in log.read_text(), process, log)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def confs(settings):
    return [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]


def cells(output):
    """The confusion counts that a run wrote, by cohort name."""
    metrics = pd.read_parquet(output / "cohort_metrics")
    return {row.cohort_name: (row.tp, row.fp, row.fn, row.tn) for row in metrics.itertuples()}


def true_cells(frame):
    """The same for `tests.support.write_config`, counted by pandas."""
    cohorts = {"overall": frame}
    cohorts |= {f"school={school}": rows for school, rows in frame.groupby("school")}
    cohorts |= {f"school={a}, sex={b}": rows for (a, b), rows in frame.groupby(["school", "sex"])}
    return {
        name: tuple(
            (((rows.s >= 0.4) == flagged) & (rows.y == label)).sum()
            for flagged, label in [(True, 1), (True, 0), (False, 1), (False, 0)]
        )
        for name, rows in cohorts.items()
    }

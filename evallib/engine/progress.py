"""Telling the user how a pass is going, and why an executor could not run it."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evallib.engine.session import SparkSession, is_remote
from evallib.errors import EvallibError

log = logging.getLogger("evallib")
_EVERY_SECONDS = 5.0
_LACKING = re.compile(r"No module named '(\w+)|(Pandas|PyArrow) >= [\d.]+ must be installed")


@contextmanager
def watching(spark: SparkSession | None, purpose: str) -> Iterator[None]:
    started, done = time.monotonic(), threading.Event()

    def report() -> None:
        while not done.wait(max(_EVERY_SECONDS, (time.monotonic() - started) / 10)):
            log.info("%s: %.0f s%s", purpose, time.monotonic() - started, _tasks(spark))

    log.info("%s", purpose)
    if log.isEnabledFor(logging.INFO):
        threading.Thread(target=report, daemon=True).start()
    try:
        yield
    except Exception as error:
        trace = str(error) if type(error).__module__.startswith(("pyspark", "py4j")) else ""
        if found := re.search("evallib's archive needs .*", trace):
            raise EvallibError(f"On an executor, {found[0]}") from error
        if not (found := _LACKING.search(trace)):
            raise
        raise EvallibError(
            f"The executors' Python lacks {found[1] or found[2].lower()}. Install evallib there, "
            "or ship the archive that `make dist` builds, as docs/cluster.md shows."
        ) from error
    finally:
        done.set()


def _tasks(spark: SparkSession | None) -> str:
    if not spark or is_remote(spark):
        return ""
    from py4j.protocol import Py4JError

    try:
        tracker = spark.sparkContext.statusTracker()
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
    except (Py4JError, OSError):  # the JVM has gone, which the step itself will report
        return ""
    done = [(stage.stageId, stage.numCompletedTasks, stage.numTasks) for stage in stages]
    return "".join(", stage {} at {} of {} tasks".format(*figures) for figures in done)

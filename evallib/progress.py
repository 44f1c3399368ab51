"""Telling the user, now and then, how a long step is going."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evallib.spark import explaining_bare_executors, is_remote

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger("evallib")
EVERY_SECONDS = 5.0


@contextmanager
def watching(spark: "SparkSession", purpose: str) -> Iterator[None]:
    started, done = time.monotonic(), threading.Event()

    def report() -> None:
        while not done.wait(max(EVERY_SECONDS, (time.monotonic() - started) / 10)):
            log.info("%s: %.0f s%s", purpose, time.monotonic() - started, _tasks(spark))

    log.info("%s", purpose)
    if log.isEnabledFor(logging.INFO):
        threading.Thread(target=report, daemon=True).start()
    try:
        with explaining_bare_executors():
            yield
    finally:
        done.set()


def _tasks(spark: "SparkSession") -> str:
    if is_remote(spark):
        return ""
    from py4j.protocol import Py4JError

    try:
        tracker = spark.sparkContext.statusTracker()
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
    except (Py4JError, OSError):  # the JVM has gone, which the step itself will report
        return ""
    return "".join(
        f", stage {s.stageId} at {s.numCompletedTasks} of {s.numTasks} tasks" for s in stages
    )

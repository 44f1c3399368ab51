"""Starting Spark's JVM quietly, and saying why if it does not start."""

import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyspark
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway

from evallib.errors import EvallibError

SPARK = ".".join(pyspark.__version__.split(".")[:2])
# A newer Java starts, and then fails deep inside Hadoop or Arrow.
_NEWEST_JAVA = {"3.5": 17, "4.0": 21, "4.1": 21}.get(SPARK)
_ADVICE = f"Install Java {'17' if _NEWEST_JAVA == 17 else '17 or 21'} and set JAVA_HOME to it."


def launch(settings: dict[str, str], theirs: dict[str, str]) -> None:
    """Start the JVM for the next SparkContext. `theirs` is what spark-defaults.conf sets."""
    _require_java()
    quiet = f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"
    memory = os.environ.get("SPARK_DRIVER_MEMORY", "4g")
    ours = {"spark.driver.memory": memory, "spark.driver.defaultJavaOptions": quiet}
    unset = [(key, value) for key, value in ours.items() if key not in theirs]
    conf = SparkConf(loadDefaults=False).setAll([*unset, *settings.items()])
    (reading, writing), started = os.pipe(), threading.Event()
    held: list[str] = []
    relay = threading.Thread(target=_relay, args=[reading, held, started], daemon=True)
    relay.start()
    try:
        with open(writing, "wb") as pipe:
            gateway = launch_gateway(conf, {"stdout": pipe, "stderr": subprocess.STDOUT})
    except PySparkRuntimeError as error:
        relay.join(timeout=5)
        raise EvallibError(_why_not(held)) from error
    started.set()
    java = int(gateway.jvm.System.getProperty("java.specification.version").split(".")[-1])
    if _NEWEST_JAVA and java > _NEWEST_JAVA:
        gateway.proc.stdin.close()
        raise EvallibError(f"Java {java} is too new for Spark {SPARK}. {_ADVICE}")
    if "spark.jars.packages" in settings:
        _keep_jars_from_python(gateway.jvm.System)
    SparkContext._ensure_initialized(gateway=gateway)


def _keep_jars_from_python(system: Any) -> None:
    """Spark puts fetched jars on Python's path too, where every task would read their index."""
    for key in ("spark.submit.pyFiles", "spark.files"):
        kept = [x for x in system.getProperty(key, "").split(",") if x and not x.endswith(".jar")]
        system.setProperty(key, ",".join(kept))


def attach_quietly() -> None:
    """Connect to spark-submit's JVM, and log only errors unless the submitter chose otherwise."""
    SparkContext._ensure_initialized()
    java = SparkContext._jvm
    assert java is not None
    chosen = ("spark.log.level", "log4j2.configurationFile", "log4j.configurationFile")
    if any(map(java.System.getProperty, chosen)):
        return
    # spark.log.level would let the context's first lines through, and then announce itself.
    with suppress(Py4JError):  # these are not public, and a platform's Spark may differ
        utils = getattr(getattr(java.org.apache.spark.util, "Utils$"), "MODULE$")
        utils.initializeLogIfNecessary(False, True)
        utils.setLogLevel(java.org.apache.logging.log4j.Level.ERROR)


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        place = f"JAVA_HOME, {home}, holds no bin/java" if home else "it is not on the PATH"
        raise EvallibError(f"Spark needs Java, and {place}. {_ADVICE}")


def _relay(descriptor: int, held: list[str], started: threading.Event) -> None:
    """Pass on what the JVM prints, except while it starts: those lines may explain a failure."""
    with open(descriptor, errors="replace") as stream:
        for line in stream:
            if started.is_set() or os.environ.get("EVALLIB_DEBUG"):
                sys.stderr.write(line)
            else:
                held.append(line.rstrip())


def _why_not(printed: list[str]) -> str:
    if any("UnsupportedClassVersionError" in line for line in printed):
        return f"This Java is too old for Spark {SPARK}. {_ADVICE}"
    if unresolved := re.search(r"unresolved dependency: ([^\]]+)", "\n".join(printed)):
        return (
            f"Cannot fetch {unresolved[1][:300]}. Check the network, or in spark-defaults.conf "
            "name a mirror with spark.jars.ivySettings, or jars of your own with spark.jars."
        )
    said = [x for x in printed if x and not x.startswith(("\t", "WARNING: Using incubator"))]
    return "\n  ".join(["Spark did not start:", *said[-3:]])

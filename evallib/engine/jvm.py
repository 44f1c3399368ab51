"""Starting Spark's JVM quietly, and saying why if it does not start."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from typing import TextIO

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


def launch(settings: dict[str, str]) -> None:
    """Start the JVM for the next SparkContext. PYSPARK_SUBMIT_ARGS overrides `settings`."""
    _require_java()
    reading, writing = os.pipe()
    output = _Output(open(reading, errors="replace"))  # noqa: SIM115 (it lives as long as the JVM)
    try:
        with _defaults():
            gateway = launch_gateway(
                SparkConf(loadDefaults=False).setAll(list(settings.items())),
                {"stdout": writing, "stderr": subprocess.STDOUT},
            )
    except PySparkRuntimeError as error:
        gateway, cause = None, error
    finally:
        os.close(writing)
    if gateway is None:
        raise EvallibError(_why_not(output.until_exit())) from cause
    output.pass_on()
    java = int(gateway.jvm.System.getProperty("java.specification.version").split(".")[-1])
    if _NEWEST_JAVA and java > _NEWEST_JAVA:
        gateway.proc.stdin.close()
        raise EvallibError(f"Java {java} is too new for Spark {SPARK}. {_ADVICE}")
    SparkContext._ensure_initialized(gateway=gateway)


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


@contextmanager
def _defaults() -> Iterator[None]:
    """Set through the environment, which Spark ranks below spark-defaults.conf and any option."""
    with resources.as_file(resources.files(__package__) / "log4j2.properties") as logging:
        quiet = shlex.quote(f"-Dlog4j2.configurationFile={logging.as_uri()}")
        ours = {
            "SPARK_DRIVER_MEMORY": os.environ.get("SPARK_DRIVER_MEMORY", "4g"),
            "SPARK_SUBMIT_OPTS": f"{quiet} {os.environ.get('SPARK_SUBMIT_OPTS', '')}",
        }
        theirs = {name: os.environ[name] for name in ours if name in os.environ}
        os.environ.update(ours)
        try:
            yield
        finally:
            for name in ours:
                del os.environ[name]
            os.environ.update(theirs)


class _Output:
    """What the JVM prints. Until it has started, lines are held back to explain a failure."""

    def __init__(self, stream: TextIO) -> None:
        self._held: list[str] = []
        self._holding = not os.environ.get("EVALLIB_DEBUG")
        self._reader = threading.Thread(target=self._read, args=[stream], daemon=True)
        self._reader.start()

    def pass_on(self) -> None:
        self._holding = False

    def until_exit(self) -> list[str]:
        self._reader.join(timeout=5)
        return self._held

    def _read(self, stream: TextIO) -> None:
        with stream:
            for line in stream:
                if self._holding:
                    self._held.append(line.rstrip())
                else:
                    sys.stderr.write(line)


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

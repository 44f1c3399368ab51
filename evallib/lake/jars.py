"""The jars that a local Spark needs for Delta, Iceberg or S3, fetched once and kept."""

import logging
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from evallib.errors import EvallibError
from evallib.spark_defaults import spark_home

log = logging.getLogger("evallib")

_BY_SPARK_VERSION = {
    "4.1": {
        "delta": "io.delta:delta-spark_4.1_2.13:4.4.1",
        "iceberg": "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
    },
    "3.5": {
        "delta": "io.delta:delta-spark_2.12:3.3.2",
        "iceberg": "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0",
    },
}


def package_for(need: str) -> str:
    """The Maven coordinates that go with the installed Spark, for `delta`, `iceberg` or `s3a`."""
    import pyspark

    if need == "s3a":
        client = next((spark_home() / "jars").glob("hadoop-client-api-*.jar"))
        return f"org.apache.hadoop:hadoop-aws:{client.stem.removeprefix('hadoop-client-api-')}"
    version = ".".join(pyspark.__version__.split(".")[:2])
    if version not in _BY_SPARK_VERSION:
        raise EvallibError(
            f"evallib knows the {need.title()} jars for Spark {' and '.join(_BY_SPARK_VERSION)}, "
            f"and this is {version}. Start the job with spark-submit --packages."
        )
    return _BY_SPARK_VERSION[version][need]


def jars_of(package: str) -> list[str]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    kept = cache / "evallib" / "jars" / package.replace(":", "_")
    if not kept.is_dir():
        _fetch(package, kept)
    # These go first on the class path, where Delta's older Jackson would displace Spark's.
    own = set(map(_artifact, (jar.name for jar in (spark_home() / "jars").glob("*.jar"))))
    jars = sorted(kept.glob("*.jar"))
    return [str(jar) for jar in jars if _artifact(jar.name.partition("_")[2]) not in own]


def _artifact(file_name: str) -> str:
    return re.split(r"-\d", file_name)[0]


def _fetch(package: str, kept: Path) -> None:
    """Let spark-submit resolve the package, so that the user's mirror and proxy settings hold.

    It runs apart from the job: Ivy's chatter is dropped, and later runs need no network.
    """
    log.info("Fetching %s, for this run and later ones", package)
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as work:
        idle = Path(work, "idle.py")
        idle.touch()
        submit = spark_home() / "bin" / ("spark-submit.cmd" if os.name == "nt" else "spark-submit")
        options = ["--master", "local", "--packages", package, "--conf", f"spark.jars.ivy={work}"]
        fetched = subprocess.run(
            [submit, *options, idle],
            env=os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": str(spark_home())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if fetched.returncode:
            causes = [line for line in fetched.stderr.splitlines() if "Exception" in line]
            raise EvallibError(
                f"Cannot fetch {package} from Maven Central "
                f"({(causes or [fetched.stderr.strip()])[-1].rpartition('Exception: ')[2][:300]}). "
                "Check the network, name a mirror with spark.jars.ivySettings in "
                f"spark-defaults.conf, or put the package's jars in {kept}."
            )
        with suppress(OSError):  # another run was quicker
            Path(work, "jars").rename(kept)

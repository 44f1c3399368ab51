"""Whole jobs from a cold start, and every command, beside plain Spark jobs.

python -m benchmarks.cold
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import yaml

from benchmarks.measure import DATA, SPARK, row, settings_for, timed
from benchmarks.workloads import Workload

ROOT = Path(__file__).parents[1]
SUBMIT = ["spark-submit", *(word for item in SPARK.items() for word in ("--conf", "=".join(item)))]
_START = (
    "import sys\nfrom pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()\n"
)
TRIVIAL = _START + "spark.range(1).coalesce(1).write.mode('overwrite').parquet(sys.argv[1])\n"
BY_HAND = (
    f"{_START}sys.path.insert(0, {str(ROOT)!r})\n"
    "from benchmarks import peers, workloads\n"
    "peers.spark_sql(spark.read.parquet(sys.argv[1]), workloads.Workload())\n"
)


def seconds(*command: object, runs: int = 1) -> float:
    words = [str(word) for word in command]
    return timed(lambda: subprocess.run(words, check=True, capture_output=True), runs)[0]


def time_commands(work: Workload, scratch: Path, peer: str, runs: int) -> None:
    folder, config, output = work.write(DATA), scratch / "config.yaml", scratch / work.name
    settings = {"name": "bench", "input": str(folder), "output": str(output)} | settings_for(work)
    config.write_text(yaml.safe_dump(settings | {"engine": "auto"}))
    (scratch / "peer.py").write_text(peer)
    argument = scratch / "trivial" if peer is TRIVIAL else folder
    evallib = [sys.executable, "-m", "evallib"]
    row(
        f"{work.rows:,}",
        seconds(*SUBMIT, scratch / "peer.py", argument, runs=runs),
        seconds(*SUBMIT, ROOT / "jobs" / "evaluate.py", config, runs=runs),
        seconds(*evallib, "run", config, runs=runs),
        seconds(*evallib, "check", config),
        seconds(*evallib, "init", folder),
        seconds(*evallib, "report", output, "--internal"),
        seconds(*evallib, "sql", output, "SELECT * FROM findings", runs=3),
    )


def main() -> None:
    row("Rows", "Plain Spark job", "spark-submit", "run", "check", "init", "report", "sql")
    with tempfile.TemporaryDirectory() as scratch:
        small = replace(
            Workload(), name="10000_csv", rows=10_000, files=1, schools=20, format="csv"
        )
        time_commands(small, Path(scratch), TRIVIAL, runs=3)
        time_commands(Workload(), Path(scratch), BY_HAND, runs=1)


if __name__ == "__main__":
    main()

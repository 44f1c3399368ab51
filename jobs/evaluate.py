"""spark-submit jobs/evaluate.py CONFIG [--date YYYY-MM-DD] [--set key=value]..."""

import sys

try:
    from evallib.cli import main
except ModuleNotFoundError:
    sys.exit(
        f"evallib is not installed in {sys.executable}. Activate the environment that has it, "
        "or pass --conf spark.pyspark.driver.python=.venv/bin/python to spark-submit."
    )

# Databricks counts any SystemExit as a failure, even with code 0.
if __name__ == "__main__" and (code := main(["run", *sys.argv[1:]])):
    sys.exit(code)

"""spark-submit jobs/evaluate.py CONFIG [--date YYYY-MM-DD] [--set key=value]..."""

import sys

from evallib.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))

"""Query the result tables and views by name, without Spark."""

import os
import shutil
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the output.path of a run")
    parser.add_argument("query", metavar="QUERY", help="DuckDB SQL; SHOW TABLES lists the names")
    parser.add_argument("--format", choices=["table", "csv", "json"], default="table")


def run(arguments: Namespace) -> int:
    from evallib.lake import open_lake
    from evallib.sql.query import WRITERS, answer

    lake = open_lake(arguments.output)
    with tempfile.TemporaryDirectory() as scratch:
        result = answer(lake, arguments.query, WRITERS[arguments.format], Path(scratch))
        with result.open("rb") as file:
            try:
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.flush()
            except BrokenPipeError:  # as with `| head`; Python would complain again on leaving
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0

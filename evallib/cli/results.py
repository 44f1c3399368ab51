"""The commands that read an output, and need no Spark: `report`, `sql`, `views`, `dashboard`."""

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from shlex import quote

from evallib.errors import ConfigError
from evallib.lake import open_lake
from evallib.lake.dialects import DIALECTS
from evallib.lake.views import script


def report(arguments: Namespace) -> int:
    from evallib.report.publish import of_release, of_run, write_reports

    if len(owner := dict(arguments.owner)) < len(arguments.owner):
        raise ConfigError("--for: give each dimension once. For several owners, use --each.")
    lake = open_lake(arguments.output, needs_runs=arguments.internal)
    results = (of_run if arguments.internal else of_release)(lake, arguments.date)
    for path in write_reports(results, owner, arguments.each, arguments.to):
        print(path)
    return 0


def views(arguments: Namespace) -> int:
    statements = script(open_lake(arguments.output), DIALECTS[arguments.dialect])
    print("\n\n".join(f"{statement};" for statement in statements))
    return 0


def dashboard(arguments: Namespace) -> int:
    from evallib.dashboard import write_dashboard

    path = write_dashboard(
        arguments.output, arguments.to, arguments.uri, arguments.edited, arguments.classes
    )
    print(f"Import it with: superset import-dashboards --username admin --path {quote(str(path))}")
    return 0


def sql(arguments: Namespace) -> int:
    from evallib.lake.query import answer
    from evallib.lake.writers import WRITERS

    to = Path(arguments.to).expanduser() if arguments.to else None
    kind = arguments.format or (to.suffix[1:].lower() if to else "table")
    if kind not in WRITERS:
        raise ConfigError("--to: end the name in .xlsx, .csv or .json, or give --format.")
    if kind == "xlsx" and not to and sys.stdout.isatty():
        raise ConfigError("--format xlsx: say where the workbook goes, as in --to audit.xlsx.")
    lake = open_lake(arguments.output)
    with tempfile.TemporaryDirectory() as scratch:
        result = answer(lake, arguments.query, WRITERS[kind], Path(scratch))
        if to:
            try:
                shutil.copyfile(result, to)
            except OSError as error:
                raise ConfigError(f"--to: cannot write {to} ({error.strerror}).") from error
            return 0
        with result.open("rb") as file:
            try:
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.flush()
            except BrokenPipeError:  # as with `| head`; Python would complain again on leaving
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0

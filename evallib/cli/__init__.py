"""The command line: arguments in, an exit code out, and no stack trace."""

import argparse
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from importlib import import_module
from typing import Any

from evallib import __version__
from evallib.errors import EvallibError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        with _showing_progress():
            return int(getattr(import_module(arguments.module), arguments.command)(arguments))
    except KeyboardInterrupt:
        print("evallib: interrupted.", file=sys.stderr)
        return 1
    except Exception as error:
        if os.environ.get("EVALLIB_DEBUG"):
            raise
        expected = isinstance(error, EvallibError)
        print(f"evallib: {error if expected else _unexpected(error)}", file=sys.stderr)
        return error.exit_code if isinstance(error, EvallibError) else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evallib",
        description="Tells you for whom a classifier fails, and how sure you can be.",
        epilog="Exit codes: 0 done; 2 bad config or input; 3 a gate failed; 1 anything else.",
    )
    parser.add_argument("--version", action="version", version=f"evallib {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(name: str, module: str, about: str) -> Callable[..., object]:
        """Only the module of the command that is given gets imported, so each starts fast."""
        own = commands.add_parser(name, help=about, description=about)
        own.set_defaults(module=f"{__name__}.{module}")
        return own.add_argument

    several: dict[str, Any] = {"action": "append", "default": []}
    init = command("init", "drafting", "Print a starter config, drafted from an input's columns.")
    init("input", metavar="INPUT", help="a file, a folder or a glob")
    init("--table", action="store_true", help="INPUT names a table in a catalog")
    init("--set", **several, metavar="input.KEY=VALUE", help="say how to read the input")

    check = command("check", "job", "Check a config against its input, without a scan.")
    run = command("run", "job", "Evaluate, and write the tables and the reports.")
    for argument in (check, run):
        argument("config", metavar="CONFIG", help="a YAML file")
        argument("--set", **several, metavar="KEY=VALUE", help="override one setting")
    about = "a date, or a first and a last to backfill; default: today, in UTC"
    run("--date", type=_span, metavar="YYYY-MM-DD[..YYYY-MM-DD]", help=about)
    run("--every", type=_days, default=1, metavar="N", help="days between the dates of a backfill")
    about = (
        "release even if the period has been released or is provisional; this spends more epsilon"
    )
    run("--release-again", action="store_true", help=about)
    run(
        "--preview",
        action="store_true",
        help="print the summary and write the internal report, but publish nothing",
    )
    run("--to", metavar="FILE", help="for the report of --preview; default: in a temporary folder")

    report = command("report", "results", "Render a released or an internal report.")
    sql = command("sql", "results", "Query the result tables and views by name, without Spark.")
    views = command("views", "results", "Print the SQL that creates the views in DuckDB or Spark.")
    dashboard = command("dashboard", "results", "Write a Superset dashboard for an output.")
    for argument in (report, sql, views, dashboard):
        argument("output", metavar="OUTPUT", help="the output.path of a run")
    report(
        "--internal", action="store_true", help="exact figures, for those who may read the input"
    )
    report("--date", type=_day, metavar="YYYY-MM-DD", help="default: the latest")
    about = "only this owner's cohorts, beside the overall figures"
    report("--for", dest="owner", type=_cohort, **several, metavar="DIMENSION=VALUE", help=about)
    report("--each", metavar="DIMENSION", help="a report for each owner")
    report("--to", metavar="FILE", help="a folder, with --each; default: under OUTPUT")
    sql("query", metavar="QUERY", help="DuckDB SQL; SHOW TABLES lists the names")
    sql("--format", choices=["table", "csv", "json", "xlsx"], help="default: by --to, or table")
    sql("--to", metavar="FILE", help="write to a file, such as audit.xlsx")
    dashboard("--to", metavar="FOLDER", help="default: superset-<name>, in the working directory")
    dashboard("--uri", help="for a catalog's output: the SQLAlchemy URI of its database")
    dashboard("--classes", action="store_true", help="with --uri: the label has classes")
    dashboard("--from", dest="edited", metavar="ZIP", help="an edited bundle, to give it new ids")
    views("--dialect", choices=["duckdb", "spark"], default="duckdb")
    return parser


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write {text!r} as YYYY-MM-DD") from None


def _span(text: str) -> tuple[date, date]:
    start, dots, end = text.partition("..")
    first, last = _day(start), _day(end if dots else start)
    if first > last:
        raise argparse.ArgumentTypeError(f"put the earlier date first, as in {last}..{first}")
    return first, last


def _days(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"give a whole number of days, 1 or more, not {text!r}")
    return int(text)


def _cohort(text: str) -> tuple[str, str]:
    dimension, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as DIMENSION=VALUE, such as school=North")
    return dimension, value


@contextmanager
def _showing_progress() -> Iterator[None]:
    log, handler = logging.getLogger("evallib"), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def _unexpected(error: Exception) -> str:
    """Keep both ends of a long message, since Spark puts the cause last, after the frames."""
    lines = [x for x in str(error).splitlines() if x.strip() and not x.startswith("\tat ")]
    shown = "\n".join(lines if len(lines) <= 4 else [*lines[:2], *lines[-2:]])
    return f"{type(error).__name__}: {shown}\nSet EVALLIB_DEBUG=1 to see the whole trace."

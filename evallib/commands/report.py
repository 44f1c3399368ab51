"""Render the HTML report from the result tables, for everyone or for one owner."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from evallib.commands import day
from evallib.errors import ConfigError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the output.path of a run")
    parser.add_argument("--date", type=day, metavar="YYYY-MM-DD", help="default: the latest")
    parser.add_argument(
        "--for",
        dest="owner",
        type=_cohort,
        action="append",
        default=[],
        metavar="DIMENSION=VALUE",
        help="only this owner's cohorts, beside the overall figures",
    )
    parser.add_argument("--each", metavar="DIMENSION", help="a report for each owner")
    parser.add_argument(
        "--to", metavar="FILE", help="a folder, with --each; default: under OUTPUT/reports"
    )


def run(arguments: Namespace) -> int:
    from evallib.lake import open_lake
    from evallib.report.publish import write_reports

    owner = dict(arguments.owner)
    if len(owner) < len(arguments.owner):
        raise ConfigError("--for: give each dimension once. For several owners, use --each.")
    lake = open_lake(arguments.output)
    for path in write_reports(lake, arguments.date, owner, arguments.each, arguments.to):
        print(path)
    return 0


def _cohort(text: str) -> tuple[str, str]:
    dimension, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write {text!r} as DIMENSION=VALUE, such as school=North")
    return dimension, value

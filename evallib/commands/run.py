"""Evaluate, and write the tables and the report."""

import logging
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from datetime import date, timedelta
from typing import TYPE_CHECKING

from evallib.commands import add_config, day
from evallib.errors import ConfigError, InputError

if TYPE_CHECKING:
    from evallib.job import Published

GATE_FAILED = 3


def configure(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument(
        "--date",
        type=_span,
        metavar="YYYY-MM-DD[..YYYY-MM-DD]",
        help="a date, or a first and a last to backfill; default: today, in UTC",
    )
    parser.add_argument(
        "--every", type=_days, default=1, metavar="N", help="days between the dates of a backfill"
    )


def run(arguments: Namespace) -> int:
    from evallib import job
    from evallib.config.load import load_config

    config = load_config(arguments.config, arguments.set)
    first, last = arguments.date or (job.today(), job.today())
    dates = [first + timedelta(n) for n in range(0, (last - first).days + 1, arguments.every)]
    if len(dates) > 1 and not config.input.date_column:
        raise ConfigError(
            "--date: without input.date_column, every date of a backfill would evaluate the same "
            "rows. Set it, or give one date."
        )
    lake = job.open_output(config, writing=True)
    spark = job.session(config, writing=True)
    if len(dates) > 1:
        return _backfill(dates, lake.location, lambda on: job.publish(spark, config, lake, on))
    published = job.publish(spark, config, lake, first)
    print(_summary(published, lake.location))
    published.evaluation.close()
    return GATE_FAILED if _failed_gates(published) else 0


def _backfill(dates: list[date], location: str, publish: Callable[[date], "Published"]) -> int:
    """Oldest first, so that each date is compared with restated ones. No date stops another."""
    logging.getLogger("evallib").setLevel(logging.WARNING)
    refused, gated, summary, last_reason = [], [], None, None
    for as_of in dates:
        try:
            published = publish(as_of)
        except (ConfigError, InputError) as error:
            reason = "The same reason." if str(error) == last_reason else error
            print(f"{as_of}  not written. {reason}", file=sys.stderr)
            refused.append(as_of)
            last_reason = str(error)
            continue
        counted, failed = published.evaluation.counted, _failed_gates(published)
        print(
            f"{as_of}  {counted.ledger.evaluated:,} rows, {len(counted.cohorts):,} cohorts"
            + (f", {failed} of {len(published.evaluation.gates)} gates failed" if failed else ""),
            flush=True,
        )
        gated += [as_of] if failed else []
        summary, last_reason = _summary(published, location), None
        published.evaluation.close()
    if summary:
        print(f"\n{summary}", flush=True)
    if refused:
        raise InputError(f"{len(refused)} of {len(dates)} dates were not written: {_few(refused)}.")
    if gated:
        print(f"Gates failed on {len(gated)} of {len(dates)} dates: {_few(gated)}.")
    return GATE_FAILED if gated else 0


def _summary(published: "Published", location: str) -> str:
    from evallib.terminal import summary

    lines = [
        summary(published.evaluation),
        "",
        f"Tables in {location}: {', '.join(published.evaluation.table_names)}",
    ]
    return "\n".join(lines + ([f"Report: {published.report}"] if published.report else []))


def _failed_gates(published: "Published") -> int:
    return sum(gate.fails_run for gate in published.evaluation.gates)


def _few(dates: list[date]) -> str:
    return ", ".join(map(str, dates[:5])) + (", ..." if len(dates) > 5 else "")


def _span(text: str) -> tuple[date, date]:
    start, dots, end = text.partition("..")
    first, last = day(start), day(end if dots else start)
    if first > last:
        raise ArgumentTypeError(f"put the earlier date first, as in {last}..{first}")
    return first, last


def _days(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number of days, 1 or more, not {text!r}")
    return int(text)

"""The commands that take a config: `run` and `check`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

from evallib import pipeline
from evallib.cli.summary import summary
from evallib.config.window import today
from evallib.errors import ConfigError, InputError
from evallib.inputs.config_file import load_config
from evallib.lake.base import INTERNAL, RELEASED
from evallib.stats.keys import level_name
from evallib.tables.gates import check_gates

GATE_FAILED = 3


def check(arguments: Namespace) -> int:
    config = load_config(arguments.config, arguments.set)
    pipeline.check(config)
    print(f"{arguments.config} fits its input.")
    print(f"Models: {', '.join(config.models)}")
    print(f"Levels: {', '.join(map(level_name, config.levels))}")
    return 0


def run(arguments: Namespace) -> int:
    config = load_config(arguments.config, arguments.set)
    first, last = arguments.date or (today(), today())
    dates = [first + timedelta(n) for n in range(0, (last - first).days + 1, arguments.every)]
    if len(dates) > 1 and not config.input.date_column:
        raise ConfigError(
            "--date: without input.date_column, every date of a backfill would evaluate the same "
            "rows. Set it, or give one date."
        )
    if arguments.release_again and not config.privacy.release:
        raise ConfigError("--release-again: this config makes no release. Set privacy.release.")
    lake = pipeline.open_output(config, writing=True)
    run_job = partial(
        pipeline.run_job,
        pipeline.session(config, writing=True),
        config,
        lake,
        release_again=arguments.release_again,
    )
    if len(dates) > 1:
        return _backfill(dates, lake.location, run_job)
    done = run_job(first)
    print(_summary(done, lake.location))
    done.close()
    return GATE_FAILED if any(gate.fails_run for gate in check_gates(done.evidence)) else 0


def _backfill(dates: list[date], location: str, run_job: Callable[[date], pipeline.Run]) -> int:
    """Run the oldest date first, so that each is compared with restated ones."""
    logging.getLogger("evallib").setLevel(logging.WARNING)
    refused, gated, last_summary, last_reason = [], [], None, None
    for as_of in dates:
        try:
            done = run_job(as_of)
        except (ConfigError, InputError) as error:  # one date's bad input does not stop the others
            reason = "The same reason." if str(error) == last_reason else error
            print(f"{as_of}  not written. {reason}", file=sys.stderr)
            refused.append(as_of)
            last_reason = str(error)
            continue
        counted, fails = done.evidence.counted, [x.fails_run for x in check_gates(done.evidence)]
        line = f"{as_of}  {done.evidence.audit.evaluated:,} rows, {len(counted.cohorts):,} cohorts"
        line += f", {sum(fails)} of {len(fails)} gates failed" if any(fails) else ""
        print(f"{line}. {done.release}" if done.release else line, flush=True)
        gated += [as_of] if any(fails) else []
        last_summary, last_reason = _summary(done, location), None
        done.close()
    if last_summary:
        print(f"\n{last_summary}", flush=True)
    if refused:
        raise InputError(f"{len(refused)} of {len(dates)} dates were not written: {_few(refused)}.")
    if gated:
        print(f"Gates failed on {len(gated)} of {len(dates)} dates: {_few(gated)}.")
    return GATE_FAILED if gated else 0


def _summary(done: pipeline.Run, location: str) -> str:
    lines = [summary(done), "", f"Tables in {location}: {', '.join(done.evidence.tables)}"]
    titles = {
        INTERNAL: "Internal report, which is exact and confidential",
        RELEASED: "Released report",
    }
    lines += [done.release] if done.release else []
    return "\n".join(lines + [f"{titles[kind]}: {path}" for kind, path in done.reports.items()])


def _few(dates: list[date]) -> str:
    return ", ".join(map(str, dates[:5])) + (", ..." if len(dates) > 5 else "")

"""The commands that take a config: `run` and `check`."""

import logging
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from evallib import pipeline
from evallib.cli.summary import summary
from evallib.config import Config
from evallib.config.window import today
from evallib.errors import ConfigError, InputError
from evallib.inputs.config_file import load_config
from evallib.lake.base import INTERNAL, RELEASED
from evallib.notify import Notifier, notifying
from evallib.stats.keys import level_name
from evallib.tables.gates import check_gates
from evallib.tracking import require_mlflow, tracking

GATE_FAILED = 3
_REPORTS = {
    INTERNAL: "Internal report, which is exact and confidential",
    RELEASED: "Released report",
}


def check(arguments: Namespace) -> int:
    config = load_config(arguments.config, arguments.set)
    Notifier(config)  # which checks the addresses
    pipeline.check(config)
    if config.output and config.output.mlflow:
        require_mlflow()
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
    if arguments.preview or arguments.to:
        return _preview(config, dates, arguments)
    if arguments.release_again and not config.privacy.release:
        raise ConfigError("--release-again: this config makes no release. Set privacy.release.")
    with notifying(config, last) as notifier:
        engine, again = pipeline.engine_for(config, writing=True), arguments.release_again
        lake, track = pipeline.open_output(config, engine), tracking(config)

        def run_job(day: date) -> pipeline.Run:
            return track(pipeline.run_job(engine, config, lake, day, release_again=again))

        if len(dates) == 1:
            notifier.finished(done := run_job(first))
            return _finish(done, _summary(done, lake.location))
        refused, gated = _backfill(dates, lake.location, run_job, notifier)
    if refused:
        raise InputError(f"{len(refused)} of {len(dates)} dates were not written: {_few(refused)}.")
    if gated:
        print(f"Gates failed on {len(gated)} of {len(dates)} dates: {_few(gated)}.")
    return GATE_FAILED if gated else 0


def _finish(done: pipeline.Run, text: str) -> int:
    print(text)
    done.close()
    return GATE_FAILED if any(gate.fails_run for gate in check_gates(done.evidence)) else 0


def _preview(config: Config, dates: list[date], arguments: Namespace) -> int:
    from evallib.report.page import render
    from evallib.report.publish import save

    if not arguments.preview:
        raise ConfigError("--to goes with --preview. A run's reports go where `output` says.")
    if dates[1:] or arguments.release_again:
        raise ConfigError("--preview: give one date, and no --release-again. It publishes nothing.")
    engine = pipeline.engine_for(config, writing=bool(config.output))
    lake = pipeline.open_output(config, engine) if config.output else None
    done = pipeline.preview(engine, config, lake, dates[0])
    page = render(pipeline.results_of(done), {})
    path = arguments.to or Path(tempfile.mkdtemp(prefix="evallib-"), f"{dates[0]}.html")
    where = f"Nothing was published. {_REPORTS[INTERNAL]}: {save(page, Path(path))}"
    return _finish(done, f"{summary(done)}\n\n{where}")


def _backfill(
    dates: list[date], location: str, run_job: Callable[[date], pipeline.Run], notifier: Notifier
) -> tuple[list[date], list[date]]:
    """Run the oldest date first, so that each is compared with restated ones.

    Gives the dates that were refused, and those on which a gate failed.
    """
    logging.getLogger("evallib").setLevel(logging.WARNING)
    refused, gated, last_summary, last_reason = [], [], None, None
    for as_of in dates:
        try:
            done = run_job(as_of)
        except (ConfigError, InputError) as error:  # one date's bad input does not stop the others
            reason = "The same reason." if str(error) == last_reason else error
            print(f"{as_of}  not written. {reason}", file=sys.stderr)
            refused.append(as_of)
            notifier.broke(as_of, error)
            last_reason = str(error)
            continue
        notifier.finished(done)
        counted, fails = done.evidence.counted, [x.fails_run for x in check_gates(done.evidence)]
        line = f"{as_of}  {done.evidence.audit.evaluated:,} rows, {len(counted.cohorts):,} cohorts"
        line += f", {sum(fails)} of {len(fails)} gates failed" if any(fails) else ""
        print(f"{line}. {done.release}" if done.release else line, flush=True)
        gated += [as_of] if any(fails) else []
        last_summary, last_reason = _summary(done, location), None
        done.close()
    if last_summary:
        print(f"\n{last_summary}", flush=True)
    return refused, gated


def _summary(done: pipeline.Run, location: str) -> str:
    lines = [summary(done), "", f"Tables in {location}: {', '.join(done.evidence.tables)}"]
    lines += [done.release] if done.release else []
    return "\n".join(lines + [f"{_REPORTS[kind]}: {path}" for kind, path in done.reports.items()])


def _few(dates: list[date]) -> str:
    return ", ".join(map(str, dates[:5])) + (", ..." if len(dates) > 5 else "")

"""Writing reports: beside an output's tables, or to files of the user's choice."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path

from evallib.engine.progress import log
from evallib.errors import ConfigError, EvallibError
from evallib.lake.base import Lake, WritableLake
from evallib.report.page import render
from evallib.report.past import Past
from evallib.report.results import Results
from evallib.report.scope import require_dimension, values_of

_NAME_BYTES = 120


def write_run_report(lake: WritableLake, day: date) -> str | None:
    """Write the report that every run has, unless another run has since disturbed the date."""
    if not lake.takes_files:
        log.warning("No report: files cannot be put in %s. Set output.reports.", lake.location)
        return None
    if (row := lake.complete_run(day)) is None:
        return None
    page = render(Past(Results.stored(lake, row)), {})
    return lake.write_file(_path(day, {}), page.encode())


def write_reports(
    lake: Lake, day: date | None, owner: Mapping[str, str], each: str | None, to: str | None
) -> Iterator[str]:
    """One report, or one for each value of a dimension. Gives each path once it is written."""
    run = _complete_run(lake, day)
    owners = [owner]
    if each:
        require_dimension(run, "--each", each)
        run = run.cached()
        owners = [{**owner, each: value} for value in values_of(run, each, owner)]
    past = Past(run)
    for whose in owners or [owner]:  # an owner without cohorts is refused when rendered
        page = render(past, whose)
        if (lake.run(run.day) or {}).get("run_id") != run.row["run_id"]:
            raise EvallibError(f"{run.day} was run again while its report was made. Try again.")
        if to:
            yield save(page, Path(to, _file_name(whose)) if each else Path(to))
        else:
            yield lake.write_file(_path(run.day, whose), page.encode())


def save(page: str, path: Path) -> str:
    try:
        path = path.expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page.encode())
    except OSError as error:
        raise ConfigError(f"Cannot write the report to {path} ({error.strerror}).") from error
    return str(path)


def _complete_run(lake: Lake, day: date | None) -> Results:
    dates = lake.dates()
    if day and day not in dates:
        latest = ", ".join(map(str, dates[-5:]))
        raise ConfigError(f"--date: {lake.location} has no run for {day}. Its latest: {latest}.")
    day = day or dates[-1]
    row = lake.complete_run(day)
    if row is None:
        raise ConfigError(
            f"The tables of {day} in {lake.location} are from different runs: one was cut short, "
            "or is still writing. Run that date again, or choose another with --date."
        )
    return Results.stored(lake, row)


def _path(day: date, owner: Mapping[str, str]) -> str:
    return f"reports/{day}/{_file_name(owner)}" if owner else f"reports/{day}.html"


def _file_name(owner: Mapping[str, str]) -> str:
    """Only letters and digits are kept, so a hash tells `A/B` from `A B`, and `a` from `A`."""
    pairs = sorted(owner.items())
    words = re.findall(r"\w+", " ".join(word for pair in pairs for word in pair))
    readable = "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore")
    digest = hashlib.sha256(json.dumps(pairs).encode()).hexdigest()[:10]
    return f"{readable}-{digest}.html".lstrip("-")

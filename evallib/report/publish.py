"""Writing reports: beside an output's tables, or to files of the user's choice."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path

from evallib.engine.progress import log
from evallib.errors import ConfigError, EvallibError
from evallib.lake.base import INTERNAL, RELEASED, Lake, WritableLake
from evallib.report.page import render
from evallib.report.past import past_of
from evallib.report.results import ReleasedResults, Results, RunResults
from evallib.report.scope import require_dimension, values_of

_NAME_BYTES = 120


def write_run_reports(lake: WritableLake, day: date, releasing: bool) -> dict[str, str]:
    """Write a run's reports, unless another run has since disturbed its date. Gives their paths."""
    found: dict[str, Results] = {}
    if (row := lake.complete_run(day)) is not None:
        found[INTERNAL] = RunResults.stored(lake, row)
    if releasing and (rows := lake.release(day)):
        found[RELEASED] = ReleasedResults(lake, rows)
    written = {}
    for kind, results in found.items():
        if lake.takes_files(kind):
            written[kind] = lake.write_file(_path(results, {}), render(results, {}).encode())
        else:
            log.warning("No report: files cannot be put in %s. Set output.%s.", lake.location, kind)
    return written


def write_reports(
    run: Results, owner: Mapping[str, str], each: str | None, to: str | None
) -> Iterator[str]:
    """One report, or one for each value of a dimension. Gives each path once it is written."""
    lake, owners = run.lake, [owner]
    assert lake
    if each:
        require_dimension(run, "--each", each)
        run = run.cached()
        owners = [{**owner, each: value} for value in values_of(run, each, owner)]
    past = past_of(run)
    for whose in owners or [owner]:  # an owner without cohorts is refused when rendered
        page = render(run, whose, past)
        if not run.released and (lake.run(run.day) or {}).get("run_id") != run.row["run_id"]:
            raise EvallibError(f"{run.day} was run again while its report was made. Try again.")
        if to:
            yield save(page, Path(to, _file_name(whose)) if each else Path(to))
        else:
            yield lake.write_file(_path(run, whose), page.encode())


def save(page: str, path: Path) -> str:
    try:
        path = path.expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page.encode())
    except OSError as error:
        raise ConfigError(f"Cannot write the report to {path} ({error.strerror}).") from error
    return str(path)


def of_release(lake: Lake, day: date | None) -> Results:
    """A date's release, or the latest."""
    dates = lake.dates("shareable_metrics") if "shareable_metrics" in lake.tables() else []
    released = (ReleasedResults(lake, rows) for x in reversed(dates) if (rows := lake.release(x)))
    if day and (rows := lake.release(day)):
        return ReleasedResults(lake, rows)
    latest = next(released, None)
    if latest and not day:
        return latest
    which = f" for {day}. Its latest is for {latest.day}" if latest else ""
    raise ConfigError(
        f"{lake.location} has no release{which}. For an exact report, which only those who may "
        "read the input should see, add --internal. For one that anyone may see, set "
        "privacy.release to true and run the date."
    )


def of_run(lake: Lake, day: date | None) -> Results:
    """A date's run, or the latest."""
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
    return RunResults.stored(lake, row)


def _path(run: Results, owner: Mapping[str, str]) -> str:
    dated = f"{RELEASED if run.released else INTERNAL}/{run.day}"
    return f"{dated}/{_file_name(owner)}" if owner else f"{dated}.html"


def _file_name(owner: Mapping[str, str]) -> str:
    """Only letters and digits are kept, so a hash tells `A/B` from `A B`, and `a` from `A`."""
    pairs = sorted(owner.items())
    words = re.findall(r"\w+", " ".join(word for pair in pairs for word in pair))
    readable = "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore")
    digest = hashlib.sha256(json.dumps(pairs).encode()).hexdigest()[:10]
    return f"{readable}-{digest}.html".lstrip("-")

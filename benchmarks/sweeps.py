"""Looking for steps: as one school's share grows, as the cohorts multiply, and over a backfill.

python -m benchmarks.sweeps
"""

import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

import evallib
from benchmarks.measure import DATA, row, settings_for, timed
from benchmarks.workloads import LAST_DAY, WARM_UP, Workload

ROWS = 8_000_000
SHARES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.99)
SCHOOLS = (2, 20, 200, 2000, 20_000, 200_000, 1_000_000)


def seconds(work: Workload) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder, settings = work.write(Path(scratch)), settings_for(work) | {"engine": "local"}
        return timed(lambda: evallib.evaluate(folder, **settings).arrow("cohort_metrics"), 3)[0]


def backfill(days: int = 90) -> None:
    work = Workload("ninety_days", rows=days * 50_000, files=days, days=days, schools=100)
    settings = settings_for(work) | {"engine": "local", "date_column": "day", "window_days": 1}
    with tempfile.TemporaryDirectory() as output:
        run = partial(evallib.evaluate, work.write(DATA), output=output, **settings)
        dates = (LAST_DAY - timedelta(ago) for ago in reversed(range(days)))
        each = [timed(partial(run, date=day))[0] for day in dates]
    row(f"A backfill of {days} days", sum(each), "second day", each[1], "last day", each[-1])


def main() -> None:
    seconds(WARM_UP)
    row("The largest school's share", *(f"{share:.0%}" for share in SHARES))
    row("Seconds", *(seconds(Workload(rows=ROWS, largest_share=x, zipf=0)) for x in SHARES))
    row("Cohorts of one level", *(f"{count:,}" for count in SCHOOLS))
    levels = (("school",),)
    row(
        "Seconds",
        *(seconds(Workload(rows=ROWS, schools=x, zipf=0, levels=levels)) for x in SCHOOLS),
    )
    backfill()


if __name__ == "__main__":
    main()

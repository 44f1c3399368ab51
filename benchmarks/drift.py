"""A daily job on twenty schools of 30 positives a day: how soon it sees a slide, and false alarms.

python -m benchmarks.drift
"""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.whole_runs import FIRST_DAY, evaluated, kept
from evallib.tables.verdicts import FINDINGS

SCHOOLS, QUIET_DAYS = 20, 60


def _day(rng, at: int, recall: np.ndarray) -> pa.Table:
    ill, well = rng.poisson([[30], [345]], (2, SCHOOLS))
    tp, fp = rng.binomial(ill, recall), rng.binomial(well, 0.1)
    rows = {"school": np.repeat(np.arange(SCHOOLS), 4), "y": [1, 1, 0, 0] * SCHOOLS}
    rows |= {"p": [1, 0] * 2 * SCHOOLS, "w": np.column_stack([tp, ill - tp, fp, well - fp]).ravel()}
    return pa.table(rows | {"day": [FIRST_DAY + timedelta(at)] * 4 * SCHOOLS})


def daily(seed: int, recalls, window_days=1, late=False, first_tested=0) -> Iterator[list[dict]]:
    """Each day's findings of drift, given each day's recall in the first school.

    With `late`, each date is first run on half its rows, and is restated the next day.
    """
    rng, days, output = np.random.default_rng([12, seed]), [], {}
    settings = {
        "input": {"date_column": "day", "window_days": window_days},
        "models": {"m": {"prediction": "p"}},
        "weight": {"column": "w", "kind": "count"},
        "cohorts": ["school"],
    }

    def run(at: int, rows: list[pa.Table]) -> list[dict]:
        tables = ["cohort_profiles", *(["cohort_drift"] if at >= first_tested else [])]
        earlier = list(output.values()) if tables[1:] else ()
        done = evaluated(
            pa.concat_tables(rows), tables, earlier, FIRST_DAY + timedelta(at), **settings
        )
        output[at] = kept(done)
        drift = done.tables.get("cohort_drift")
        return drift.arrow().filter(pc.field("verdict").isin(FINDINGS)).to_pylist() if drift else []

    for at, recall in enumerate(recalls):
        days.append(_day(rng, at, np.append(recall, np.full(SCHOOLS - 1, 0.88))))
        window, found = days[-window_days:], []
        if late:
            found = run(at - 1, days[-window_days - 1 : -1]) if at else []
            half = rng.binomial(window[-1]["w"].to_numpy(), 0.5)
            window[-1] = window[-1].set_column(3, "w", [half])
        yield found + run(at, window)


def days_to_name_a_slide(seed: int) -> tuple[int, dict]:
    """Recall slides from 88% to 39% over 20 days. Also gives the first row that names it."""
    recalls = [0.88] * QUIET_DAYS + list(np.linspace(0.88, 0.39, 21)[1:])
    for at, found in enumerate(daily(seed, recalls, first_tested=QUIET_DAYS)):
        for row in found:
            if (row["cohort_name"], row["metric"], row["verdict"]) == (
                "school=0",
                "recall",
                "worse",
            ):
                return at + 1 - QUIET_DAYS, row
    return 99, {}


def false_alarms(seed: int, days: int, **schedule) -> int:
    """How many times a quiet stretch goes from no finding to some."""
    alarmed = [False, *map(bool, daily(seed, [0.88] * days, **schedule))]
    return int((np.diff(np.array(alarmed, dtype=int)) > 0).sum())


def main() -> None:
    days = [days_to_name_a_slide(seed)[0] for seed in range(40)]
    print(
        f"A slide is named after {np.median(days):.0f} days, and {max(days)} at worst", flush=True
    )
    for schedule, years in [({}, 10), ({"window_days": 7}, 10), ({"late": True}, 4)]:
        alarms = sum(false_alarms(seed, 365, **schedule) for seed in range(years))
        print(f"{schedule}: {alarms} false alarms in {years} years", flush=True)


if __name__ == "__main__":
    main()

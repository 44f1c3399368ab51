"""What an output's earlier runs mean for a new one."""

from collections.abc import Iterator
from datetime import date
from itertools import islice

import pyarrow as pa

from evallib.lake.base import Lake
from evallib.window import Window

RUNS_LOOKED_BACK = 7
"""How many earlier runs are searched for a cohort that the last one lacks."""


def earlier_profiles(lake: Lake, as_of: date, window: Window | None) -> Iterator[pa.Table]:
    """The profiles of earlier runs whose windows end before this one starts, newest first."""

    def candidates() -> Iterator[pa.Table]:
        for day in (day for day in reversed(lake.dates()) if day < as_of):
            run = lake.run(day)
            if run is None or (window and (run["window_end"] or day) >= window.start):
                continue
            profiles = lake.read("cohort_profiles", day)
            if profiles and profiles["run_id"][0].as_py() == run["run_id"]:
                yield profiles

    return islice(candidates(), RUNS_LOOKED_BACK)

"""Earlier runs, each seen under its own mask."""

from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.results import Results
from evallib.report.scope import Scope, column_of
from evallib.stats.arrays import Array

MOST_DATES = 12


class Past:
    def __init__(self, run: Results) -> None:
        self.run = run
        dates = run.lake.dates() if run.lake else []
        self.dates = [day for day in reversed(dates) if day < run.day]
        self._runs: dict[date, Results | None] = {run.day: run}

    def on(self, day: date) -> Results | None:
        if day not in self._runs:
            lake = self.run.lake
            row = lake.run(day) if lake else None
            self._runs[day] = Results.stored(lake, row) if lake and row else None
        return self._runs[day]

    @cached_property
    def apart(self) -> list[date]:
        """This date and earlier ones whose windows share no day.

        Two windows that overlap differ by a few people. Without a date column any two might.
        """
        dates, start = [self.run.day], self.run.row["window_start"]
        lag = timedelta(self.run.config.input.lag_days)
        for day in self.dates if start else []:
            earlier = self.on(day) if day - lag < start and len(dates) < MOST_DATES else None
            if earlier and (earlier.row["window_end"] or date.max) < start:
                dates.append(day)
                start = earlier.row["window_start"]
        return dates

    def shown_on(self, day: date, ids: pa.ChunkedArray) -> Array:
        rows = self._shown(day, ids.unique(), [])
        return pc.is_in(ids, rows["cohort_id"]).to_numpy() if rows else np.zeros(len(ids), bool)

    def trends(self, scope: Scope, followed: dict[str, list[int]]) -> dict[str, list[Any]]:
        """For each model, a line of dated rates for each cohort that it follows."""
        if not self.dates:
            return {}
        positions = sorted({at for cohorts in followed.values() for at in cohorts})
        ids = scope.roster["cohort_id"].take(pa.array(positions, pa.int64())).combine_chunks()
        position = dict(zip(ids.to_pylist(), positions, strict=True))
        columns = ["model", *(column_of(x) for model in followed for x in scope.metrics(model))]
        lines: dict[tuple[str, int], list[Any]] = {
            (model, at): [] for model, cohorts in followed.items() for at in cohorts
        }
        for day in sorted({*self.apart, *self.dates[:MOST_DATES]}):
            rows = self._shown(day, ids, columns)
            for row in rows.to_pylist() if rows else []:
                model, at = row["model"], position[row["cohort_id"]]
                if (model, at) in lines and (at == 0 or day in self.apart):
                    rates = {metric: row[column_of(metric)] for metric in scope.metrics(model)}
                    rates = {metric: rate and round(rate, 3) for metric, rate in rates.items()}
                    lines[model, at].append({"date": str(day)} | rates)
        return {
            model: [{"at": x, "points": lines[model, x]} for x in cohorts if lines[model, x][1:]]
            for model, cohorts in followed.items()
        }

    def _shown(self, day: date, ids: pa.Array, columns: list[str]) -> pa.Table | None:
        run, where = self.on(day), pc.field("cohort_id").isin(ids) & ~pc.field("hidden")
        return run.read("shareable_metrics", ["cohort_id", *columns], where) if run else None

"""The days of predictions that one run evaluates."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

from evallib.config.data import Input


@dataclass(frozen=True)
class Window:
    """Both ends are included. Days are those of `input.timezone`."""

    start: date
    end: date

    def __str__(self) -> str:
        return f"{self.start} to {self.end}"


def today() -> date:
    return datetime.now(timezone.utc).date()


def window_for(source: Input, as_of: date) -> Window | None:
    if not source.date_column:
        return None
    end = as_of - timedelta(source.lag_days)
    if source.window is None:
        return Window(end - timedelta(source.window_days - 1), end)
    if source.window == "week":
        return Window(end - timedelta(end.weekday()), end)
    months = {"month": 1, "quarter": 3, "year": 12}[source.window]
    return Window(date(end.year, end.month - (end.month - 1) % months, 1), end)

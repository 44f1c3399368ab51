"""What a cell means as a time, and whether that falls in the window."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.data import EPOCHS, Input
from evallib.config.window import Window
from evallib.errors import InputError
from evallib.inputs.cells import replaced, undictionaried
from evallib.inputs.columns import DATE, SKIP, InputColumn, date_column, folded
from evallib.inputs.values import filled, value_type

WALL_CLOCK, INSTANT = pa.timestamp("us"), pa.timestamp("us", "UTC")
ISO_DAY = r"^\d{4}-\d\d-\d\d"
DATE_LIKE = r"^(\d{4}\D\d\d?\D\d|\d\d?(\W\w+\W|[A-Z]..)\d{4}\b|[A-Za-z]{3,9}\.? \d\d?,? \d{4}\b)"
SLACK = timedelta(2)
"""How far an offset can move a time from the day that is written in it."""
_MOST_SPELLINGS = 12
_DAY_AND_MONTH = r"^\s*(?P<first>\d\d?)[-/ ](?P<second>\d\d?)[-/ ]\d{4}\b"


class OpenOrder(InputError):
    """A column holds dates in which either number could be the month."""


def orders_shown(text: pa.ChunkedArray) -> set[bool | None]:
    """How dates such as 29/03/2026 are written: True for day first, None where either could be."""
    found = pc.extract_regex(pc.unique(text), _DAY_AND_MONTH).drop_null()
    first, second = (pc.cast(found.field(at), pa.int8()).to_numpy() > 12 for at in (0, 1))
    shown = {True: first, False: second, None: ~(first | second)}
    return {order for order, dates in shown.items() if dates.any()}


@dataclass(frozen=True)
class Calendar:
    source: Input
    window: Window | None = None
    day_first: dict[str, bool] = field(default_factory=dict)
    """By folded name, the columns whose dates are known to have the day first, or the month."""

    def is_settled(self, column: InputColumn) -> bool:
        return bool(self.source.date_format) or folded(column.name) in self.day_first

    def settled(self, column: InputColumn, orders: set[bool | None]) -> "Calendar":
        """Take the order that a column's dates show, if they show just one."""
        if len(shown := orders - {None}) != 1:
            return self
        return replace(self, day_first=self.day_first | {folded(column.name): True in shown})

    def times(self, cells: pa.ChunkedArray, column: InputColumn) -> pa.ChunkedArray:
        """Instants if the cells have a zone, and otherwise times on `input.timezone`'s clocks."""
        kind, pattern = value_type(cells.type), self.source.date_format
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            aware = getattr(kind, "tz", None)
            return undictionaried(cells).cast(INSTANT if aware else WALL_CLOCK, safe=False)
        coded = pc.dictionary_encode(undictionaried(cells)).combine_chunks()
        text = coded.dictionary
        if pa.types.is_floating(kind):  # pandas stores integers as floats once one is missing
            text = pc.if_else(pc.is_finite(text), text, None).cast(pa.int64(), safe=False)
        text = filled(text)
        if pattern in EPOCHS:
            with suppress(pa.ArrowInvalid):
                ticks = text.cast(pa.int64()).cast(pa.timestamp(EPOCHS[pattern], "UTC"))
                return pa.chunked_array([ticks.cast(INSTANT).take(coded.indices)])
            pattern = None
        return pa.chunked_array([self._parse(text, pattern, column).take(coded.indices)])

    def instants(self, times: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if times.type.tz is None:
            zone = self.source.timezone.key
            times = pc.assume_timezone(times, zone, ambiguous="earliest", nonexistent="latest")
        return times.cast(INSTANT)

    def bounds(self, aware: bool) -> tuple[datetime, datetime]:
        """The window's first moment, and the first one after it."""
        assert self.window
        days = self.window.start, self.window.end + timedelta(1)
        zone = self.source.timezone if aware else None
        start, end = (datetime.combine(day, time(), zone) for day in days)
        utc = timezone.utc
        return (start.astimezone(utc), end.astimezone(utc)) if aware else (start, end)

    def select(self, table: pa.Table) -> pa.Table:
        """Drop the rows outside the window, and mark those without a date."""
        times = self.times(table[DATE], date_column(self.source))
        table = replaced(table, DATE, times)
        if times.null_count:
            reasons = pc.if_else(times.is_null(), "missing_date", pa.scalar(None, pa.string()))
            table = replaced(table, SKIP, reasons)
        kept = self.keeps(times)
        return table if pc.all(kept, min_count=0).as_py() else table.filter(kept)

    def keeps(self, times: pa.ChunkedArray) -> pa.ChunkedArray:
        if self.window is None:
            return pa.chunked_array([pa.repeat(True, len(times))])
        start, end = (pa.scalar(x, times.type) for x in self.bounds(bool(times.type.tz)))
        return pc.and_(pc.greater_equal(times, start), pc.less(times, end)).fill_null(True)

    def rules_out(self, least: Any, most: Any) -> bool:
        """Whether no value between a row group's extremes can be in the window."""
        assert self.window
        if isinstance(least, datetime):
            start, end = self.bounds(least.tzinfo is not None)
            return bool(most < start or least >= end)
        slack = SLACK if isinstance(least, str) and len(most) > 10 else timedelta()
        if not isinstance(least, date):
            if self.source.date_format:
                return False
            pattern, width = ("%Y-%m-%d", 10) if isinstance(least, str) else ("%Y%m%d", 99)
            try:
                texts = [str(x)[:width] for x in (least, most)]
                least, most = (datetime.strptime(text, pattern).date() for text in texts)
            except ValueError:
                return False
            if texts != [least.strftime(pattern), most.strftime(pattern)]:
                return False  # without their zeros, dates do not sort as text
        return bool(most + slack < self.window.start or least - slack > self.window.end)

    def _parse(self, text: pa.Array, pattern: str | None, column: InputColumn) -> pa.Array:
        """Read all that is spelled like the first unread value, until nothing is left."""
        if not pattern:
            iso = pc.replace_substring_regex(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
            iso = pc.replace_substring_regex(iso, r"(\.\d{6})\d+", r"\1")
            iso = pc.replace_substring_regex(iso, " UTC$", "Z")  # BigQuery's
            for kind in (WALL_CLOCK, INSTANT):
                with suppress(pa.ArrowInvalid):
                    return iso.cast(kind)
            text = pc.replace_substring_regex(text, r"^(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3")
            text = pc.replace_substring_regex(text, r"^(\d\d[A-Za-z]{3}\d{4}):", r"\1 ")  # SAS's
        parts, rest = [pa.nulls(len(text), WALL_CLOCK)], text
        while len(unread := rest.drop_null()):
            value = unread[0].as_py()
            day_first = self.day_first.get(folded(column.name))
            formats = _patterns(value, pattern, len(parts) == 1, day_first)
            readings = [_read(rest, format) for format in formats]
            part = pc.coalesce(*readings) if readings else parts[0]
            if len(readings) > 1 and len(doubts := rest.filter(pc.not_equal(*readings))):
                raise OpenOrder(
                    f"{column} holds {doubts[0].as_py()!r}, where the day may come before "
                    'the month or after it. Set input.date_format to "%d/%m/%Y" or "%m/%d/%Y", '
                    "followed by the time's format if there is one."
                )
            settling = pattern and len(parts) == 1
            if (part.null_count == len(part) and not settling) or len(parts) > _MOST_SPELLINGS:
                raise InputError(
                    f"{column} holds {value!r}, which cannot be read as a date. Correct it, or "
                    'give the way dates are written in input.date_format, as in "%d/%m/%y".'
                )
            parts.append(part)
            rest = pc.if_else(part.is_null(), rest, None)
        if any(part.type.tz for part in parts):
            parts = [self.instants(part) for part in parts]
        return pc.coalesce(*parts)


def _patterns(value: str, given: str | None, first: bool, day_first: bool | None) -> list[str]:
    """The formats that may fit a value. A given one is tried first, and after it only ISO's."""
    try:
        from pandas.tseries.api import guess_datetime_format
    except ImportError:  # before pandas 2.2
        from pandas._libs.tslibs.parsing import guess_datetime_format

    if given and first:
        return [given]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # pandas finds no format for a month in capitals, or for an hour after noon with PM.
        usual = re.sub(r"^\d+\W?[A-Z]{3}", lambda month: month[0].title(), value)
        guess = guess_datetime_format(re.sub(r"(?i)\d+(:[\d:]+ ?)[AP]M", r"11\1AM", usual)) or ""
    if "%Y" not in guess or "%d" not in guess or (guess.startswith("%Y") and value[0] == "0"):
        return []
    if guess.startswith("%Y") and "%m" in guess:
        return [guess] if guess.index("%m") < guess.index("%d") else []
    if given or "%m" not in guess:
        return [] if given else [guess]
    blanks = guess.replace("%d", "{}").replace("%m", "{}")
    day_first = True if "{}.{}." in blanks else day_first  # no country puts the month first so
    orders = {True: ("%d", "%m"), False: ("%m", "%d")}
    return [blanks.format(*order) for is_so, order in orders.items() if day_first in (is_so, None)]


def _read(text: pa.Array, pattern: str) -> pa.Array:
    import pandas as pd

    aware = "%z" in pattern.lower()
    if "%d" in pattern:  # pandas 1 would take a bare year or month for its first day
        text = pc.if_else(pc.match_substring_regex(text, r"^\d{4}(\W\d\d?)?$"), None, text)
    try:
        times = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce", utc=aware)
    except ValueError as error:
        raise InputError(f"input.date_format: {error}.") from None
    return pa.array(times, from_pandas=True).cast(INSTANT if aware else WALL_CLOCK, safe=False)

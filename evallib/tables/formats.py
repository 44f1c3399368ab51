"""How figures are written for people: on the terminal, in the report and in CSV files."""

import math

from evallib.stats.catalogue import CATALOGUE

NOTHING = "–"
FORMULA_START = "^([\t\r\n]|[\\s\xa0\u3000]*[-=+@＝＋－＠])"
"""Text that a spreadsheet would run. The pattern suits Python, DuckDB and JavaScript alike."""


def people(count: float | None) -> str:
    """A count, or a sum of weights."""
    if count is None:
        return NOTHING
    return f"{count:,.0f}" if abs(count) >= 100 else f"{count:.1f}".removesuffix(".0")


def rate(value: float | None, metric: str | None = None) -> str:
    """A metric's value in its own format, or a plain share as a percentage."""
    if value is None:
        return NOTHING
    return f"{value:.3f}" if _is_decimal(metric) else f"{value:.{_places(min(value, 1 - value))}%}"


def points(difference: float | None, metric: str | None = None) -> str:
    """A difference of two values; of two percentages, in points."""
    if _is_decimal(metric):
        return signed(difference, 3)
    return signed(difference and 100 * difference, _places(difference or 0))


def signed(value: float | None, digits: int) -> str:
    if value is None:
        return NOTHING
    return f"{round(value, digits) + 0.0:+.{digits}f}".replace("-", "−")


def number(value: float | None, digits: int = 4) -> str:
    return NOTHING if value is None else f"{value:.{digits}g}"


def exact(value: float | None) -> str:
    """All the digits of a threshold or a limit, since a rounded one would flag other rows."""
    return NOTHING if value is None else repr(value).removesuffix(".0")


def _places(share: float) -> int:
    """The decimals that a percentage needs, so that a rare event keeps two digits."""
    return min(max(-math.floor(math.log10(abs(share))) - 1, 1), 8) if abs(share) > 1e-12 else 1


def _is_decimal(metric: str | None) -> bool:
    return metric is not None and CATALOGUE[metric].format == "decimal"

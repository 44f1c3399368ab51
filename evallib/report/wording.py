"""The report's sentences in one language and in the user's words, and its number formats."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from evallib.config.publishing import Report

NOTHING = "–"


@cache
def _phrases(language: str) -> dict[str, str]:
    text = files(__package__).joinpath("words").joinpath(f"{language}.yaml").read_text("utf-8")
    groups = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return {f"{group}.{key}": x for group, phrases in groups.items() for key, x in phrases.items()}


class Wording:
    def __init__(self, settings: Report) -> None:
        self.phrases = _phrases(settings.language)
        self.terms = {
            term: getattr(settings, term) or self.phrases[f"terms.{term}"]
            for term in ("positive", "negative", "unit")
        }

    def __call__(self, key: str, **values: Any) -> str:
        return self.phrases[key].format(**self.terms, **values)


def spoken(dimensions: Sequence[str], between: str = " › ") -> str:
    return between.join(dimensions).replace("_", " ")


def people(count: float | None) -> str:
    """A count, or a sum of weights."""
    if count is None:
        return NOTHING
    return f"{count:,.0f}" if abs(count) >= 100 else f"{count:.1f}".removesuffix(".0")


def rate(value: float | None, metric: str = "") -> str:
    if value is None:
        return NOTHING
    return f"{value:.3f}" if metric == "auc" else f"{value:.1%}"


def points(difference: float | None, metric: str = "") -> str:
    """A difference of two rates, in percentage points."""
    return signed(difference, 3) if metric == "auc" else signed(difference and 100 * difference, 1)


def signed(value: float | None, digits: int) -> str:
    if value is None:
        return NOTHING
    return f"{round(value, digits) + 0.0:+.{digits}f}".replace("-", "−")


def number(value: float | None, digits: int = 4) -> str:
    return NOTHING if value is None else f"{value:.{digits}g}"

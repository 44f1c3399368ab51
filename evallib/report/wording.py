"""The report's sentences in one language and in the user's words."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from evallib.config.publishing import Report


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

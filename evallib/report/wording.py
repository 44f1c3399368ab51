"""The report's sentences in one language and in the user's words."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import yaml

from evallib.config import Config
from evallib.config.models import ThresholdRule
from evallib.stats.keys import MISSING


@cache
def _phrases(language: str) -> dict[str, str]:
    text = files(__package__).joinpath("words").joinpath(f"{language}.yaml").read_text("utf-8")
    groups = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return {f"{group}.{key}": x for group, phrases in groups.items() for key, x in phrases.items()}


class Wording:
    def __init__(self, config: Config, label_class: str | None = None) -> None:
        settings, self.label_class = config.report, label_class
        self.phrases = _phrases(settings.language)
        self.terms = {
            term: getattr(settings, term) or self.phrases[f"terms.{term}"]
            for term in ("positive", "negative", "unit")
        }
        if label_class:
            others = self.phrases["terms.not"].format(name=label_class)
            self.terms |= {"positive": label_class, "negative": others}
        self._values: dict[tuple[str, str], str] = {}
        for name, source in ((name, x) for name, x in config.dimensions.items() if x.bins):
            edges = [f"{edge:.15g}" for edge in source.bins]
            between = (self("value.between", low=low, high=high) for low, high in pairwise(edges))
            said = [self("value.under", high=edges[0]), *between, self("value.over", low=edges[-1])]
            self._values |= {(name, x): y for x, y in zip(source.band_names, said, strict=True)}

    def __call__(self, key: str, **values: Any) -> str:
        return self.phrases[key].format(**self.terms, **values)

    def metric(self, name: str) -> str:
        """A metric's name, with the class that it is of."""
        said = self(f"metric.{name}")
        return self("classes.of", what=said, name=self.label_class) if self.label_class else said

    def value(self, dimension: str, text: str) -> str:
        """A cohort's value: the user's own text, unless it is one that evallib made up."""
        return (
            self("value.missing") if text == MISSING else self._values.get((dimension, text), text)
        )

    def cohort(self, values: Mapping[str, str]) -> str:
        return " › ".join(self.value(*pair) for pair in values.items()) or self("page.overall")

    def slice(self, description: str) -> str:
        """A weak spot's description. An `and` within a value has no condition after it."""
        parts = re.split(r" and (?=(?:(?! and ).)+ (?:[<>]=? |= |has |is missing))", description)
        missing = self("value.is_missing")
        return self("value.and").join(re.sub(" is missing$", lambda _: missing, x) for x in parts)

    def rule(self, rule: ThresholdRule) -> str:
        if rule.cost:
            return self("rule.cost")
        kind, target = next((key, value) for key, value in rule if value is not None)
        return self(f"rule.{target}") if rule.maximize else self(f"rule.{kind}", target=target)


def spoken(dimensions: Sequence[str], between: str = " › ") -> str:
    return between.join(dimensions).replace("_", " ")

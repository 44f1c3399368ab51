"""Decoded rows, as counting takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evallib.config import Classifier
from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical
from evallib.stats.counts import UNKNOWN
from evallib.stats.keys import Keys
from evallib.stats.slices import Numbers

MOST_WEIGHT = 1e15
"""The most for a row, and for all count weights together. Doubles count exactly up to there."""


@dataclass(frozen=True)
class Rows:
    keys: Keys
    label: Array
    """A position among the classes, of which two are NO and YES. The next stands for unknown."""
    scores: dict[str, Array]
    """By model, with a first axis for the classes if there are any. NaN where a row is unscored."""
    decisions: dict[str, Array]
    """By model that makes them, in the form of `label`. A row has both these or neither."""
    weight: Array | None
    numbers: Numbers
    dropped: Array
    """Marks the rows that are left out for every model, such as repeats."""
    owner: Categorical | None
    """With `input.model_column`, each row's model. What others say of it is only for pairing."""

    def __len__(self) -> int:
        return len(self.label)

    def of(self, model: str) -> "Rows":
        """The rows that a model is evaluated on."""
        if self.owner is not None and model not in self._by_model:
            self._by_model[model] = self._take(np.flatnonzero(self.owner.equals(model)))
        return self._by_model.get(model, self)

    @cached_property
    def _by_model(self) -> dict[str, "Rows"]:
        return {}

    def _take(self, at: Array) -> "Rows":
        return Rows(
            self.keys.take(at),
            self.label[at],
            {name: scores[..., at] for name, scores in self.scores.items()},
            {name: decisions[at] for name, decisions in self.decisions.items()},
            None if self.weight is None else self.weight[at],
            self.numbers.take(at),
            self.dropped[at],
            None,
        )

    def score(self, classifier: Classifier) -> Array:
        scores = self.scores[classifier.model]
        return scores[classifier.position] if classifier.label_class else scores

    def flags(self, classifier: Classifier, threshold: float | None) -> Array:
        """NO, YES, or UNKNOWN for an unscored row. Without a threshold, no row is flagged."""
        if classifier.decides:
            return classifier.answers(self.decisions[classifier.model])
        score = self.score(classifier)
        flagged = score >= (np.nan if threshold is None else threshold)
        return np.isnan(score) * np.uint8(UNKNOWN) + flagged

    def calls(self, classifier: Classifier, threshold: float | None) -> Array:
        """The class that its model gives each row, in the form of `label`."""
        model = classifier.model
        calls = self.decisions[model] if classifier.decides else self.flags(classifier, threshold)
        if self.owner is None:
            return calls
        return np.where(self.owner.equals(model), calls, np.uint8(classifier.classes))

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        weights = [part.weight for part in parts if part.weight is not None]
        owners = [part.owner for part in parts if part.owner is not None]
        return cls(
            Keys.concat([part.keys for part in parts]),
            np.concatenate([part.label for part in parts]),
            {name: np.hstack([x.scores[name] for x in parts]) for name in parts[0].scores},
            {name: np.hstack([x.decisions[name] for x in parts]) for name in parts[0].decisions},
            np.concatenate(weights) if weights else None,
            Numbers.concat([part.numbers for part in parts]),
            np.concatenate([part.dropped for part in parts]),
            Categorical.concat(owners) if owners else None,
        )

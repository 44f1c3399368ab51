"""The part of the main pass that counts decisions: predictions, and the highest of some scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evallib.config import Config
from evallib.counting.binning import one_per_value
from evallib.counting.passes import Aggregation, deal
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array
from evallib.stats.calibration import surprise_at
from evallib.stats.counted import Confusion, DecidedCounts
from evallib.stats.decisions import Decided, Decisions
from evallib.stats.keys import Level
from evallib.stats.rates import Tally


@dataclass(frozen=True)
class DecisionAggregation(Aggregation):
    """One model's confusion matrices at one level. They are mostly few enough to merge at once."""

    config: Config
    model: str
    level: Level
    details: bool

    def buckets(self, most: int) -> int:
        """Decisions are far lighter than scores, and many tiny blocks are slow."""
        return -(-most // 8)

    def buckets_of(self, records: Decisions, buckets: int) -> Array:
        return deal(records.keys, buckets)

    @property
    def classes(self) -> int:
        return len(self.config.classes) or 2

    def map(self, rows: Rows) -> list[Decisions]:
        if not len(rows := rows.of(self.model)):
            return []
        ones = np.ones(len(rows), dtype=bool)
        weight = ones if rows.weight is None else np.nan_to_num(rows.weight, nan=1)
        tally = Tally(weight, weight**2, ones) if self.config.sampling else Tally(weight)
        sums = Decided(tally, ones, self._surprise(rows, weight))
        keys, decision = rows.keys.only(self.level), rows.decisions[self.model]
        found = Decisions(keys, rows.label, decision + rows.dropped, sums)
        return [one_per_value(found.merged(if_lighter=True), self.config.list_in(self.level))]

    def _surprise(self, rows: Rows, weight: Array) -> Array | None:
        if not (self.config.classes and self.config.models[self.model].probability):
            return None
        of_label = rows.label.clip(max=self.classes - 1), np.arange(len(rows))
        return weight * np.nan_to_num(surprise_at(rows.scores[self.model][of_label]))

    def combine(self, parts: Sequence[Decisions]) -> list[Decisions]:
        return [Decisions.concat(parts).merged()]

    def reduce(self, parts: Sequence[Decisions]) -> Iterator[Output]:
        [found], config, level = self.combine(parts), self.config, self.level
        names = {config.classifiers[x].position: x for x in config.classifiers_of(self.model)}
        keys, cohort = found.keys.distinct()
        for position, counts in enumerate(found.by_class(cohort, self.classes)):
            if position in names:
                yield Output(names[position], level, DecidedCounts(keys, counts))
        if self.details and config.classes and level in config.levels:
            own = found.take(np.maximum(found.label, found.decision) < self.classes)
            yield Output(
                self.model, level, Confusion(own.keys, own.label, own.decision, own.sums.tally)
            )

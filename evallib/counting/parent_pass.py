"""A further pass that ranks each cohort's rows within its parent, for the AUC of the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from evallib.config import Config
from evallib.counting.binning import Binning, Parts, ScoredRows, one_per_value
from evallib.counting.count import MainOutputs
from evallib.counting.passes import Aggregation, ById, Pass, summed_by_cohort
from evallib.counting.placing import place, sum_placements
from evallib.counting.range_pass import RANGE, RangeIndex, range_positions, with_range
from evallib.counting.scanner import Scanner
from evallib.counting.summaries import ScoreRanges
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.cohorts import Cohorts
from evallib.stats.counts import UNKNOWN, Placed
from evallib.stats.keys import Keys, Level
from evallib.stats.lists import exploded
from evallib.stats.ranking import Totals


def place_in_parents(
    scanner: Scanner, cohorts: Cohorts, exact: MainOutputs, levels: Sequence[Level]
) -> dict[str, Placed]:
    """For each model that has scores, the placements of each cohort within its parent.

    `exact` is from an exact count, whose score ranges let a large parent be ranked in parts.
    """
    config, ranges = scanner.config, list(exact.stream(ScoreRanges))
    binning = Binning(config.sampling)
    models, aggregations = [name for name, model in config.classifiers.items() if model.score], []
    for model, parent in product(models, dict.fromkeys(level[:-1] for level in levels)):
        children = [level for level in levels if level[:-1] == parent]
        finest = _finest([x.data for x in ranges if (x.model, x.level) == (model, parent)])
        aggregations.append(_ParentAggregation(config, model, parent, children, finest, binning))
    outputs = scanner.run(Pass("Ranking cohorts within their parents", aggregations))
    placed = summed_by_cohort(cohorts, outputs.stream(ById))
    outputs.release()
    return {model: placed.get(model, Placed.zeros(len(cohorts))) for model in models}


def _finest(rounds: list[ScoreRanges]) -> ScoreRanges | None:
    """Of ranges that start at the same score, keep the one from the latest pass."""
    if not rounds:
        return None
    ranges = ScoreRanges.concat(rounds[::-1])
    return ranges.take(np.unique(np.rec.fromarrays([ranges.id, ranges.low]), return_index=True)[1])


@dataclass(frozen=True)
class _ParentAggregation(Aggregation):
    config: Config
    model: str
    parent: Level
    children: list[Level]
    ranges: ScoreRanges | None
    """Those of the parents that are too large to be ranked whole."""
    binning: Binning

    @property
    def key(self) -> Level:
        return (*self.parent, RANGE)

    def map(self, rows: Rows) -> Parts:
        scored = ScoredRows.of(rows, self.config.classifiers[self.model])
        keys = scored.keys.only([*self.parent, *(level[-1] for level in self.children)])
        scored = one_per_value(replace(scored, keys=keys), self.config.list_in(self.parent))
        scored = scored.take(scored.outcome < UNKNOWN)
        count = 0 if self.ranges is None else len(self.ranges)
        position = np.full(len(scored), count)  # one past the last range stands for a whole parent
        if self.ranges is not None and len(scored):
            index = RangeIndex(self.ranges.id, self.ranges.low)
            parents = index.cohort_of(scored.keys.only(self.parent))
            position[parents >= 0] = index.locate(parents[parents >= 0], scored.score[parents >= 0])
        return [replace(scored, keys=with_range(scored.keys, position, count + 1))]

    def combine(self, parts: Parts) -> Parts:
        """Merge tied scores, which are all that can make a range too large for one task."""
        return [self.binning.coarsen(parts)]

    def reduce(self, parts: Parts) -> Iterator[Output]:
        ranked = self.binning.rank(parts)
        placed = place(ranked, self.key, self._totals_of_ranges)
        for level in self.children:
            keys, source = exploded(ranked.keys.only(level), self.config.list_in(level[-1:]))
            cohorts, cohort = keys.distinct()
            sums = sum_placements(ranked.sums.take(source), [x[source] for x in placed], cohort)
            yield Output(self.model, level, ById(cohorts.ids(), sums))

    def _totals_of_ranges(self, whole: Totals, keys: Keys) -> Totals:
        if self.ranges is None:
            return whole
        position, count = range_positions(keys), len(self.ranges)
        return self.ranges.totals.take(position.clip(max=count - 1)).where(position < count, whole)

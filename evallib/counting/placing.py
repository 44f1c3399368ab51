"""Each row's DeLong placement in a cohort: by a sort, or in the largest cohorts by `RocSteps`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evallib.counting.range_index import RangeIndex
from evallib.counting.summaries import RocSteps
from evallib.engine.shuffle import Output
from evallib.stats import ranking
from evallib.stats.arrays import Array, changes, frequencies, order_by_code, sums_by
from evallib.stats.categorical import code_type
from evallib.stats.counts import NO, UNKNOWN, YES, Placed, Placements, Sums
from evallib.stats.histograms import Histograms
from evallib.stats.rates import Tally
from evallib.stats.records import Records

LABELS = UNKNOWN + 1


@dataclass(frozen=True)
class Labels(Records):
    """What each row's label says, and its weight."""

    label: Array
    weight: Array | None

    def in_groups(self, group: Array, groups: int) -> Array:
        """A number for each row's group and label."""
        kind = code_type(groups * LABELS + 1)
        return group.astype(kind) * kind.type(LABELS) + self.label

    def sum_by_label(self, group: Array, groups: int) -> Sums:
        """The weight of the positives and of the negatives in each group."""
        sums = sums_by(self.in_groups(group, groups), self.weight, groups * LABELS)
        return Sums(Tally(sums[YES::LABELS]), Tally(sums[NO::LABELS]))

    def sum_placements(self, placed: Array, cohort: Array, cohorts: int, sampling: bool) -> Placed:
        group, groups = self.in_groups(cohort, cohorts), cohorts * LABELS
        won = placed if self.weight is None else self.weight * placed
        weighted = won * self.weight if sampling else won
        first, squared = (sums_by(group, x, groups) for x in (won, weighted * placed))
        sums = Placements(first, sums_by(group, weighted, groups) if sampling else first, squared)
        return Placed(*(sums.take(slice(label, None, LABELS)) for label in (YES, NO)))


def place(labels: Labels, scores: Array, by_score: Array, cohort: Array) -> Array:
    """Each row's placement in its cohort, given the order that puts the highest score first."""
    order = by_score.take(order_by_code(cohort.take(by_score)))
    sizes = frequencies(cohort, int(cohort.max()) + 1)
    labels, low = labels.take(order), scores.take(order)
    members = [labels.label == label for label in (YES, NO)]
    weights = members if labels.weight is None else [x * labels.weight for x in members]
    starts = (np.cumsum(sizes) - sizes)[sizes > 0]
    rows = Histograms(starts, low, None, None, Sums(Tally(weights[0]), Tally(weights[1])))
    runs = ranking.in_runs(rows.merge(changes(low)))
    entries = np.repeat(np.arange(0, LABELS * len(runs), LABELS), runs.rows) + labels.label
    placed = np.empty(len(order))
    placed[order] = ranking.whole_placements(runs).take(entries)
    return placed


@dataclass(frozen=True)
class Stairs:
    """One classifier's `RocSteps`, cohort by cohort, from the highest score down."""

    steps: RocSteps

    @classmethod
    def of(cls, outputs: Iterable[Output], model: str, ids: Array) -> "Stairs":
        """Those of the cohorts with these ids."""
        nothing = np.empty(0)
        none = RocSteps(ids[:0], nothing, nothing, Sums(Tally(nothing), Tally(nothing)))
        parts = (x.data.take(np.isin(x.data.id, ids)) for x in outputs if x.model == model)
        steps = RocSteps.concat([none, *parts])
        return cls(steps.take(np.lexsort((-steps.low, steps.id))))

    def __len__(self) -> int:
        return len(self.steps)

    def holding(self, sums: Sums) -> "Stairs":
        """The same steps with other rows on them."""
        return Stairs(replace(self.steps, sums=sums))

    @cached_property
    def index(self) -> RangeIndex:
        return RangeIndex(self.steps.id, self.steps.low)

    @cached_property
    def histograms(self) -> Histograms:
        """In the order of the index's `ids`."""
        steps = self.steps
        return Histograms(self.index.firsts, steps.low, steps.high, None, steps.sums)

    @property
    def pairs_in_doubt(self) -> Array:
        """For each cohort, half the pairs of a positive and a negative that share a step."""
        bins, sums = self.histograms, self.steps.sums
        shared = (bins.low < bins.highest) * sums.positives.weight * sums.negatives.weight
        return bins.total(shared / 2)

    @cached_property
    def _placements(self) -> Array:
        return ranking.whole_placements(self.histograms)

    def place(self, labels: Labels, step: Array) -> Array:
        return self._placements.take(labels.in_groups(step, len(self)))

    def __getstate__(self) -> dict[str, RocSteps]:
        return {"steps": self.steps}  # a task works out the rest sooner than it could receive it

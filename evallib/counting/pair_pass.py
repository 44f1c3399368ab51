"""A further pass for the paired tests, in the cohorts whose rows the main pass did not pair.

Rows go to a reduce task, which places them exactly. Those of the largest cohorts are placed by the
map tasks instead, on the steps of each model's ROC curve.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evallib.counting.binning import one_per_value
from evallib.counting.count import MainOutputs
from evallib.counting.level_groups import GroupAggregation, LevelGroup, group_levels
from evallib.counting.pairing import Pair, PairedRows, Pairing, PairSums
from evallib.counting.passes import ById, Pass, Summing, summed_by_id
from evallib.counting.placing import Stairs
from evallib.counting.range_index import among, not_among
from evallib.counting.scanner import Scanner
from evallib.counting.summaries import RocSteps
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, marked
from evallib.stats.cohorts import Cohorts
from evallib.stats.counted import Counted
from evallib.stats.counts import Paired
from evallib.stats.keys import Level


def count_pairs(scanner: Scanner, counted: Counted, main: MainOutputs) -> dict[Pair, Paired]:
    """Count each pair under `compare`, on the rows that both have scored."""
    config, cohorts, steps = scanner.config, counted.cohorts, list(main.stream(RocSteps))
    pairings = [Pairing(config, pair, counted.thresholds) for pair in config.pairs]
    found, done = list(main.stream(PairSums)), {}
    on_steps, shuffled, recounted = [], [], []
    for pairing in pairings:
        pair, counts = pairing.pair, [counted.counts[name] for name in pairing.pair]
        done[pair] = np.concatenate(
            [cohorts.ids[:0], *(x.data.id for x in found if x.model == pair)]
        )
        left = ~np.isin(cohorts.ids, done[pair])
        large = left & config.tuning.is_large(np.minimum(*(x.rows for x in counts)))
        ids = np.sort(cohorts.ids[large])
        shuffled += [_BySort(pairing, x, ids) for x in _groups_of(scanner, cohorts, left & ~large)]
        if levels := _levels_of(cohorts, large):
            stairs = [Stairs.of(steps, name, ids) for name in pair if pairing.ranks]
            on_steps.append(_OnSteps(pair, pairing, levels, ids, stairs))
            differ = config.input.model_column or any(x.unscored[large].any() for x in counts)
            recounted += [on_steps[-1]] if stairs and differ else []
    if recounted:
        on_steps = _with_common_rows(scanner, on_steps, recounted)
    outputs = scanner.run(Pass("Pairing the models", [*on_steps, *shuffled]))
    for (pair, level), sums in outputs.gather(PairSums).items():
        found.append(Output(pair, level, sums.take(marked(~np.isin(sums.id, done[pair])))))
    outputs.release()
    paired = summed_by_id(cohorts.ids, found)
    return {x.pair: paired.get(x.pair) or x.of_nobody(len(cohorts)) for x in pairings}


def _levels_of(cohorts: Cohorts, chosen: Array) -> list[Level]:
    return [level for level, own in cohorts.positions.items() if chosen[own].any()]


def _groups_of(scanner: Scanner, cohorts: Cohorts, chosen: Array) -> Iterator[LevelGroup]:
    """The groups that hold any of the chosen cohorts."""
    for group in group_levels(scanner, _levels_of(cohorts, chosen)):
        held = (
            chosen[cohorts.positions[x]][group.share.among(cohorts.levels[x])] for x in group.levels
        )
        if any(map(np.any, held)):
            yield group


@dataclass(frozen=True)
class _BySort(GroupAggregation):
    """The cohorts of a group of levels, all but the large ones."""

    pairing: Pairing
    group: LevelGroup
    large: Array
    """The ids of the cohorts whose rows are too many to shuffle."""

    def map(self, rows: Rows) -> list[PairedRows]:
        paired = self.pairing.rows(rows)
        paired = self.group.share.of(replace(paired, keys=paired.keys.only(self.group.dimensions)))
        if not len(paired) or len(self.group.levels) > 1:
            return [paired]
        return [paired.take(not_among(self.large, paired.keys))]

    def reduce(self, parts: Sequence[PairedRows]) -> Iterator[Output]:
        rows, levels = PairedRows.concat(parts), self.group.levels
        return self.pairing.by_sort(rows, levels, lambda ids, _: ~np.isin(ids, self.large))


@dataclass(frozen=True)
class _OnSteps(Summing):
    """The large cohorts of some levels."""

    model: Pair
    pairing: Pairing
    levels: list[Level]
    large: Array
    stairs: list[Stairs]
    """Each model's, if both give scores."""

    def map(self, rows: Rows) -> Iterator[PairSums]:
        for own, cohort, steps in self.located(rows):
            placed = [x.place(own.labels, y) for x, y in zip(self.stairs, steps, strict=True)]
            yield PairSums(self.large, self.pairing.sums(own, cohort, len(self.large), placed))

    def located(self, rows: Rows) -> Iterator[tuple[PairedRows, Array, list[Array]]]:
        """For each level: the rows of its large cohorts, their cohorts, and their steps."""
        paired = self.pairing.rows(rows)
        for level in self.levels if len(paired) else ():
            at_level = replace(paired, keys=paired.keys.only(level))
            own = one_per_value(at_level, self.pairing.config.list_in(level))
            members, cohort = among(self.large, own.keys)
            own = replace(own, keys=own.keys.only(())).take(members)
            both = zip(self.stairs, own.scores, strict=True)
            yield own, cohort, [x.index.locate(cohort, scores) for x, scores in both]


@dataclass(frozen=True)
class _CommonRows(Summing):
    """How the rows that both models scored lie on the steps of one, and then of the other."""

    model: Pair
    on_steps: _OnSteps

    def map(self, rows: Rows) -> Iterator[ById]:
        old, new = map(len, self.on_steps.stairs)
        for own, _, steps in self.on_steps.located(rows):
            yield ById(np.arange(old), own.labels.sum_by_label(steps[0], old))
            yield ById(old + np.arange(new), own.labels.sum_by_label(steps[1], new))


def _with_common_rows(
    scanner: Scanner, on_steps: list[_OnSteps], recounted: list[_OnSteps]
) -> list[_OnSteps]:
    """The main pass put all of a model's rows on its steps. A pair has only the common ones."""
    plan = Pass("Finding the rows that both scored", [_CommonRows(x.model, x) for x in recounted])
    outputs, changed = scanner.run(plan), {}
    found = list(outputs.stream(ById))
    outputs.release()
    for each in recounted:
        old, new = each.stairs
        own = (output for output in found if output.model == each.model)
        if sums := summed_by_id(np.arange(len(old) + len(new)), own).get(each.model):
            parts = sums.take(slice(len(old))), sums.take(slice(len(old), None))
            changed[each.model] = replace(
                each, stairs=[old.holding(parts[0]), new.holding(parts[1])]
            )
    return [changed.get(each.model, each) for each in on_steps]

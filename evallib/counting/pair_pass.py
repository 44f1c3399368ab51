"""A further pass that keeps two models' scores side by side, for the paired tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evallib.config import Classifier
from evallib.counting.binning import Binning, Bins, ScoredRows, one_per_value
from evallib.counting.cohort_pass import LevelGroup, group_levels
from evallib.counting.count import MainOutputs
from evallib.counting.passes import Aggregation, ById, Pass, summed_by_cohort
from evallib.counting.placing import place, sum_placements
from evallib.counting.range_pass import RangeIndex
from evallib.counting.scanner import Scanner
from evallib.counting.summaries import RocSteps
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, order_by_score
from evallib.stats.categorical import Categorical, combinations
from evallib.stats.counted import Counted
from evallib.stats.counts import UNKNOWN, Cells, Paired, Placed, Sums
from evallib.stats.keys import Keys, Level
from evallib.stats.rates import Tally
from evallib.stats.records import Records


@dataclass(frozen=True)
class PairedScores(Records):
    """Rows, or sums of rows that agree in their cohort, their flags and both scores."""

    keys: Keys
    flags: Array
    """2 if the baseline flags them, plus 1 if the candidate does."""
    baseline: Array | None
    candidate: Array | None
    """The scores, if both models give them."""
    sums: Sums

    @property
    def scores(self) -> list[Array]:
        return [x for x in (self.baseline, self.candidate) if x is not None]


def count_pairs(
    scanner: Scanner, counted: Counted, main: MainOutputs
) -> dict[tuple[str, str], Paired]:
    """Count each pair under `compare`, on the rows that both have scored."""
    config, cohorts, binning = scanner.config, counted.cohorts, Binning(scanner.config.sampling)

    def grid(model: str, ids: Array) -> RangeIndex:
        """Steps along each large cohort's ROC curve."""
        threshold = counted.thresholds[model]
        parts = [output.data for output in main.stream(RocSteps) if output.model == model]
        ends = [-np.inf] if threshold is None else [-np.inf, threshold]
        steps = RocSteps.concat(parts + [RocSteps(ids, np.full(len(ids), end)) for end in ends])
        steps = steps.take(np.isin(steps.id, ids))
        return RangeIndex(steps.id, steps.low)

    aggregations = []
    for pair in config.pairs:
        both = [(config.classifiers[x], counted.thresholds[x]) for x in pair]
        ranks = all(classifier.score for classifier, _ in both)
        large = np.minimum(*(counted.counts[x].rows for x in pair)) > config.tuning.range_rows
        crowded = [x for x, members in cohorts.positions.items() if ranks and large[members].any()]
        groups = [LevelGroup(level, (level,), config.list_in(level)) for level in crowded]
        groups += group_levels(scanner, [level for level in config.levels if level not in crowded])
        for group in groups:
            grids = [grid(x, cohorts.ids[large]) for x in pair if group.levels[0] in crowded]
            aggregations.append(_PairAggregation(pair, both, group, binning, ranks, grids))
    outputs = scanner.run(Pass("Pairing the models", aggregations))
    paired = summed_by_cohort(cohorts, outputs.stream(ById))
    outputs.release()
    no_rows = Tally(np.zeros(4 * len(cohorts)))
    nothing_in_common = _cells(Sums(no_rows, no_rows))
    return {pair: paired.get(pair, nothing_in_common) for pair in config.pairs}


@dataclass(frozen=True)
class _PairAggregation(Aggregation):
    pair: tuple[str, str]
    both: list[tuple[Classifier, float | None]]
    """The baseline and the candidate, each with its threshold."""
    group: LevelGroup
    binning: Binning
    ranks: bool
    """Whether both give scores, so that their AUCs can be compared."""
    grids: list[RangeIndex]
    """For each, the steps that the scores of a large cohort are rounded down to."""

    @property
    def key(self) -> Level:
        return self.group.key

    def map(self, rows: Rows) -> Iterator[PairedScores]:
        (baseline, _), (candidate, _) = self.both
        rows = rows.of(candidate.model)
        before, after = (rows.flags(*one) for one in self.both)
        keys, label = rows.keys.only(self.group.dimensions), candidate.answers(rows.label)
        sums = self.binning.measure(ScoredRows(keys, np.empty(0), label, rows.weight))
        scores = [rows.score(x) if self.ranks else None for x in (baseline, candidate)]
        pairs = PairedScores(keys, 2 * before + after, scores[0], scores[1], sums)
        if (lacking := np.maximum(before, after) == UNKNOWN).any():
            pairs = pairs.take(~lacking)
        if not len(pairs := one_per_value(pairs, self.group.listed)):
            return
        if not self.grids:
            yield from self.combine([pairs])
            return
        cohorts = self.grids[0].cohort_of(pairs.keys)
        if not (large := cohorts >= 0).all():
            yield pairs.take(~large)
            pairs, cohorts = pairs.take(large), cohorts[large]
        if len(pairs):
            low = [x.floor(cohorts, y) for x, y in zip(self.grids, pairs.scores, strict=True)]
            yield from self.combine([replace(pairs, baseline=low[0], candidate=low[1])])

    def combine(self, parts: Sequence[PairedScores]) -> list[PairedScores]:
        pairs = PairedScores.concat(parts)
        if self.ranks and not self.grids:
            return [pairs]
        values = [Categorical.of(pa.array(x)) for x in (pairs.flags, *pairs.scores)]
        examples, alike = combinations([*pairs.keys.dimensions.values(), *values], len(pairs))
        return [replace(pairs.take(examples), sums=pairs.sums.sum_by(alike))]

    def reduce(self, parts: Sequence[PairedScores]) -> Iterator[Output]:
        pairs = PairedScores.concat(parts)
        ranked = [_ranked(pairs, own) for own in pairs.scores]
        for level in self.group.levels:
            cohorts, cohort = pairs.keys.only(level).distinct()
            flags = cohort.astype(np.int64) * 4 + pairs.flags
            paired = _cells(pairs.sums.sum_by(flags, 4 * len(cohorts)))
            if self.ranks:
                old, new = ([x.take(back) for x in place(bins, level)] for bins, back in ranked)
                change = sum_placements(pairs.sums, [new[0] - old[0], new[1] - old[1]], cohort)
                won = np.bincount(cohort, pairs.sums.positives.weight * old[0])
                paired = replace(paired, baseline_won=won, change=change)
            yield Output(self.pair, level, ById(cohorts.ids(), paired))


def _ranked(pairs: PairedScores, scores: Array) -> tuple[Bins, Array]:
    """The records from one model's highest score down, and the order that puts them back."""
    order, low = order_by_score(scores)
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    sums = Sums(pairs.sums.positives, pairs.sums.negatives).take(order)
    return Bins(pairs.keys.take(order), low, None, None, sums), back


def _cells(by_flags: Sums) -> Paired:
    """From four sums per cohort: rows flagged by neither, the candidate, the baseline, and both."""
    neither, candidate, baseline, both = (by_flags.take(slice(at, None, 4)) for at in range(4))
    return Paired(
        baseline=Cells.of(baseline.map(np.add, both), neither.map(np.add, candidate)),
        candidate=Cells.of(candidate.map(np.add, both), neither.map(np.add, baseline)),
        moved=Cells.of(candidate, baseline),
        baseline_won=np.zeros(len(both)),
        change=Placed.zeros(len(both)),
    )

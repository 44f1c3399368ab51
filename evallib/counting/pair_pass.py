"""A further pass that keeps two models' scores side by side, for the paired tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pyarrow as pa

from evallib.counting.binning import Binning, Bins, ScoredRows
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
from evallib.stats.counts import Cells, Paired, Placed, Sums
from evallib.stats.keys import Keys, Level
from evallib.stats.rates import Tally
from evallib.stats.records import Records


@dataclass(frozen=True)
class PairedScores(Records):
    """Rows, or sums of rows that agree in their cohort and in both scores."""

    keys: Keys
    baseline: Array
    candidate: Array
    sums: Sums


def count_pairs(
    scanner: Scanner, counted: Counted, main: MainOutputs
) -> dict[tuple[str, str], Paired]:
    """Count each pair of models under `compare`, on the rows that both have scored."""
    config, cohorts, binning = scanner.config, counted.cohorts, Binning(scanner.config.sampling)
    large = next(iter(counted.counts.values())).rows > config.tuning.range_rows
    crowded = [level for level, members in cohorts.positions.items() if large[members].any()]
    groups = [LevelGroup(level, (level,)) for level in crowded]
    groups += group_levels(scanner, [level for level in config.levels if level not in crowded])

    def grid(model: str) -> RangeIndex:
        """Steps along each large cohort's ROC curve. The threshold is one, so flags stay exact."""
        ids, threshold = cohorts.ids[large], counted.thresholds[model]
        parts = [output.data for output in main.stream(RocSteps) if output.model == model]
        ends = [-np.inf] if threshold is None else [-np.inf, threshold]
        parts += [RocSteps(ids, np.full(len(ids), end)) for end in ends]
        steps = RocSteps.concat(parts)
        return RangeIndex(steps.id, steps.low)

    aggregations = []
    for pair, group in product(dict.fromkeys(config.compare), groups):
        thresholds = [counted.thresholds[model] for model in pair]
        ranks = all(config.models[model].score for model in pair)
        grids = [grid(model) for model in pair if group.levels[0] in crowded]
        aggregations.append(_PairAggregation(pair, group, binning, thresholds, ranks, grids))
    outputs = scanner.run(Pass("Pairing the models", aggregations))
    paired = summed_by_cohort(cohorts, outputs.stream(ById))
    outputs.release()
    no_rows = Tally(np.zeros(4 * len(cohorts)))
    nothing_in_common = _cells(Sums(no_rows, no_rows))
    return {pair: paired.get(pair, nothing_in_common) for pair in config.compare}


@dataclass(frozen=True)
class _PairAggregation(Aggregation):
    pair: tuple[str, str]
    group: LevelGroup
    binning: Binning
    thresholds: list[float | None]
    ranks: bool
    """Whether both models give scores, so that their AUCs can be compared."""
    grids: list[RangeIndex]
    """For each model, the steps that the scores of a large cohort are rounded down to."""

    @property
    def key(self) -> Level:
        return self.group.key

    def map(self, rows: Rows) -> Iterator[PairedScores]:
        keys, scores = rows.keys.only(self.group.dimensions), [rows.scores[x] for x in self.pair]
        sums = self.binning.measure(ScoredRows(keys, scores[0], rows.label, rows.weight))
        pairs = PairedScores(keys, scores[0], scores[1], sums)
        if (lacking := np.isnan(pairs.baseline) | np.isnan(pairs.candidate)).any():
            pairs = pairs.take(~lacking)
        if not self.grids or not len(pairs):
            yield pairs
            return
        cohorts = self.grids[0].cohort_of(pairs.keys)
        if not (large := cohorts >= 0).all():
            yield pairs.take(~large)
            pairs, cohorts = pairs.take(large), cohorts[large]
        if len(pairs):
            baseline = self.grids[0].floor(cohorts, pairs.baseline)
            candidate = self.grids[1].floor(cohorts, pairs.candidate)
            yield from self.combine([replace(pairs, baseline=baseline, candidate=candidate)])

    def combine(self, parts: Sequence[PairedScores]) -> list[PairedScores]:
        pairs = PairedScores.concat(parts)
        if not self.grids:
            return [pairs]
        scores = [Categorical.of(pa.array(x)) for x in (pairs.baseline, pairs.candidate)]
        examples, alike = combinations([*pairs.keys.dimensions.values(), *scores], len(pairs))
        return [replace(pairs.take(examples), sums=pairs.sums.sum_by(alike))]

    def reduce(self, parts: Sequence[PairedScores]) -> Iterator[Output]:
        pairs = PairedScores.concat(parts)
        scores = pairs.baseline, pairs.candidate
        before, after = (
            np.zeros(len(pairs), dtype=bool) if threshold is None else own >= threshold
            for own, threshold in zip(scores, self.thresholds, strict=True)
        )
        ranked = [_ranked(pairs, own) for own in scores if self.ranks]
        for level in self.group.levels:
            cohorts, cohort = pairs.keys.only(level).distinct()
            flags = cohort.astype(np.int64) * 4 + before * 2 + after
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

"""Two models' answers for the same rows, and the sums that the paired tests take from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from evallib.config import Config
from evallib.counting.binning import by_outcome
from evallib.counting.passes import ById
from evallib.counting.placing import LABELS, Labels
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, marked, order_by_score, sums_by
from evallib.stats.categorical import code_type
from evallib.stats.counted import Thresholds
from evallib.stats.counts import UNKNOWN, YES, Cells, Paired, Placed
from evallib.stats.keys import Keys, Level
from evallib.stats.rates import Tally
from evallib.stats.records import Records

Pair = tuple[str, str]
_UNPAIRED = _FLAGS = 4


@dataclass(frozen=True)
class PairedRows(Records):
    keys: Keys
    flags: Array
    """2 if the baseline flags it, plus 1 if the candidate does. 4 unless both answer."""
    baseline: Array | None
    candidate: Array | None
    """The scores, if both models give them."""
    labels: Labels

    @property
    def scores(self) -> list[Array]:
        return [x for x in (self.baseline, self.candidate) if x is not None]

    @property
    def common(self) -> Array | slice:
        """An index of the rows that both have answered."""
        return marked(self.flags < _UNPAIRED)


@dataclass(frozen=True)
class PairSums(ById):
    """`Paired` sums. The main pass has others by id, from which these must be told apart."""


@dataclass(frozen=True)
class Pairing:
    """One pair under `compare`."""

    config: Config
    pair: Pair
    thresholds: Thresholds

    @property
    def ranks(self) -> bool:
        return all(self.config.classifiers[name].score for name in self.pair)

    def flags(self, rows: Rows) -> Array:
        before, after = (
            rows.flags(self.config.classifiers[name], self.thresholds[name]) for name in self.pair
        )
        flags = 2 * before + after
        flags[np.maximum(before, after) == UNKNOWN] = _UNPAIRED
        return flags

    def rows(self, rows: Rows) -> PairedRows:
        """Those that both have answered."""
        both = [self.config.classifiers[name] for name in self.pair]
        rows = rows.of(both[1].model)
        old, new = (rows.score(x) if self.ranks else None for x in both)
        labels = Labels(both[1].answers(rows.label), rows.weight)
        paired = PairedRows(rows.keys, self.flags(rows), old, new, labels)
        return paired.take(paired.common)

    def by_sort(
        self, rows: PairedRows, levels: Sequence[Level], wanted: Callable[[Array, Array], Array]
    ) -> Iterator[Output]:
        """Exact sums for whole cohorts. `wanted` marks them, given their ids and each row's."""
        own = rows.take(common := rows.common)
        ranked = cache(lambda: [order_by_score(scores)[::-1] for scores in own.scores])
        for level in levels:
            cohorts, cohort = rows.keys.only(level).distinct()
            if (chosen := wanted(ids := cohorts.ids(), cohort)).any():
                cohort = cohort[common]
                placed = [own.labels.place(*each, cohort, len(cohorts)) for each in ranked()]
                sums = PairSums(ids, self.sums(own, cohort, len(cohorts), placed))
                yield Output(self.pair, level, sums.take(marked(chosen)))

    def sums(self, rows: PairedRows, cohort: Array, cohorts: int, placed: list[Array]) -> Paired:
        """`placed` has the rows' placements by each model, if both give scores."""
        labels, sampling = rows.labels, self.config.sampling
        kind = code_type(cohorts * _FLAGS + 1)
        group = labels.in_groups(cohort.astype(kind) * _FLAGS + rows.flags, cohorts * _FLAGS)
        weight = labels.weight
        summed = Tally.summands(weight, sampling)
        tally = Tally(*(sums_by(group, x, cohorts * _FLAGS * LABELS) for x in summed))
        sums = by_outcome(lambda label: tally.take(slice(label, None, LABELS)), UNKNOWN)
        neither, candidate, baseline, both = (
            sums.take(slice(at, None, _FLAGS)) for at in range(_FLAGS)
        )
        won, change = np.zeros(cohorts), Placed.zeros(cohorts)
        if placed:
            positives = np.flatnonzero(labels.label == YES)
            weights = 1 if weight is None else weight.take(positives)
            won = sums_by(cohort.take(positives), weights * placed[0].take(positives), cohorts)
            change = labels.sum_placements(placed[1] - placed[0], cohort, cohorts, sampling)
        return Paired(
            baseline=Cells.of(baseline.map(np.add, both), neither.map(np.add, candidate)),
            candidate=Cells.of(candidate.map(np.add, both), neither.map(np.add, baseline)),
            moved=Cells.of(candidate, baseline),
            baseline_won=won,
            change=change,
        )

    def of_nobody(self, cohorts: int) -> Paired:
        """The sums where no row has an answer from both."""
        none = np.empty(0, dtype=np.uint8)
        no_rows = PairedRows(Keys({}, 0), none, None, None, Labels(none, None))
        return self.sums(no_rows, none, cohorts, [])

"""Rows summed by their true and their predicted class, and each class's cells from those."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evallib.stats.arrays import Array, sums_by
from evallib.stats.counts import Cells, Counts
from evallib.stats.keys import Keys
from evallib.stats.rates import Tally
from evallib.stats.records import Records

_GAIN = 2


@dataclass(frozen=True)
class Decided(Records):
    """What some rows add up to."""

    tally: Tally
    rows: Array
    """Input rows, whatever their weight."""
    surprise: Array | None
    """The log loss, for a model that gives each class a probability."""


@dataclass(frozen=True)
class Decisions(Records):
    """`label` and `decision` are positions among the classes.

    The position after the last stands for none. A decision one further is of an excluded row.
    """

    keys: Keys
    label: Array
    decision: Array
    sums: Decided

    def merged(self, if_lighter: bool = False) -> "Decisions":
        """One record for each cohort, label and decision. Each is far larger than a row."""
        answered = self.keys.carrying(label=self.label, decision=self.decision)
        if if_lighter and _GAIN * answered.combinations >= len(self):
            return self
        codes, count = answered.codes()
        sums = self.sums.map(lambda values: sums_by(codes, values, count))
        found = answered.with_codes(used := np.flatnonzero(sums.rows), codes)
        answers = found.carried("label"), found.carried("decision")
        return Decisions(found.only(self.keys.level), *answers, sums.take(used))

    def by_class(self, cohort: Array, classes: int) -> Iterator[Counts]:
        """Each class against the rest, given the position of each merged record's cohort."""
        label, decision, cohorts = self.label, self.decision, int(cohort.max()) + 1
        tally, cohort = self.sums.tally, cohort.astype(np.int64)
        decided, known = decision < classes, label < classes
        wrong = decided & known & (label != decision)

        def matrix(sums: Tally, where: Array, by: Array) -> Tally:
            flat = sums.take(where).sum_by((cohort * classes + by)[where], cohorts * classes)
            return flat.map(lambda x: x.reshape(cohorts, classes))

        tp, fn = matrix(tally, decided & (label == decision), label), matrix(tally, wrong, label)
        fp, waiting = matrix(tally, wrong, decision), matrix(tally, decided & ~known, decision)
        tn = tp.map(_of_the_others) + (fn.map(_of_the_others) - fp)
        cells = Cells(tp, fp, fn, tn, waiting, waiting.map(_of_the_others))

        confused_with = np.full((cohorts, classes), np.nan)
        at = np.flatnonzero(wrong)
        at = at[tally.weight[at] > fn.weight[cohort[at], label[at]] * (0.5 + 1e-9)]
        confused_with[cohort[at], label[at]] = decision[at]

        sizes = self.sums.rows, tally.rows * ~decided, tally.rows * (decision == classes)
        rows, excluded, unscored = (np.bincount(cohort, x, cohorts) for x in sizes)
        loss = self.sums.surprise
        loss = None if loss is None else matrix(Tally(loss), decided & known, label).weight
        for position in range(classes):
            counts = Counts(cells.column(position), rows.astype(np.int64), excluded, unscored)
            surprise = None if loss is None else loss[:, position].copy()
            yield replace(
                counts, confused_with=confused_with[:, position].copy(), surprise=surprise
            )


def _of_the_others(matrix: Array) -> Array:
    """Each row's sum without each column. Subtraction would lose a light cell to a heavy one."""
    others = np.zeros_like(matrix)
    others[:, 1:] = np.cumsum(matrix[:, :-1], axis=1)
    others[:, :-1] += np.cumsum(matrix[:, :0:-1], axis=1)[:, ::-1]
    return others

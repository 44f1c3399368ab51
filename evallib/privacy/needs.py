"""What a group of people must hold before its figures can be known."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evallib.config.publishing import Privacy
from evallib.stats.arrays import Array
from evallib.stats.counts import CONFUSION, UNLABELLED, Cells


@dataclass(frozen=True)
class Need:
    """At least `least` rows of some kind. Both arrays have a value per cohort, and both add."""

    rows: Array
    least: int
    among: Array
    """The rows that could be of the kind. A cohort without any has nothing to give away."""
    may_be_zero: bool = False
    """True of a confusion cell: an empty one is no secret, but is no cover for another either."""

    @property
    def unmet(self) -> Array:
        exposed = self.rows if self.may_be_zero else self.among
        return (exposed > 0) & (self.rows < self.least)

    def take(self, index: Array) -> "Need":
        return Need(self.rows[index], self.least, self.among[index], self.may_be_zero)

    def pooled(self, pool: Array) -> "Need":
        """The need of each pool, given the pool of each cohort."""
        rows, among = np.bincount(pool, self.rows), np.bincount(pool, self.among)
        return Need(rows, self.least, among, self.may_be_zero)


def needs_of(privacy: Privacy, models: Iterable[Cells]) -> list[Need]:
    """Models share their labels, so one model's needs bind them all."""
    needs: list[Need] = []
    for c in models:
        scored, cells = c.n_scored, CONFUSION if c.n.any() else UNLABELLED
        in_cells = c.total(*cells).rows
        for need in [
            Need(c.n, privacy.min_cohort, c.n),
            Need(scored, privacy.min_cohort, scored),
            Need(c.negatives.rows, 1, c.n),
            *(Need(c.total(x).rows, privacy.min_cell or 1, in_cells, True) for x in cells),
        ]:
            if not any(_alike(need, other) for other in needs):
                needs.append(need)
    return needs


def any_unmet(needs: Iterable[Need]) -> Array:
    return np.logical_or.reduce([need.unmet for need in needs])


def _alike(a: Need, b: Need) -> bool:
    return (
        (a.least, a.may_be_zero) == (b.least, b.may_be_zero)
        and np.array_equal(a.rows, b.rows)
        and np.array_equal(a.among, b.among)
    )

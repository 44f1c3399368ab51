"""The one rule that turns evidence into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.gaps import Gap

VERDICTS = ("worse", "better", "differs", "ok", "inconclusive", "undefined")
WORSE, BETTER, DIFFERS, OK, INCONCLUSIVE, UNDEFINED = range(len(VERDICTS))
WIDEST_MARGIN = 0.05


@dataclass(frozen=True)
class Judgement:
    verdict: Array
    """Positions in VERDICTS."""
    watch: Array
    """Marks gaps that would be findings if their family were all that the run tested."""
    p_value: Array
    q_value: Array
    margin: Array
    excess: Array

    @property
    def real(self) -> Array:
        """Marks the gaps that are more than chance and large enough to matter."""
        return self.verdict < OK


@dataclass(frozen=True)
class VerdictRule:
    """The settings of the same names under `fairness`."""

    alpha: float = 0.05
    margin: float | None = None
    flag_is: str | None = None

    def better_side(self, metric: str) -> int:
        return CATALOGUE[metric].better or {"benefit": 1, "burden": -1, None: 0}[self.flag_is]

    def margins(self, metric: str, reference: Array) -> Array:
        """A quarter of the reference's error rate at most, so 1% against 0.2% is no small gap."""
        if self.margin is not None:
            return np.where(np.isnan(reference), np.nan, self.margin)
        errors = {1: 1 - reference, -1: reference, 0: np.minimum(reference, 1 - reference)}
        return np.minimum(WIDEST_MARGIN, errors[CATALOGUE[metric].better] / 4)

    def judge(
        self, metric: str, gap: Gap, families: Sequence[Array], withheld: Array, share: float
    ) -> Judgement:
        """Each of `families` holds the positions of tests that are corrected together.

        The families divide `share` of alpha equally. A gap that `withheld` marks is not tested.
        """
        difference, low, high = gap.difference
        defined = ~np.isnan(difference)
        tested = defined & ~np.isnan(gap.p_value) & ~withheld
        if gap.paired or not CATALOGUE[metric].better:
            p_value = np.minimum(2 * gap.p_value, 1)
            in_family = _corrected(p_value, families, tested)
        else:
            # Being higher and being lower are two claims, and each is corrected on its own.
            p_value, higher = gap.p_value, difference > 0
            sides = (np.where(x, p_value, 1 - p_value) for x in (higher, ~higher))
            in_family = np.where(higher, *(_corrected(x, families, tested) for x in sides))
        q_value = np.minimum(in_family * len(families) / share, 1)

        side, margin = self.better_side(metric), self.margins(metric, gap.reference)
        matters = np.abs(difference) > margin * (1 + 1e-12)
        real, adverse = matters & (q_value < self.alpha), side * difference <= 0
        not_lower, not_higher = low >= -margin, high <= margin
        harmless = {1: not_lower, -1: not_higher, 0: not_lower & not_higher}[side]
        verdict = np.select(
            [~defined, real & (side == 0), real & adverse, real, tested & harmless],
            [UNDEFINED, DIFFERS, WORSE, BETTER, OK],
            INCONCLUSIVE,
        )
        watch = (verdict == INCONCLUSIVE) & matters & adverse & (in_family < self.alpha)
        excess = (-side or 1) * difference * gap.denominator + 0.0
        return Judgement(verdict.astype(np.int8), watch, p_value, q_value, margin, excess)


def _corrected(p_values: Array, families: Sequence[Array], tested: Array) -> Array:
    q_values = np.full(len(p_values), np.nan)
    for members in (family[tested[family]] for family in families):
        q_values[members] = benjamini_hochberg(p_values[members])
    return q_values


def benjamini_hochberg(p_values: Array) -> Array:
    # scipy.stats has this too, but importing it takes longer than a small run's arithmetic.
    order = np.argsort(p_values)[::-1]
    q_values = np.empty_like(p_values)
    ranks = np.arange(len(order), 0, -1)
    q_values[order] = np.minimum.accumulate(p_values[order] * len(order) / ranks)
    return q_values

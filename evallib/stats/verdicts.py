"""The one rule that turns evidence into a verdict."""

from collections.abc import Iterable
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
    q_value: Array
    margin: Array
    excess: Array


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

    def judge(self, metric: str, gap: Gap, families: Iterable[Array], withheld: Array) -> Judgement:
        """Each of `families` holds the positions of tests that are corrected together.

        A gap that `withheld` marks is not tested.
        """
        difference, low, high = gap.difference
        defined = ~np.isnan(difference)
        tested = defined & ~np.isnan(gap.p_value) & ~withheld
        q_value = np.full(len(difference), np.nan)
        for family in families:
            members = family[tested[family]]
            q_value[members] = benjamini_hochberg(gap.p_value[members])

        side, margin = self.better_side(metric), self.margins(metric, gap.reference)
        real = (q_value < self.alpha) & (np.abs(difference) > margin * (1 + 1e-12))
        not_lower, not_higher = low >= -margin, high <= margin
        harmless = {1: not_lower, -1: not_higher, 0: not_lower & not_higher}[side]
        verdict = np.select(
            [~defined, real & (side == 0), real & (side * difference < 0), real, tested & harmless],
            [UNDEFINED, DIFFERS, WORSE, BETTER, OK],
            INCONCLUSIVE,
        )
        excess = (-side or 1) * difference * gap.denominator + 0.0
        return Judgement(verdict.astype(np.int8), q_value, margin, excess)


def benjamini_hochberg(p_values: Array) -> Array:
    # scipy.stats has this too, but importing it takes longer than a small run's arithmetic.
    order = np.argsort(p_values)[::-1]
    q_values = np.empty_like(p_values)
    ranks = np.arange(len(order), 0, -1)
    q_values[order] = np.minimum.accumulate(p_values[order] * len(order) / ranks)
    return q_values

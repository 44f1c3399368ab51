"""Which cuts through the scores can be shown together. The people between two are a group too."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

from evallib.config.publishing import Privacy


class Cut(NamedTuple):
    """The positives and negatives whose score is `score` or more."""

    score: float
    positives: float
    negatives: float


class Cuts:
    def __init__(
        self, privacy: Privacy, everyone: Cut, fixed: Iterable[Cut], ruler: Sequence[Cut] | None
    ) -> None:
        """`fixed` cuts are shown in any case.

        With sampling weights, cuts do not tell how many rows lie between them. The curve's points
        are known to be far enough apart, so they serve as a `ruler`.
        """
        ends = [everyone, Cut(inf, 0, 0)]
        self.privacy = privacy
        self.kept = sorted([*ends, *fixed], key=_rank)
        self.ruler = None if ruler is None else sorted([*ends, *ruler], key=_rank)

    def admit(self, cut: Cut) -> bool:
        """Keep a cut if it leaves a safe group, or no one, on each side."""
        at = min(max(bisect(self.kept, _rank(cut), key=_rank), 1), len(self.kept) - 1)
        safe = self._apart(self.kept[at - 1], cut) and self._apart(cut, self.kept[at])
        if safe:
            self.kept.insert(at, cut)
        return safe

    def _apart(self, lower: Cut, upper: Cut) -> bool:
        if self.ruler is not None:
            marks = [x for x in self.ruler if lower.score <= x.score <= upper.score]
            roomy = len(marks) > 1 and marks[0].negatives > marks[-1].negatives
            return lower.score == upper.score or (roomy and not self.privacy.min_cell)
        cells = lower.positives - upper.positives, lower.negatives - upper.negatives
        if any(0 < cell < (self.privacy.min_cell or 1) for cell in cells):
            return False
        return not any(cells) or (sum(cells) >= self.privacy.min_cohort and cells[1] > 0)


def _rank(cut: Cut) -> tuple[float, float]:
    return cut.score, -cut.positives - cut.negatives

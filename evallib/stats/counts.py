"""All that is known of each cohort once its rows are counted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evallib.stats.arrays import Array, ratio
from evallib.stats.rates import Rate

# Each cell's outcome, and whether its rows were flagged.
CELLS = {
    "tp": ("positives", True),
    "fp": ("negatives", True),
    "fn": ("positives", False),
    "tn": ("negatives", False),
    "flagged_unlabelled": ("unlabelled", True),
    "unflagged_unlabelled": ("unlabelled", False),
}
_ACROSS = {
    "tp": ("fp", "fn", "tn"),
    "fp": ("tp", "tn", "fn"),
    "fn": ("tn", "tp", "fp"),
    "tn": ("fn", "fp", "tp"),
}
CLASSES = {"positives": ("tp", "fn"), "negatives": ("fp", "tn")}


@dataclass(frozen=True)
class Counts:
    """Named sums, each with a value per cohort.

    With sampling weights, a cell also has `<cell>_squared` (its sum of squared weights) and
    `<cell>_rows`. Otherwise both equal the cell. A sum that was not gathered is zero.
    """

    sums: dict[str, Array]

    def __len__(self) -> int:
        return len(next(iter(self.sums.values())))

    def __getitem__(self, name: str) -> Array:
        return self.sums[name] if name in self.sums else np.zeros(len(self))

    def total(self, cells: Sequence[str], kind: str = "") -> Array:
        """Add cells' weights, or with `kind` their "_squared" or "_rows"."""
        return sum((self.sums.get(cell + kind, self[cell]) for cell in cells), np.zeros(len(self)))

    @property
    def positives(self) -> Array:
        return self.total(CLASSES["positives"])

    @property
    def negatives(self) -> Array:
        return self.total(CLASSES["negatives"])

    @property
    def n(self) -> Array:
        return self.total(["tp", "fp", "fn", "tn"], "_rows")

    def size(self, cells: Sequence[str]) -> Array:
        """Kish's effective number of rows in some cells."""
        return np.nan_to_num(ratio(self.total(cells) ** 2, self.total(cells, "_squared")))

    def rate(self, hits: Sequence[str], misses: Sequence[str]) -> Rate:
        squared = self.total(hits, "_squared"), self.total(misses, "_squared")
        weights = self.total(hits), self.total(misses)
        unseen = np.zeros(len(self))
        if "tp_rows" in self.sums:
            sides = (
                [self._typical_weight(c) for c in side if c in _ACROSS] for side in (hits, misses)
            )
            unseen = np.where(weights[0] == 0, *(np.max([unseen, *side], axis=0) for side in sides))
        return Rate(*weights, *squared, self.total([*hits, *misses], "_rows"), unseen)

    def _typical_weight(self, cell: str) -> Array:
        """From the other cells, as if rows were sampled by their flag and by their label."""
        same_flag, same_label, opposite = (
            ratio(self[f"{c}_squared"], self[c]) for c in _ACROSS[cell]
        )
        guess = same_flag * same_label / opposite
        return np.nan_to_num(np.where(np.isnan(guess), np.fmax(same_flag, same_label), guess))

    def take(self, index: Array) -> "Counts":
        """Pick cohorts by position. Position -1 is a cohort without rows."""
        return Counts({name: np.append(values, 0.0)[index] for name, values in self.sums.items()})

    def without(self, part: "Counts") -> "Counts":
        """The cells of the rows that are left when `part` is taken out."""
        left = {}
        for name in self.sums:
            cell = name.removesuffix("_squared").removesuffix("_rows")
            if cell in CELLS:
                # Row counts are exact, so they say when what is left of a weight is only rounding.
                any_left = self.total([cell], "_rows") > part.total([cell], "_rows")
                left[name] = np.maximum(self[name] - part[name], 0) * any_left
        return Counts(left)

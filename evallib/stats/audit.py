"""What became of every row that was read."""

from collections import Counter
from dataclasses import dataclass, field, replace

REASONS = ("missing_date", "repeat", "missing_weight", "missing_label", "missing_score")
"""Why a row is excluded. A row counts under the first reason that holds."""


@dataclass
class RowAudit:
    """Each task keeps one, and they are added up. Two passes over the same rows give equal ones."""

    read: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    """The rows that no model was evaluated on, by reason."""
    scored: Counter[str] = field(default_factory=Counter)
    """The rows that each model has a score for."""
    positives: int = 0
    unscored: int = 0
    """The rows that no model has a score for, with a label or without."""
    negative_spellings: dict[str, set[str]] = field(default_factory=dict)
    """For the label and each hard prediction, the values that were taken to mean no."""
    flagging: set[str] = field(default_factory=set)
    """The hard predictions that have said yes at least once."""
    longest: Counter[str] = field(default_factory=Counter)
    """For each dimension that is a list, the most values that a row has."""
    errors: set[str] = field(default_factory=set)
    """Messages about bad input, which tasks hand to the driver to raise."""

    def __len__(self) -> int:
        return 1  # it travels through the shuffle as a single record

    @property
    def evaluated(self) -> int:
        return self.read - self.excluded.total()

    def of_selection(self) -> "RowAudit":
        """The same for a selection audit, in which a row needs no label to be evaluated."""
        lacking = {"missing_label": 0, "missing_score": self.unscored}
        return replace(self, excluded=Counter({**self.excluded, **lacking}))

    def add(self, other: "RowAudit") -> None:
        self.read += other.read
        self.excluded += other.excluded
        self.scored += other.scored
        self.positives += other.positives
        self.unscored += other.unscored
        self.flagging |= other.flagging
        self.longest |= other.longest
        self.errors |= other.errors
        for alias, spellings in other.negative_spellings.items():
            self.negative_spellings.setdefault(alias, set()).update(spellings)

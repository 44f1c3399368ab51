"""What became of every row that was read."""

from collections import Counter
from dataclasses import dataclass, field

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
    negative_spellings: dict[str, set[str]] = field(default_factory=dict)
    """For the label and each hard prediction, the values that were taken to mean no."""
    flagging: set[str] = field(default_factory=set)
    """The hard predictions that have said yes at least once."""
    errors: set[str] = field(default_factory=set)
    """Messages about bad input, which tasks hand to the driver to raise."""

    def __len__(self) -> int:
        return 1  # it travels through the shuffle as a single record

    @property
    def evaluated(self) -> int:
        return self.read - self.excluded.total()

    def add(self, other: "RowAudit") -> None:
        self.read += other.read
        self.excluded += other.excluded
        self.scored += other.scored
        self.positives += other.positives
        self.flagging |= other.flagging
        self.errors |= other.errors
        for alias, spellings in other.negative_spellings.items():
            self.negative_spellings.setdefault(alias, set()).update(spellings)

"""The account of every row read. Ledgers of different partitions add."""

from collections import Counter
from dataclasses import dataclass, field

REASONS = ("missing_date", "repeat", "missing_weight", "missing_label", "missing_score")
"""Why a row is excluded. A row counts under the first reason that holds."""


@dataclass
class Ledger:
    read: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    """Rows that no model was evaluated on, by reason."""
    scored: Counter[str] = field(default_factory=Counter)
    """Rows that each model has a score for."""
    positives: int = 0
    noes: dict[str, set[str]] = field(default_factory=dict)
    """The spellings taken for no in each column of answers."""
    yeses: set[str] = field(default_factory=set)
    """The predictions that have said yes."""
    problems: set[str] = field(default_factory=set)

    @property
    def evaluated(self) -> int:
        return self.read - self.excluded.total()

    def add(self, other: "Ledger") -> None:
        self.read += other.read
        self.excluded += other.excluded
        self.scored += other.scored
        self.positives += other.positives
        self.yeses |= other.yeses
        self.problems |= other.problems
        for alias, spellings in other.noes.items():
            self.noes.setdefault(alias, set()).update(spellings)

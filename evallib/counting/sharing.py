"""The main pass for a group of several levels, whose rows are shuffled once for several models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evallib.counting.binning import Bins, Parts, ScoredRows
from evallib.counting.cohort_pass import CohortAggregation
from evallib.counting.level_groups import GroupAggregation, LevelGroup
from evallib.counting.pairing import PairedRows, Pairing
from evallib.counting.placing import Labels
from evallib.engine.shuffle import Output
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, frequencies
from evallib.stats.keys import Keys
from evallib.stats.records import Records
from evallib.stats.slices import Numbers

_MOST_SHARING = 4
"""More scores in a row would save little, and a task holds them all."""


@dataclass(frozen=True)
class _SharedRows(Records):
    """Each classifier's outcome and each pair's flags are among the keys, so they are packed."""

    keys: Keys
    scores: Numbers
    weight: Array | None


@dataclass(frozen=True)
class _Own:
    """What is left of shared rows for one classifier, once they were too many and were combined."""

    model: str
    records: ScoredRows | Bins

    def __len__(self) -> int:
        return len(self.records)


@dataclass(frozen=True)
class SharedAggregation(GroupAggregation):
    """Some classifiers' histograms, and the paired sums of their cohorts that are not large."""

    group: LevelGroup
    members: dict[str, CohortAggregation]
    pairings: Sequence[Pairing]

    def map(self, rows: Rows) -> list[_SharedRows]:
        scored = {n: ScoredRows.of(rows, x.summariser.classifier) for n, x in self.members.items()}
        first = next(iter(scored.values()))
        coded = {repr(name): x.outcome for name, x in scored.items()}
        coded |= {repr(x.pair): x.flags(rows) for x in self.pairings}
        keys = first.keys.only(self.group.dimensions).carrying(**coded)
        scores = Numbers({name: x.score for name, x in scored.items()})
        return [self.group.share.of(_SharedRows(keys, scores, first.weight))]

    def combine(self, parts: Sequence[_SharedRows | _Own]) -> list[_Own]:
        each = self.members.items()
        return [_Own(name, y) for name, x in each for y in x.combine(self._parts_of(name, parts))]

    def reduce(self, parts: Sequence[_SharedRows | _Own]) -> Iterator[Output]:
        if shared := [x for x in parts if isinstance(x, _SharedRows)]:
            parts = [_SharedRows.concat(shared), *(x for x in parts if isinstance(x, _Own))]
        for name, member in self.members.items():
            yield from member.reduce(self._parts_of(name, parts))
        if len(parts) == 1 and isinstance(parts[0], _SharedRows):  # or a later pass pairs them
            for pairing in self.pairings:
                yield from self._paired(pairing, parts[0])

    def _parts_of(self, model: str, parts: Sequence[_SharedRows | _Own]) -> Parts:
        rows = (self._scored(model, x) for x in parts if isinstance(x, _SharedRows))
        return [*rows, *(x.records for x in parts if isinstance(x, _Own) and x.model == model)]

    def _scored(self, model: str, rows: _SharedRows) -> ScoredRows:
        keys, outcome = rows.keys.only(self.group.dimensions), rows.keys.carried(repr(model))
        return ScoredRows(keys, rows.scores[model], outcome, rows.weight)

    def _paired(self, pairing: Pairing, rows: _SharedRows) -> Iterator[Output]:
        config, flags = pairing.config, rows.keys.carried(repr(pairing.pair))
        old, new = (self._scored(model, rows) for model in pairing.pair)
        return pairing.by_sort(
            PairedRows(new.keys, flags, old.score, new.score, Labels(new.outcome, new.weight)),
            [level for level in self.group.levels if level in config.levels],
            lambda ids, cohort: ~config.tuning.is_large(frequencies(cohort, len(ids))),
        )


def shared(
    group: LevelGroup, members: Sequence[CohortAggregation], pairings: Sequence[Pairing]
) -> Iterator[SharedAggregation]:
    """Put a group's classifiers together, pairs first. A row per model has nothing to share."""
    by_name = {x.summariser.model: x for x in members}
    paired = [name for x in pairings if x.ranks for name in x.pair]
    names = list(dict.fromkeys([*paired, *by_name]))
    most = 1 if any(x.summariser.config.input.model_column for x in members) else _MOST_SHARING
    for start in range(0, len(names), most):
        own = {name: by_name[name] for name in names[start : start + most]}
        yield SharedAggregation(group, own, [x for x in pairings if own.keys() >= set(x.pair)])

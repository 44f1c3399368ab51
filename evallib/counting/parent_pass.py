"""A further pass that ranks each cohort's rows within its parent, for the AUC of the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from evallib.config.root import Config, Level
from evallib.counting.binning import Binning, row_entries
from evallib.counting.count import Counted, summed_by_cohort
from evallib.counting.entries import Entries
from evallib.counting.exchange import Exchange
from evallib.counting.piece_pass import PIECE, Ranges, piece_key, piece_positions
from evallib.counting.placing import place, placement_sums
from evallib.counting.routing import Output, Topic
from evallib.counting.summaries import surroundings
from evallib.inputs.rows import Rows
from evallib.inputs.values import UNKNOWN
from evallib.stats.arrays import Array
from evallib.stats.counts import Counts
from evallib.stats.ranking import Surroundings


def place_in_parents(
    exchange: Exchange, config: Config, counted: Counted, levels: Sequence[Level]
) -> dict[str, Counts]:
    """`counted` must be exact, so that the pieces of its large cohorts can each be ranked alone."""
    binning = Binning(np.empty(0), config.sampling, probability=False, exact_rows=inf)
    models = [name for name in counted.counts if config.models[name].score]
    children: dict[Level, list[Level]] = {}
    for level in levels:
        children.setdefault(level[:-1], []).append(level)
    routes = [
        _ParentRoute(model, parent, below, _finest(counted, model, parent), binning)
        for model in models
        for parent, below in children.items()
    ]
    outputs = exchange.run(_ParentPass(routes), "Ranking cohorts within their parents")
    found = summed_by_cohort(counted.cohorts, outputs.stream("placed"))
    outputs.release()
    nothing = {"tp": np.zeros(len(counted.cohorts))}
    return {model: Counts(nothing | found.get(model, {})) for model in models}


def _finest(counted: Counted, model: str, level: Level) -> Entries | None:
    """The pieces of the last round that touched each range of scores."""
    rounds = counted.pieces.get(Topic("pieces", model, level))
    if not rounds:
        return None
    pieces = Entries.concat(rounds[::-1])
    starts = np.rec.fromarrays([pieces["id"], pieces["low"]])
    return pieces.keyed_by(()).take(np.unique(starts, return_index=True)[1])


@dataclass(frozen=True)
class _ParentRoute:
    model: str
    parent: Level
    children: list[Level]
    pieces: Entries | None
    binning: Binning

    @property
    def key(self) -> Level:
        return (*self.parent, PIECE)

    def entries(self, rows: Rows) -> Entries:
        entries = row_entries(rows, self.model)
        entries = entries.keyed_by([*self.parent, *(level[-1] for level in self.children)])
        entries = entries.take(entries["outcome"] < UNKNOWN)
        count = len(self.pieces) if self.pieces else 0
        piece = np.full(len(entries), count)  # one past the last: a parent that is whole
        if self.pieces and len(entries):
            ranges = Ranges(self.pieces["id"], self.pieces["low"])
            parents = ranges.cohort_of(entries, self.parent)
            piece[parents >= 0] = ranges.locate(parents[parents >= 0], entries["low"][parents >= 0])
        return Entries(entries.keys | {PIECE: piece_key(piece, count + 1)}, entries.columns)

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        """Merge ties, which is all that can make a piece larger than a task should hold."""
        ranked = self.binning.rank(parts)
        return [self.binning.coarsen(ranked)]

    def finish(self, parts: Sequence[Entries]) -> Iterator[Output]:
        ranked = self.binning.rank(parts)

        def within_parent(whole: Surroundings, examples: Array) -> Surroundings:
            if self.pieces is None:
                return whole
            piece = piece_positions(ranked.keys[PIECE].take(examples))
            cut = surroundings(self.pieces).take(np.minimum(piece, len(self.pieces) - 1))
            is_cut = piece < len(self.pieces)
            return replace(
                whole, **{n: np.where(is_cut, v, vars(whole)[n]) for n, v in vars(cut).items()}
            )

        placed = place(ranked, self.key, within_parent)
        for level in self.children:
            examples, cohort = ranked.combinations(level)
            sums = placement_sums(ranked, placed, cohort) | {"id": ranked.take(examples).ids(level)}
            yield Topic("placed", self.model, level), Entries({}, sums)


@dataclass(frozen=True)
class _ParentPass:
    routes: list[_ParentRoute]

    def split(self, rows: Rows) -> Iterator[tuple[int, Entries]]:
        return ((index, route.entries(rows)) for index, route in enumerate(self.routes))

"""A further pass over the cohorts whose bins were too coarse, one range of scores at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np
import pyarrow as pa

from evallib.coded import Coded, code_type
from evallib.config.root import Level
from evallib.counting.binning import Binning, row_entries
from evallib.counting.entries import Entries
from evallib.counting.routing import Output, Topic
from evallib.counting.summaries import Summariser
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, changes, find, run_lengths

PIECE = "\0piece"
"""The key that says which piece an entry is in. No dimension can have this name."""


class Ranges:
    """Finds, for each row, the range of its cohort's scores that it falls in."""

    def __init__(self, ids: Array, lows: Array) -> None:
        self.order = np.lexsort((lows, ids))
        ids, self.lows = ids[self.order], lows[self.order]
        self.firsts = np.flatnonzero(changes(ids))
        self.ids, self.counts = ids[self.firsts], run_lengths(self.firsts, len(ids))

    def cohort_of(self, entries: Entries, level: Level) -> Array:
        """Each entry's position among the cohorts that have ranges, or -1."""
        examples, codes = entries.combinations(level)
        return find(self.ids, entries.take(examples).ids(level)).take(codes)

    def locate(self, cohorts: Array, scores: Array) -> Array:
        """The last range to start at or under each score, or else the cohort's first."""
        return self.order.take(self._search(cohorts, scores))

    def floor(self, cohorts: Array, scores: Array) -> Array:
        """Where that range starts."""
        return self.lows.take(self._search(cohorts, scores))

    def _search(self, cohorts: Array, scores: Array) -> Array:
        found, left = self.firsts.take(cohorts), self.counts.take(cohorts)
        for _ in range(int(self.counts.max() - 1).bit_length()):  # a binary search in each cohort
            half = left >> 1
            found += half * (self.lows.take(found + half) <= scores)
            left -= half
        return found


def piece_key(positions: Array, count: int) -> Coded:
    return Coded(positions.astype(code_type(count)), pa.array(np.arange(count)).cast(pa.string()))


def piece_positions(key: Coded) -> Array:
    return key.values.cast(pa.int64()).to_numpy().take(key.codes)


@dataclass(frozen=True)
class PieceRoute:
    topic: Topic
    pieces: Entries
    binning: Binning
    summariser: Summariser
    key = (PIECE,)

    def entries(self, rows: Rows) -> Entries:
        ranges = Ranges(self.pieces["id"], self.pieces["low"])
        entries = row_entries(rows, self.topic.model)
        cohorts = ranges.cohort_of(entries, self.topic.level)
        members = np.flatnonzero(cohorts >= 0)
        scores = entries["low"].take(members)
        piece = ranges.locate(cohorts.take(members), scores)
        inside = (scores >= self.pieces["low"].take(piece)) & (
            scores <= self.pieces["high"].take(piece)
        )
        columns = entries.keyed_by(()).take(members[inside]).columns
        return Entries({PIECE: piece_key(piece[inside], len(self.pieces))}, columns)

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        return list(parts) if self.binning.exact_rows == inf else self.binning.shrink(parts)

    def finish(self, parts: Sequence[Entries]) -> Iterator[Output]:
        ranked = self.binning.rank(parts)
        bins, examples = self.binning.histograms(ranked, self.key)
        pieces = self.pieces.take(piece_positions(ranked.keys[PIECE].take(examples)))
        yield self.topic._replace(kind="recounted"), Entries({}, {"rows": bins.cohort_rows()})
        for kind, entries in self.summariser.ranges(bins, pieces):
            yield self.topic._replace(kind=kind), entries


class PiecePass:
    """A piece that one task can hold is counted exactly. A larger one gets finer bins."""

    def __init__(
        self, pieces: dict[Topic, Entries], models: dict[str, tuple[Binning, Summariser]]
    ) -> None:
        self.routes: list[PieceRoute] = []
        for topic, entries in pieces.items():
            binning, summariser = models[topic.model]
            binning = replace(binning, probability=False)
            small = entries["rows"] <= 2 * summariser.piece_rows
            for chosen, how in [(small, replace(binning, exact_rows=inf)), (~small, binning)]:
                if chosen.any():
                    self.routes.append(PieceRoute(topic, entries.take(chosen), how, summariser))

    def split(self, rows: Rows) -> Iterator[tuple[int, Entries]]:
        for index, route in enumerate(self.routes):
            if len(entries := route.entries(rows)):
                yield from ((index, part) for part in route.shrink([entries]))

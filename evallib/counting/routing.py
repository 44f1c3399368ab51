"""Getting each cohort's entries to one place: the two halves of a pass, without Spark."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

from evallib.coded import code_type
from evallib.counting.entries import Entries
from evallib.inputs.rows import Rows
from evallib.stats.arrays import lookup, order_by_code, tally

BATCH_ENTRIES = 250_000
"""Buckets are finished together until they hold this many entries: about what fits in cache."""
HELD_ENTRIES = 3_000_000


class Topic(NamedTuple):
    """What a task's output is about."""

    kind: str
    model: str = ""
    level: tuple[str, ...] = ()


Output = tuple[Topic, Entries]


class Route(Protocol):
    @property
    def key(self) -> Sequence[str]:
        """Entries that agree on these keys are finished together."""

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        """Stand in for these entries with fewer, where that can be done."""

    def finish(self, parts: Sequence[Entries]) -> Iterator[Output]: ...


class Pass(Protocol):
    @property
    def routes(self) -> Sequence[Route]: ...

    def split(self, rows: Rows) -> Iterator[tuple[int, Entries]]:
        """Entries for each route, by its position."""


class Parcel(NamedTuple):
    route: int
    bucket: int
    entries: Entries


def send(plan: Pass, rows: Rows, buckets: int) -> Iterator[Parcel]:
    for route, entries in plan.split(rows):
        if not len(entries):
            continue
        key = plan.routes[route].key
        if not key or buckets == 1:
            yield Parcel(route, 0, entries)
            continue
        if len(key) == 1:
            codes = entries.keys[key[0]].codes
            values = entries.keys[key[0]].values
            examples = Entries.distinct(key[0], values)
        else:
            positions, codes = entries.combinations(key)
            examples = entries.keyed_by(key).take(positions)
        homes = lookup((examples.ids(key) % np.uint64(buckets)).astype(code_type(buckets)), codes)
        order = order_by_code(homes)
        for bucket, members in enumerate(np.split(order, np.cumsum(tally(homes, buckets))[:-1])):
            if len(members):
                yield Parcel(route, bucket, entries.take(members))


def receive(plan: Pass, parcels: Iterable[Parcel]) -> Iterator[Output]:
    """Finish parcels that come sorted by route and bucket."""
    for index, of_route in groupby(parcels, lambda parcel: parcel.route):
        route = plan.routes[index]
        held: list[Entries] = []
        size, limit = 0, HELD_ENTRIES
        for _, of_bucket in groupby(of_route, lambda parcel: parcel.bucket):
            for parcel in of_bucket:
                held.append(parcel.entries)
                size += len(parcel.entries)
                if size > limit:
                    held = route.shrink(held)
                    size = sum(map(len, held))
                    limit = max(limit, 2 * size)
            if size >= BATCH_ENTRIES:
                yield from route.finish(held)
                held, size = [], 0
        if held:
            yield from route.finish(held)

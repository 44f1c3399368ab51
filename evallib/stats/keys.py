"""Which cohort a row, a bin or a sum belongs to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array, pick
from evallib.stats.categorical import (
    Categorical,
    code_type,
    joint_codes,
    may_be_renumbered,
    renumber,
    scramble,
)
from evallib.stats.records import Records

Level = tuple[str, ...]
"""The dimensions that divide the rows into cohorts. The empty level is overall."""
MISSING = "(missing)"
"""The cohort value of an empty cell."""
_WORD_BITS = 16
_CARRIED = "\0"
"""No dimension's name can start so."""


def level_name(level: Level) -> str:
    return "/".join(level) or "overall"


@dataclass(frozen=True)
class Keys(Records):
    """The value that each record has in some dimensions."""

    dimensions: dict[str, Categorical]
    length: int

    @classmethod
    def of_values(cls, dimension: str, values: pa.Array) -> "Keys":
        """A record for each of some values."""
        return cls({dimension: Categorical(np.arange(len(values)), values)}, len(values))

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, dimension: str) -> Categorical:
        return self.dimensions[dimension]

    @property
    def level(self) -> Level:
        return tuple(self.dimensions)

    @property
    def combinations(self) -> int:
        """How many cohorts the dimensions' values could make."""
        return prod(len(column.values) for column in self.dimensions.values())

    def only(self, level: Sequence[str]) -> "Keys":
        return Keys({name: self[name] for name in level}, self.length)

    def carrying(self, **codes: Array) -> "Keys":
        """With some bytes as further dimensions, so that they are grouped and packed alike."""
        further = {_CARRIED + name: Categorical.of_codes(x) for name, x in codes.items()}
        return Keys(self.dimensions | further, self.length)

    def carried(self, name: str) -> Array:
        return self[_CARRIED + name].codes

    def codes(self) -> tuple[Array, int]:
        """A number for each record's cohort, and a bound that all the numbers are under."""
        return joint_codes(list(self.dimensions.values()), self.length)

    def distinct(self) -> tuple["Keys", Array]:
        """Each cohort once, and the position of each record's cohort among those."""
        codes, count = self.codes()
        used, cohort = renumber(codes, count)
        return self.with_codes(used, codes), cohort

    def with_codes(self, wanted: Array, codes: Array) -> "Keys":
        """The cohorts that have some of the numbers that `codes` gave the records."""
        shape = [len(column.values) for column in self.dimensions.values()]
        if not shape:
            return Keys({}, len(wanted))
        if not len(wanted) or may_be_renumbered(self.combinations, self.length):
            examples = np.empty(int(codes.max(initial=0)) + 1, dtype=np.int64)
            examples[codes] = np.arange(self.length)
            return self.take(examples.take(wanted))
        digits = zip(self.dimensions.items(), np.unravel_index(wanted, shape), strict=True)
        found = {n: Categorical(own.astype(x.codes.dtype), x.values) for (n, x), own in digits}
        return Keys(found, len(wanted))

    def ids(self) -> Array:
        """Each record's cohort id: a hash of its dimensions' names and values, in order."""
        ids = scramble(np.zeros(self.length, dtype=np.uint64))
        for name, column in self.dimensions.items():
            ids = scramble(scramble(ids + _hash_of(name)) + column.hashes())
        return ids

    def map(self, change: Callable[..., Array], *others: "Keys") -> "Keys":
        changed = {n: Categorical(change(x.codes), x.values) for n, x in self.dimensions.items()}
        first = next(iter(changed.values())) if changed else change(np.zeros(self.length, bool))
        return Keys(changed, len(first))

    def take(self, index: Array | slice) -> "Keys":
        if isinstance(index, slice) or len(self.dimensions) < 3 or 2 * len(index) < self.length:
            return super().take(index)
        places, words = _packed(self.dimensions)  # which is far quicker than picking from each
        words = [pick(word, index) for word in words]
        return _unpacked(places, words, len(words[0]))

    @classmethod
    def concat(cls, parts: Sequence["Keys"]) -> "Keys":
        joined = {name: Categorical.concat([p[name] for p in parts]) for name in parts[0].level}
        return cls(joined, sum(map(len, parts)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the codes packed into shared 16-bit words: each byte crosses the JVM twice."""
        columns = self.dimensions.items()
        trimmed = {name: x.trimmed() if len(x.values) > 256 else x for name, x in columns}
        return _unpacked, (*_packed(trimmed), self.length)


def _packed(dimensions: dict[str, Categorical]) -> tuple[dict[str, Any], list[Array]]:
    words: list[Array] = []
    places, used = {}, _WORD_BITS
    for name, column in dimensions.items():
        bits = (len(column.values) - 1).bit_length()
        if not words or used + bits > _WORD_BITS:
            words.append(column.codes.astype(code_type(1 << max(bits, _WORD_BITS))))
            used = 0
        else:
            words[-1] |= column.codes.astype(words[-1].dtype) << used
        places[name] = len(words) - 1, used, bits, column.values
        used += bits
    return places, words


def _unpacked(places: dict[str, Any], words: list[Array], length: int) -> Keys:
    dimensions = {}
    for name, (word, shift, bits, values) in places.items():
        codes = (words[word] >> shift) & ((1 << bits) - 1)
        dimensions[name] = Categorical(codes.astype(code_type(len(values))), values)
    return Keys(dimensions, length)


@cache
def _hash_of(name: str) -> Array:
    return Categorical.constant(name, 1).hashes()

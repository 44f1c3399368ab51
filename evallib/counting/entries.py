"""What travels between tasks: columns of numbers, keyed by cohort values."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from evallib.coded import Coded, code_type, combinations, joint_codes, pick, scramble
from evallib.stats.arrays import Array

_WORD_BITS = 16


@dataclass(frozen=True)
class Entries:
    keys: dict[str, Coded]
    columns: dict[str, Array]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def take(self, index: Array | slice) -> "Entries":
        return Entries(
            {name: key.take(index) for name, key in self.keys.items()},
            {name: pick(values, index) for name, values in self.columns.items()},
        )

    def keyed_by(self, names: Sequence[str]) -> "Entries":
        return Entries({name: self.keys[name] for name in names}, self.columns)

    def keys_at(self, index: Array, names: Sequence[str] | None = None) -> dict[str, Coded]:
        return {
            name: self.keys[name].take(index) for name in (self.keys if names is None else names)
        }

    def codes(self, names: Sequence[str]) -> tuple[Array, int]:
        return joint_codes([self.keys[name] for name in names], len(self))

    def combinations(self, names: Sequence[str]) -> tuple[Array, Array]:
        return combinations([self.keys[name] for name in names], len(self))

    def ids(self, level: Sequence[str]) -> Array:
        """Each entry's cohort id at a level: a hash of the level's names and values, in order."""
        ids = scramble(np.zeros(len(self), dtype=np.uint64))
        for name in level:
            ids = scramble(scramble(ids + _hash_of(name)) + self.keys[name].hashes())
        return ids

    @classmethod
    def distinct(cls, name: str, values: pa.Array) -> "Entries":
        """An entry for each of one key's values."""
        positions = np.arange(len(values))
        return cls({name: Coded(positions, values)}, {"position": positions})

    @classmethod
    def concat(cls, parts: Sequence["Entries"]) -> "Entries":
        """A column that some parts lack is zero there."""
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.columns)
        return cls(
            {name: Coded.concat([part.keys[name] for part in parts]) for name in parts[0].keys},
            {name: np.concatenate([part.column_or_zero(name) for part in parts]) for name in names},
        )

    def column_or_zero(self, name: str) -> Array:
        return self[name] if name in self.columns else np.zeros(len(self), dtype=bool)

    def to_bytes(self) -> bytes:
        """Keys share columns of 16 bits where they fit, since every byte crosses the JVM twice."""
        keys = {n: key.trimmed() if len(key.values) > 256 else key for n, key in self.keys.items()}
        words: list[Array] = []
        places, used = {}, _WORD_BITS
        for name, key in keys.items():
            bits = (len(key.values) - 1).bit_length()
            if not words or used + bits > _WORD_BITS:
                words.append(key.codes.astype(code_type(1 << max(bits, _WORD_BITS))))
                used = 0
            else:
                words[-1] |= key.codes.astype(words[-1].dtype) << used
            places[name] = len(words) - 1, used, bits, key.values
            used += bits
        return pickle.dumps((places, words, self.columns), protocol=5)

    @classmethod
    def from_bytes(cls, data: pa.Buffer | bytes) -> "Entries":
        places, words, columns = pickle.loads(data)
        keys = {
            name: Coded(
                ((words[word] >> at) & ((1 << bits) - 1)).astype(code_type(len(values))), values
            )
            for name, (word, at, bits, values) in places.items()
        }
        return cls(keys, columns)


@cache
def _hash_of(name: str) -> Array:
    return Coded.constant(name, 1).hashes()

"""What travels between tasks: columns of numbers, keyed by cohort values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evallib.coded import Coded, combinations, joint_codes, pick, scramble
from evallib.stats.arrays import Array

_KEY = "key:"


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
            ids = scramble(
                scramble(ids + Coded.constant(name, 1).hashes()) + self.keys[name].hashes()
            )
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

    def to_bytes(self) -> pa.Buffer:
        arrays = {
            _KEY + name: (key.trimmed() if len(key.values) > 256 else key).arrow()
            for name, key in self.keys.items()
        }
        batch = pa.record_batch(
            arrays | {n: pa.array(values) for n, values in self.columns.items()}
        )
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return sink.getvalue()

    @classmethod
    def from_bytes(cls, data: pa.Buffer | bytes) -> "Entries":
        batch = pa.ipc.open_stream(data).read_next_batch()
        named = list(zip(batch.schema.names, batch.columns, strict=True))
        return cls(
            {name[len(_KEY) :]: Coded.of(array) for name, array in named if name.startswith(_KEY)},
            {n: a.to_numpy(zero_copy_only=False) for n, a in named if not n.startswith(_KEY)},
        )

"""Columns of repeated text, held as small integers. Text is handled once per distinct value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.stats.arrays import Array, blocks, frequencies, lookup, pick

_HASHED_AT_ONCE = 1 << 15
_SORTED_UP_TO = 256


@dataclass(frozen=True)
class Categorical:
    """Row i holds `values[codes[i]]`, as in a pandas categorical."""

    codes: Array
    values: pa.Array

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Categorical":
        """Code an Arrow column of any plain type. Null becomes one of the values."""
        if (small := _small_integers(column)) is not None:
            return small
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        if not pa.types.is_dictionary(column.type):
            chunks = [pc.dictionary_encode(column)]
            if isinstance(chunks[0], pa.ChunkedArray):
                chunks = [chunks[0].combine_chunks()]
        return cls.concat([cls._of_dictionary(chunk) for chunk in chunks])

    @classmethod
    def _of_dictionary(cls, array: pa.DictionaryArray) -> "Categorical":
        indices, values = array.indices, array.dictionary
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(values))
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        return cls(indices.to_numpy().astype(code_type(len(values)), copy=False), values)

    @classmethod
    def of_codes(cls, codes: Array) -> "Categorical":
        """Bytes that stand for themselves, and so keep their codes when such columns are joined."""
        return cls(codes, pa.array(np.arange(int(codes.max(initial=0)) + 1)))

    @classmethod
    def constant(cls, value: str | None, length: int) -> "Categorical":
        return cls(np.zeros(length, dtype=np.uint8), pa.array([value], pa.string()))

    @classmethod
    def concat(cls, parts: Sequence["Categorical"]) -> "Categorical":
        if len(parts) == 1:
            return parts[0]
        parts = [part.lean() for part in parts]
        recoding, values = _distinct(pa.concat_arrays([part.values for part in parts]))
        codes, offset = [], 0
        for part in parts:
            codes.append(lookup(recoding[offset : offset + len(part.values)], part.codes))
            offset += len(part.values)
        return cls(np.concatenate(codes), values)

    def __len__(self) -> int:
        return len(self.codes)

    def respell(self, values: pa.Array) -> "Categorical":
        """Replace each distinct value. Those that become equal merge."""
        recoding, distinct = _distinct(values)
        return Categorical(lookup(recoding, self.codes), distinct)

    def take(self, index: Array | slice) -> "Categorical":
        return Categorical(pick(self.codes, index), self.values)

    def trimmed(self) -> "Categorical":
        """The same column without the values that no row has."""
        used, codes = renumber(self.codes, len(self.values))
        return Categorical(codes, self.values.take(used))

    def lean(self) -> "Categorical":
        """Trimmed if that is sure to pay: where there are many values, and far fewer rows."""
        return self.trimmed() if len(self.values) > max(2 * len(self), _SORTED_UP_TO) else self

    def text(self) -> pa.Array:
        return self.values.take(self.codes)

    def equals(self, value: str) -> Array:
        return pc.equal(self.values, value).to_numpy(zero_copy_only=False).take(self.codes)

    def hashes(self) -> Array:
        """A 64-bit hash of each row's text. It never changes: cohort ids are built on it."""
        if len((own := self.lean()).values) <= _SORTED_UP_TO:
            return _hash_few(tuple(own.values.to_pylist())).take(own.codes)
        hashes = [_hash_text(own.values[x]) for x in blocks(len(own.values), _HASHED_AT_ONCE)]
        return np.concatenate(hashes).take(own.codes)


def code_type(count: int) -> np.dtype:
    """The narrowest type that holds every code under `count`."""
    return np.min_scalar_type(max(count - 1, 0)) if count <= 1 << 32 else np.dtype(np.int64)


def renumber(codes: Array, count: int) -> tuple[Array, Array]:
    """The codes in use, and each row's position among them."""
    if count > 16 * len(codes):
        used, positions = np.unique(codes, return_inverse=True)
        return used, positions.astype(code_type(len(used)))
    used = np.flatnonzero(frequencies(codes, count))
    recoding = np.zeros(count, dtype=code_type(len(used)))
    recoding[used] = np.arange(len(used))
    return used, lookup(recoding, codes)


def may_be_renumbered(combinations: int, length: int) -> bool:
    """Whether `joint_codes` gives up the codes whose digits are the columns' own, as too sparse."""
    return combinations > max(length, 1 << 16)


def joint_codes(columns: Sequence[Categorical], length: int) -> tuple[Array, int]:
    """A code for each row's combination of values, and a bound that every code is under."""
    if not columns:
        return np.zeros(length, dtype=np.uint8), 1
    codes, count = columns[0].codes, len(columns[0].values)
    for column in columns[1:]:
        count *= len(column.values)
        codes = codes.astype(code_type(count + 1))
        codes *= len(column.values)
        codes += column.codes.astype(codes.dtype, copy=False)
        if may_be_renumbered(count, length):
            used, codes = renumber(codes, count)
            count = len(used)
    return codes, count


def scramble(bits: Array) -> Array:
    """Mix 64 bits, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _small_integers(column: pa.Array | pa.ChunkedArray) -> Categorical | None:
    """Labels and small ids are their own codes, and need no hashing."""
    if not pa.types.is_integer(column.type) or column.null_count or not len(column):
        return None
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    parts = [chunk.to_numpy() for chunk in chunks if len(chunk)]
    count = int(max(part.max() for part in parts)) + 1
    if min(part.min() for part in parts) < 0 or count > 100:
        return None
    codes = np.concatenate(parts, dtype=np.uint8, casting="unsafe")
    return Categorical(codes, pa.array(np.arange(count)).cast(column.type))


@lru_cache(maxsize=256)
def _hash_few(texts: tuple[str, ...]) -> Array:
    """The same few values come by for each batch and level."""
    return _hash_text(pa.array(texts, pa.string()))


def _hash_text(texts: pa.Array) -> Array:
    # Tabulation hashing, which numpy can do for a whole column: Arrow has no hash to call.
    lengths = pc.binary_length(texts).to_numpy()
    ends = np.cumsum(lengths)
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "")[0]
    octets = np.frombuffer(joined.as_buffer(), dtype=np.uint8)
    places = np.arange(len(octets)) - np.repeat(ends - lengths, lengths)
    running = np.append(np.uint64(0), np.cumsum(scramble((places * 256 + octets).view(np.uint64))))
    return running[ends] - running[ends - lengths]


def _distinct(values: pa.Array) -> tuple[Array, pa.Array]:
    """A few texts are put in order, so that parts of a column seldom need recoding to be joined."""
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    distinct = encoded.dictionary
    recoding = encoded.indices.to_numpy().astype(code_type(len(distinct)))
    if len(distinct) > _SORTED_UP_TO or distinct.type != pa.string():
        return recoding, distinct
    order = pc.sort_indices(distinct).to_numpy()
    return np.argsort(order).astype(recoding.dtype).take(recoding), distinct.take(order)

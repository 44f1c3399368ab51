"""Small array routines that the statistics and the counting share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evallib.stats.compiled import compiled, is_loaded

Array = NDArray[Any]
_CACHED = 1 << 17


def ratio(numerator: Any, denominator: Any) -> Array:
    """Divide, giving NaN where the denominator is zero. The tables write NaN as NULL."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator != 0, np.divide(numerator, denominator), np.nan)


def changes(values: Array) -> Array:
    """Mark each place where a run of equal values begins."""
    marks = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=marks[1:])
    return marks


def run_lengths(starts: Array, end: int) -> Array:
    lengths = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1])
    lengths[-1:] = end - starts[-1:]
    return lengths


def sum_runs(values: Array, starts: Array) -> Array:
    """Add up each run that begins at one of `starts`."""
    if values.dtype.kind == "f" or len(starts) * 16 < len(values):
        return np.add.reduceat(values, starts, dtype=np.result_type(values, np.int64))
    # Over short runs of whole numbers, a running sum is as exact as reduceat and much faster.
    running = np.empty(len(values) + 1, dtype=np.int32 if values.dtype == bool else np.int64)
    running[0], running[1:] = 0, values
    np.cumsum(running, out=running)
    return run_lengths(running.take(starts).astype(np.int64, copy=False), running[-1])


def pick(values: Array, index: Array | slice) -> Array:
    """`values[index]`, by the faster `take` where the index holds positions."""
    by_position = isinstance(index, np.ndarray) and index.dtype != bool
    return values.take(index, axis=0) if by_position else values[index]  # type: ignore[arg-type]


def marked(marks: Array) -> Array | slice:
    """An index that picks what is marked, and copies nothing if that is everything."""
    return slice(None) if marks.all() else np.flatnonzero(marks)


def members_of(chosen: Array, codes: Array) -> Array | slice:
    """An index that picks the records whose codes are chosen."""
    return slice(None) if chosen.all() else np.flatnonzero(lookup(chosen, codes))


def blocks(length: int, step: int = _CACHED) -> Iterator[slice]:
    """Stretches of an array, so short that what is made from one stays in the cache."""
    return (slice(at, at + step) for at in range(0, length, step))


def lookup(table: Array, codes: Array) -> Array:
    """`table[codes]`, which may be `codes` itself.

    numpy widens narrow codes first, and that is quick only within the cache.
    """
    if table.dtype == codes.dtype and np.array_equal(table, np.arange(len(table))):
        return codes
    if codes.dtype == np.intp or len(codes) <= _CACHED:
        return table.take(codes)
    found = np.empty(len(codes), dtype=table.dtype)
    for block in blocks(len(codes)):
        table.take(codes[block], out=found[block], mode="clip")
    return found


def _worth_compiling(codes: Array) -> bool:
    """numpy has these three routines too. They are slower, but not by the time to load numba."""
    return len(codes) > 10_000 and is_loaded()


def frequencies(codes: Array, count: int) -> Array:
    """How often each code under `count` occurs."""
    if not _worth_compiling(codes):
        return np.bincount(codes, None, count)
    return _add_up(codes, None, np.zeros(count, dtype=np.int64))


def sums_by(codes: Array, values: Array | None, count: int) -> Array:
    """The sum of the values that have each code, in which None stands for ones."""
    if values is None:
        return frequencies(codes, count).astype(float)
    if not _worth_compiling(codes):
        return np.bincount(codes, values, count).astype(float, copy=False)
    return _add_up(codes, values, np.zeros(count))


@compiled
def _add_up(codes: Array, values: Array | None, sums: Array) -> Array:
    for at in range(len(codes)):
        sums[codes[at]] += 1 if values is None else values[at]
    return sums


def find(keys: Array, wanted: Array) -> Array:
    """The position of each wanted value among distinct keys, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order, asked = np.argsort(keys), np.argsort(wanted)  # in order, searches stay in the cache
    positions = np.empty_like(asked)
    positions[asked] = order[np.searchsorted(keys[order], wanted[asked]).clip(max=len(keys) - 1)]
    return np.where(keys[positions] == wanted, positions, -1)


def order_by_code(codes: Array, count: int) -> tuple[Array, Array]:
    """The stable order that sorts codes under `count`, and how often each code occurs."""
    sizes = frequencies(codes, count)
    if not _worth_compiling(codes):
        return np.argsort(codes, kind="stable"), sizes
    places = (np.cumsum(sizes) - sizes).view(np.uint64)
    return _deal(codes, places, np.empty(len(codes), dtype=np.intp)), sizes


@compiled
def _deal(codes: Array, places: Array, order: Array) -> Array:
    for at in range(len(codes)):
        place = places[codes[at]]
        order[place] = at
        places[codes[at]] = place + np.uint64(1)
    return order


def order_by_score(scores: Array) -> tuple[Array, Array]:
    """The order that puts the highest score first, and the scores in it."""
    return _sorted(scores, np.invert(float_order(scores)), -1)


def order_by_key(keys: Array) -> tuple[Array, Array]:
    """The order that sorts non-negative 64-bit integers, and the integers in it."""
    return _sorted(keys, keys.copy(), 1)


def _sorted(values: Array, keys: Array, sign: int) -> tuple[Array, Array]:
    order = _order_by_high_bits(keys)
    ranked = values.take(order)
    # Values that differ only in the bits given up may still be out of order.
    if (ranked[1:] < ranked[:-1] if sign > 0 else ranked[1:] > ranked[:-1]).any():
        repair = np.argsort(sign * ranked, kind="stable")
        return order[repair], ranked[repair]
    return order, ranked


def float_order(scores: Array) -> Array:
    """Integers that sort as the doubles do. They may share the doubles' memory."""
    bits = scores.view(np.int64)
    if bits.min(initial=0) == 0:
        return bits
    keys = bits >> 63
    keys &= np.int64(2**63 - 1)
    keys ^= bits
    return keys


def _order_by_high_bits(keys: Array) -> Array:
    # numpy sorts values several times faster than it argsorts, so each key's low bits are
    # overwritten with its position.
    positions = (1 << len(keys).bit_length()) - 1
    keys &= ~positions
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= positions
    return keys

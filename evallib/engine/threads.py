"""One map, one shuffle and one reduce on this machine's threads, with the blocks in memory."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa

from evallib.engine.shuffle import Block, Output, Outputs

_MOST_THREADS = 8
"""Each holds a few hundred megabytes, and more would mostly wait for Python's lock."""
Done = TypeVar("Done")


def threads() -> int:
    return min(int(pa.cpu_count()), _MOST_THREADS)


def run_tasks(task: Callable[[Any], Done], partitions: Iterable[Any]) -> list[Done]:
    pool = ThreadPoolExecutor(threads())
    try:
        return list(pool.map(task, partitions))
    finally:
        pool.shutdown(cancel_futures=True)


def map_reduce(
    partitions: Iterable[Any],
    mapper: Callable[[Any], Iterator[Block]],
    reducer: Callable[[Iterator[Block]], Iterator[Output]],
    reducers: int,
) -> Outputs:
    """As `shuffle.map_reduce` does on Spark."""
    dealt: dict[tuple[int, int], list[Block]] = defaultdict(list)
    for blocks in run_tasks(lambda partition: list(mapper(iter(partition))), partitions):
        while blocks:
            block = blocks.pop()
            dealt[block.aggregation, block.bucket % reducers].append(block)

    def reduce(key: tuple[int, int]) -> list[Output]:
        held = deque(sorted(dealt.pop(key), key=lambda block: block.bucket))
        return list(reducer(held.popleft() for _ in range(len(held))))  # freeing each on the way

    sizes = {key: sum(len(block.data) for block in blocks) for key, blocks in dealt.items()}
    largest_first = sorted(sorted(dealt), key=sizes.__getitem__, reverse=True)
    return Outputs.of(output for found in run_tasks(reduce, largest_first) for output in found)

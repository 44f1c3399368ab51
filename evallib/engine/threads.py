"""One map, one shuffle and one reduce on this machine's threads, with the blocks in memory."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

import pyarrow as pa

from evallib.engine.shuffle import Block, Mapper, Output, Outputs, Turn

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


def exchange(senders: Sequence[tuple[Any, Mapper]], tasks: int, turn: Turn) -> list[deque[Block]]:
    """As `shuffle.exchange` does on Spark."""
    return _dealt(senders, lambda block: turn(block) % tasks)


def map_reduce(
    partitions: Iterable[Any],
    mapper: Mapper,
    reducer: Callable[[Iterator[Block]], Iterator[Output]],
    reducers: int,
) -> Outputs:
    """As `shuffle.map_reduce` does on Spark."""
    dealt = _dealt([(partitions, mapper)], lambda x: (x.aggregation, x.bucket % reducers))

    def reduce(held: deque[Block]) -> list[Output]:
        return list(reducer(held.popleft() for _ in range(len(held))))  # freeing each on the way

    return Outputs.of(output for found in run_tasks(reduce, dealt) for output in found)


def _dealt(
    senders: Sequence[tuple[Any, Mapper]], task_of: Callable[[Block], Any]
) -> list[deque[Block]]:
    """Each task's blocks, sorted by aggregation and bucket. The task with the most comes first."""
    work = [(mapper, partition) for partitions, mapper in senders for partition in partitions]
    dealt: dict[Any, deque[Block]] = defaultdict(deque)
    blocks = chain.from_iterable(run_tasks(lambda x: list(x[0](iter(x[1]))), work))
    for block in sorted(blocks, key=lambda block: block[:2]):
        dealt[task_of(block)].append(block)
    return sorted(dealt.values(), key=lambda own: -sum(len(block.data) for block in own))

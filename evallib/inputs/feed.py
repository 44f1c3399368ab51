"""A pinned input, ready to be read as often as the counting needs."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn, TypeVar

import pyarrow as pa

from evallib.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Reader = Callable[[Iterator[pa.RecordBatch]], Iterator[pa.Table]]
Step = Callable[[Iterator[pa.Table]], Iterator[pa.Table]]
Found = TypeVar("Found")

SAMPLE_ROWS = 20_000
DRIVER_ROWS = 1 << 20
"""Files with no more rows than this are counted on the driver, sooner than workers could start."""


@dataclass(frozen=True)
class Feed:
    """Tables with the columns that `wanted_columns` names, from each partition of a DataFrame."""

    partitions: Callable[[], "DataFrame"]
    """The rows themselves, or only the numbers of file shares that `read` then opens."""
    read: Reader
    """Runs on the executors, once for each partition."""
    sample: Sequence[pa.Table]
    """Some rows, to plan by and to find bad input early."""
    complete: bool
    """Whether the sample is the whole input."""
    rows: int | None = None
    """Roughly how many rows there are, where that is cheap to know."""
    version: str | None = None
    """What identifies this state of the input."""

    def then(self, step: Step) -> "Feed":
        """With a further step applied to the sample, and to the tables of each partition."""
        read, sample = self.read, list(step(iter(self.sample)))
        return replace(self, read=lambda batches: step(read(batches)), sample=sample)

    def survey(self, look: Callable[[Iterator[pa.Table]], Found]) -> list[Found]:
        """What a function finds in each partition. It must be small."""
        if self.complete:
            return [look(iter(self.sample))]
        read = self.read

        def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            try:
                data = pickle.dumps(look(read(batches)))
            except InputError as error:  # raised here, it would reach the user in a Java trace
                data = pickle.dumps(error)
            deque(batches, maxlen=0)  # a worker that leaves its input unread is not used again
            yield pa.record_batch([pa.array([data])], ["found"])

        rows = self.partitions().mapInArrow(task, "found binary").collect()  # type: ignore[arg-type]
        found = [pickle.loads(row[0]) for row in rows]
        if problems := [str(x) for x in found if isinstance(x, InputError)]:
            raise InputError(min(problems))
        return found


def in_hand(tables: Sequence[pa.Table]) -> Feed:
    """An input that is wholly on the driver."""

    def never(*_: object) -> NoReturn:
        raise AssertionError("a complete feed has no partitions")

    return Feed(never, never, tables, complete=True, rows=sum(map(len, tables)))

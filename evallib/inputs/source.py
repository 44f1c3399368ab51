"""An input that is pinned to one version, and can be read as often as the counting needs."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeVar

import pyarrow as pa

from evallib.config import Tuning
from evallib.engine.session import SparkSession
from evallib.engine.shuffle import as_task
from evallib.engine.threads import run_tasks, threads
from evallib.errors import InputError

Tables = Iterator[pa.Table]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Source:
    """Arrow tables whose columns have the aliases of their `InputColumn`s."""

    partitions: Callable[[], Any]
    """One partition for each task: rows, blocks of rows, or the numbers of the splits to read.

    With `spark` they are a DataFrame. Without it, they are a list of sequences.
    """
    read: Callable[[Iterator[pa.RecordBatch]], Tables]
    """Turns one partition into tables. It runs in a task."""
    sample: Sequence[pa.Table]
    complete: bool
    """Whether the sample is the whole input, so that no task is needed."""
    rows: int | None = None
    """Roughly how many rows there are, where that is cheap to know."""
    version: str | None = None
    passes: list[str] = field(default_factory=list)
    """The purpose of each pass over all the rows so far."""
    reader: str = ""
    """Which reader was chosen, and why."""
    spark: SparkSession | None = None
    """Where its tasks run. None for this machine's threads."""
    why_there: str = ""
    notes: Sequence[str] = ()
    """What was noticed on opening it that is no error."""
    guessed_rows: int | None = None
    """Where `rows` is not known, a guess that may be many times too high or too low."""
    reading: Callable[[], AbstractContextManager[None]] = nullcontext
    """Goes round a job on the partitions: it sets the job up, and explains a failure on a row."""

    @classmethod
    def on_driver(
        cls, tables: Sequence[pa.Table], spark: SparkSession | None = None, why: str = ""
    ) -> "Source":
        def never(*_: object) -> NoReturn:
            raise AssertionError("a complete source has no partitions")

        return cls(
            never,
            never,
            tables,
            complete=True,
            rows=sum(map(len, tables)),
            spark=spark,
            why_there=why,
        )

    @property
    def engine(self) -> str:
        return "spark" if self.spark else "local"

    @property
    def in_sparks_tasks(self) -> bool:
        return bool(self.spark) and not self.complete

    def divided(self, tuning: Tuning) -> "Source":
        """Deal a large input that is in this machine's memory to its threads."""
        if self.spark or not self.complete or sum(map(len, self.sample)) <= tuning.driver_rows:
            return self
        step = min(tuning.chunk_rows, -(-sum(map(len, self.sample)) // threads()))
        parts = [[x.slice(at, step)] for x in self.sample for at in range(0, len(x), step)]
        head = [parts[0][0].slice(0, tuning.sample_rows)]
        return replace(self, partitions=lambda: parts, read=iter, sample=head, complete=False)

    def then(self, step: Callable[[Tables], Tables]) -> "Source":
        """Apply a further step to the sample now, and to each partition when it is read."""
        read, sample = self.read, list(step(iter(self.sample)))
        return replace(self, read=lambda batches: step(read(batches)), sample=sample)

    def each(self, change: Callable[[pa.Table], pa.Table]) -> "Source":
        return self.then(lambda tables: filter(len, map(change, filter(len, tables))))

    def survey(self, purpose: str, look: Callable[[Tables], Found]) -> list[Found]:
        """What a function finds in each partition. It is collected, so it must be small."""
        if self.complete:
            return [look(iter(self.sample))]
        self.passes.append(purpose)
        read = self.read
        if not self.spark:
            return run_tasks(lambda batches: look(read(iter(batches))), self.partitions())

        @as_task
        def task(batches: Any) -> Iterator[pa.RecordBatch]:
            try:
                data = pickle.dumps(look(read(batches)))
            except InputError as error:  # raised here, it would reach the user in a Java trace
                data = pickle.dumps(error)
            deque(batches, maxlen=0)  # a worker that leaves its input unread is not used again
            yield pa.record_batch([pa.array([data])], ["found"])

        with self.reading():
            rows = self.partitions().mapInArrow(task, "found binary").collect()
        found = [pickle.loads(row[0]) for row in rows]
        if problems := [str(x) for x in found if isinstance(x, InputError)]:
            raise InputError(min(problems))
        return found

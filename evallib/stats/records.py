"""The base of every kind of counted data: many records, held as one array per field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from typing_extensions import Self

from evallib.stats.arrays import Array, pick


@dataclass(frozen=True)
class Records:
    """Each field of a subclass is an array with one item per record, or is `Records` itself.

    A field that the subclass declares optional is None when it was not gathered.
    """

    def __len__(self) -> int:
        return len(next(value for value in self._fields().values() if value is not None))

    def map(self, change: Callable[..., Array], *others: Self) -> Self:
        """Apply a function to every array, together with the same array of each of `others`."""

        def changed(name: str, own: Any) -> Any:
            theirs = [getattr(other, name) for other in others]
            return own.map(change, *theirs) if isinstance(own, Records) else change(own, *theirs)

        fields = self._fields().items()
        return type(self)(**{n: None if v is None else changed(n, v) for n, v in fields})

    def take(self, index: Array | slice) -> Self:
        return self.map(lambda values: pick(values, index))

    def column(self, position: int) -> Self:
        """One column, of records whose arrays are matrices."""
        return self.map(lambda matrix: matrix[:, position] * 1.0)

    def take_or_empty(self, index: Array) -> Self:
        """Pick sums by position, where -1 stands for the sums of no rows."""
        return self.map(lambda values: np.concatenate([values, np.zeros_like(values[:1])])[index])

    def where(self, condition: Array, otherwise: Self) -> Self:
        """These records where the condition holds, and the other ones elsewhere."""
        choose: Callable[..., Any] = partial(np.where, condition)
        return self.map(choose, otherwise)

    def sum_by(self, group: Array, groups: int = 0) -> Self:
        """Add up the records that have the same number in `group`."""
        return self.map(lambda values: np.bincount(group, values, groups).astype(float, copy=False))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """An optional sum that only some of the parts have gathered is zero in the others."""

        def joined(name: str) -> Any:
            values = [getattr(part, name) for part in parts]
            if (model := next((value for value in values if value is not None), None)) is None:
                return None
            pairs = zip(values, parts, strict=True)
            values = [_zeros(model, len(part)) if value is None else value for value, part in pairs]
            return model.concat(values) if isinstance(model, Records) else np.concatenate(values)

        return parts[0] if len(parts) == 1 else cls(**{n: joined(n) for n in parts[0]._fields()})

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _zeros(model: Any, length: int) -> Any:
    zeros = np.zeros(length, dtype=bool)
    return model.map(lambda _: zeros) if isinstance(model, Records) else zeros

"""Which element of a score per class, such as Spark ML's `probability`, is the positive class's."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.config import Config
from evallib.config.base import spelling
from evallib.config.data import MOST_CLASSES
from evallib.errors import InputError
from evallib.inputs.cells import element, is_array, replaced, tidy
from evallib.inputs.columns import LABEL, InputColumn, decoded_columns, find_path
from evallib.inputs.decoder import Decoder
from evallib.inputs.source import Source
from evallib.inputs.values import YesNo, numbers
from evallib.stats.counts import NO, UNKNOWN, YES

_CLASSES = b"classes"


def with_classes(field: pa.Field, spark_metadata: Mapping[str, Any]) -> pa.Field:
    """Note the values that Spark ML's StringIndexer has numbered in a column, if it has."""
    values = spark_metadata.get("ml_attr", {}).get("vals", ())
    return (
        field.with_metadata({_CLASSES: json.dumps(values)})
        if 2 <= len(values) <= MOST_CLASSES + 1
        else field
    )


def index_columns(fields: Iterable[pa.Field], columns: Sequence[InputColumn]) -> list[InputColumn]:
    """The indexed columns, one of which may be the label's, if any score may need them."""
    named = {field.name: field for field in fields}
    paths = (find_path(x, named.values()) for x in columns if x.role == "score" and not x.steps)
    if not any(path and pa.types.is_nested(named[path[0]].type) for path in paths):
        return []
    noted = {name: (field.metadata or {}).get(_CLASSES) for name, field in named.items()}
    return [
        InputColumn(f"index_{at}", "check", "models", name, classes=tuple(json.loads(classes)))
        for at, (name, classes) in enumerate(noted.items())
        if classes
    ]


def with_positive_scores(source: Source, config: Config, read: Sequence[InputColumn]) -> Source:
    """Replace each array of scores by its element for the positive class."""
    scores = [column for column in decoded_columns(config).values() if column.role == "score"]
    indexes, position = [column for column in read if column.classes], None
    if config.label and any(is_array(x[y.alias].type) for x in source.sample for y in scores):
        label = Decoder(config).answers[LABEL]
        assert isinstance(label, YesNo)
        position = _position(source.sample, [x for x in indexes if len(x.classes) == 2], label)

    def chosen(table: pa.Table) -> pa.Table:
        for column in (column for column in scores if is_array(table[column.alias].type)):
            cells = element(table[column.alias], position or 0, column, length=2)
            if position is None:
                raise InputError(
                    f"{column} has a score for each class, and neither the label's values nor "
                    "Spark ML's metadata tell which is the positive one. Name it, as "
                    f"'{column.name}[0]' or '{column.name}[1]'."
                )
            table = replaced(table, column.alias, tidy(cells, column, config.input.timezone))
        return table.drop_columns([column.alias for column in indexes])

    return source.each(chosen)


def _position(sample: Sequence[pa.Table], indexes: list[InputColumn], label: YesNo) -> int | None:
    """Go by an index column that tallies with the labels, or else by labels of 0 and 1."""
    answers, noes = zip(*(label.read(table[LABEL]) for table in sample), strict=True)
    labels = np.concatenate(answers)
    shown, possible = set(), set()
    for column in indexes:
        index = np.concatenate([numbers(table[column.alias], str(column)) for table in sample])
        both = (labels != UNKNOWN) & np.isin(index, (0, 1))
        seen = set(zip(index[both].astype(int).tolist(), labels[both].tolist(), strict=True))
        named = set(enumerate(label.meanings(column.classes).tolist()))
        # One class needs the indexes' names as well. Names alone may be those of any feature.
        shown |= _fitting(seen if len(seen) > 1 else seen | named) if seen else set()
        possible |= _fitting(seen or named)
    positive = set(map(spelling, label.positive or ["1"]))
    values = positive.union(map(spelling, label.negative), *noes)
    by_value = {int(x == "1") for x in positive if values <= {"0", "1"} or values <= {"-1", "1"}}
    told = shown or (by_value and by_value | possible)
    return told.pop() if len(told) == 1 else None


def _fitting(pairs: set[tuple[int, int]]) -> set[int]:
    """The positions for the positive class that some pairs of an index and a label allow."""
    return {at for at in (0, 1) if pairs <= {(at, YES), (1 - at, NO)}}

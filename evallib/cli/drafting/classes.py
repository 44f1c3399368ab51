"""Guessing whether an input's label has more than two classes, and which columns score them."""

from dataclasses import dataclass

import pyarrow as pa

from evallib.config.base import spelling
from evallib.config.data import MOST_CLASSES
from evallib.inputs.cells import is_array
from evallib.inputs.roles import LABEL_WORDS, PREDICTION_WORDS, SCORE_WORDS, Roles, words_in
from evallib.inputs.values import BLANKS, cohort_values, is_text, value_type
from evallib.stats.cohorts import listing_order
from evallib.stats.keys import MISSING, Keys


@dataclass(frozen=True)
class ClassRoles:
    label: str
    classes: list[str]
    scores: list[dict[str, str]]
    """For each model that has a column for each class, those columns."""
    nested: list[str]
    """The columns that hold a score for each class."""
    predictions: list[str]
    order_matters: bool
    """Whether an array's elements can be told only by the order of the classes."""

    @property
    def columns(self) -> set[str]:
        scores = (x for own in self.scores for x in own.values())
        return {self.label, *scores, *self.nested, *self.predictions}


def guess_classes(table: pa.Table, two_class: Roles) -> ClassRoles | None:
    """The label is a column of a few values that is named as one, or that names some scores."""
    values = {name: x for name in table.column_names if (x := _few_values(table[name]))}
    fractions = [x.name for x in table.schema if pa.types.is_floating(x.type)]
    named_binary = any(words_in(name) & LABEL_WORDS for name in two_class.labels)
    found = []
    for name, classes in values.items():
        if classes[2:] and not words_in(name) & PREDICTION_WORDS:
            scores, named = _named_after(classes, fractions), bool(words_in(name) & LABEL_WORDS)
            found += [(named, bool(scores), name, scores)] if scores or named > named_binary else []
    if not found:
        return None
    *_, label, scores = max(found, key=lambda x: x[:2])
    classes = values.pop(label)
    alike = [name for name, x in values.items() if {*map(spelling, x)} <= {*map(spelling, classes)}]
    # Any column of small numbers looks like classes that are numbered.
    predictions = [x for x in alike if words_in(x) & PREDICTION_WORDS or not classes[0].isdecimal()]
    nested = [
        x for x in table.schema if pa.types.is_nested(x.type) and words_in(x.name) & SCORE_WORDS
    ]
    nested = [field for field in nested if "raw" not in words_in(field.name)]
    unnamed = any(is_array(x.type) and not _names_classes(x.type) for x in nested)
    in_order = classes == [str(at) for at in range(len(classes))]
    return ClassRoles(
        label, classes, scores, [x.name for x in nested], predictions, unnamed and not in_order
    )


def _names_classes(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_type") and pa.types.is_struct(kind.value_type)


def _few_values(cells: pa.ChunkedArray) -> list[str]:
    kind = value_type(cells.type)
    if not (is_text(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return []
    keys = Keys({"": cohort_values(cells)}, len(cells)).distinct()[0]
    if len(keys) > min(MOST_CLASSES, len(cells) / 2):
        return []
    names = keys.take(listing_order(keys, {"": ()}))[""].text().to_pylist()
    return [name for name in names if name != MISSING and spelling(name) not in BLANKS]


def _named_after(classes: list[str], columns: list[str]) -> list[dict[str, str]]:
    """Each set of columns whose names are the classes' with the same text round them."""
    folded, first = {x.casefold(): x for x in columns}, classes[0].casefold()
    forms = (x.rpartition(first) for x in folded if first in x)
    sets = (
        {x: folded.get(start + x.casefold() + end, "") for x in classes} for start, _, end in forms
    )
    return [own for own in sets if all(own.values())]

"""From one column with a score for each class to a column for each class.

Scores are bound to classes by name, by Spark ML's metadata, or by the order of `label.classes`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.base import spelling
from evallib.errors import InputError, quoted
from evallib.inputs.cells import is_array, replaced, undictionaried
from evallib.inputs.columns import LABEL, InputColumn, decoded_columns
from evallib.inputs.source import Source
from evallib.inputs.values import Classes, is_text, numbers
from evallib.stats.arrays import Array

UNLISTED = -np.inf
"""The score of a class that a row's map or list leaves out, as one of the top few would."""
_SCORE_FIELDS = ("prob", "probability", "proba", "p", "score", "confidence", "value")
_SPARKS_OWN = "__unknown"
"""The class that StringIndexer adds for values that it has not seen."""


def with_class_scores(source: Source, config: Config, read: Sequence[InputColumn]) -> Source:
    assert config.label
    columns = [column for column in decoded_columns(config).values() if column.by_class]
    label = Classes(config.classes, config.label.missing, str(decoded_columns(config)[LABEL]))
    indexes = [column for column in read if column.classes]
    indexed = _indexed_order(source.sample, indexes, label)

    def spread(table: pa.Table) -> pa.Table:
        for column in columns:
            classes = replace(label, missing=(), where=str(column))
            for at, scores in enumerate(_scores(table[column.alias], classes, indexed)):
                table = replaced(table, f"{column.alias}_{at}", pa.array(scores))
        return table.drop_columns([column.alias for column in (*columns, *indexes)])

    return source.each(spread)


def _indexed_order(
    sample: Sequence[pa.Table], indexes: Sequence[InputColumn], label: Classes
) -> Sequence[str] | None:
    """The classes in the order of a StringIndexer's column that tallies with the labels."""
    orders, known = set(), set(map(spelling, label.names))
    for column in indexes if sample else ():
        names = list(map(spelling, column.classes))
        index = np.concatenate([numbers(table[column.alias], str(column)) for table in sample])
        labels = np.concatenate([label.read(table[LABEL])[0] for table in sample])
        both = (labels < label.unknown) & np.isin(index, range(len(names)))
        seen = set(zip(index[both].astype(int).tolist(), labels[both].tolist(), strict=True))
        if len(known & set(names)) > 1 and all(
            names[x] == spelling(label.names[y]) for x, y in seen
        ):
            orders.add(column.classes)
    if len(orders) > 1:
        raise InputError(
            f"models: the columns {quoted(x.name for x in indexes)} number the classes in "
            "different orders. Drop those that the model was not trained on, or give each "
            "class's element under scores."
        )
    return min(orders, default=None)


def _scores(chunks: pa.ChunkedArray, classes: Classes, indexed: Sequence[str] | None) -> Array:
    """A row for each class. An input row that has no scores is NaN in them all."""
    cells, kind = undictionaried(chunks).combine_chunks(), chunks.type
    if cells.null_count == len(cells):
        return np.full((classes.unknown, len(cells)), np.nan)
    if pa.types.is_map(kind):
        return _named(
            cells.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), 1, classes
        )
    if pa.types.is_struct(kind) and not is_array(kind):
        return _fields(cells, classes)
    if not is_array(kind):
        raise InputError(
            f"{classes.where} has one value a row, and each class needs a score. Name a vector, "
            "an array or a map; or a column for each class, under scores; or a prediction."
        )
    if not pa.types.is_struct(kind) and pa.types.is_struct(kind.value_type):
        return _named(cells, _score_field(kind.value_type, classes.where), classes)
    numbered = [str(at) for at in range(classes.unknown)]
    # To Spark ML, the classes 0, 1, 2 are its vector's positions, however they are listed.
    by_number = pa.types.is_struct(kind) and set(map(spelling, classes.names)) == set(numbered)
    order = indexed or (numbered if by_number else classes.names)
    positions = replace(classes, missing=(_SPARKS_OWN,)).meanings(order)
    return _in_order(_matrix(cells, len(order), classes.where), positions, classes)


def _in_order(matrix: Array, positions: Array, classes: Classes) -> Array:
    if lacking := [x for at, x in enumerate(classes.names) if at not in positions]:
        raise InputError(
            f"{classes.where} has no score for {quoted(lacking)}, by Spark ML's metadata. "
            "Train on every class, or evaluate the model's prediction."
        )
    return matrix[np.argsort(positions, kind="stable")[: classes.unknown]]


def _matrix(cells: pa.Array, length: int, where: str) -> Array:
    """Arrays, or Spark ML's dense and sparse vectors, with a row for each element."""
    vector = pa.types.is_struct(cells.type)
    lists = pc.struct_field(cells, "values") if vector else cells
    held = pc.list_value_length(lists).cast(pa.int64())
    stated = (
        pc.struct_field(cells, "size").cast(pa.int64()) if vector else pa.nulls(len(cells), "int64")
    )
    sizes = pc.coalesce(stated, held).fill_null(0).to_numpy()
    if len(wrong := sizes[(sizes != length) & (sizes > 0)]):
        raise InputError(
            f"{where} holds arrays of length {wrong[0]}, for {length} classes. List every class "
            "in label.classes, in the model's order."
        )
    values = _numbers(lists.flatten(), where)
    if len(values) == length * len(cells):
        return values.reshape(-1, length).T
    lengths = held.fill_null(0).to_numpy()
    rows = np.repeat(np.arange(len(cells)), lengths)
    places = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    if (sparse := np.asarray(stated.is_valid())).any():
        places[sparse[rows]] = pc.struct_field(cells, "indices").filter(sparse).flatten().to_numpy()
    matrix = np.tile(np.where(sizes > 0, 0, np.nan), (length, 1))
    matrix[places, rows] = values
    return matrix


def _score_field(entry: pa.DataType, where: str) -> int:
    names = [field.name.casefold() for field in entry]
    found = [at for at, name in enumerate(names) if name in _SCORE_FIELDS]
    found = found or [at for at, field in enumerate(entry) if pa.types.is_floating(field.type)]
    if len(names) != 2 or len(found) != 1 or is_text(entry[found[0]].type):
        raise InputError(
            f"{where} lists entries with the fields {quoted(names)}. Give each a class and a "
            "number, such as label and prob."
        )
    return found[0]


def _named(lists: pa.Array, score_field: int, classes: Classes) -> Array:
    entries, rows = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
    positions, _ = classes.read(pa.chunked_array([pc.struct_field(entries, [1 - score_field])]))
    values, named = (
        _numbers(pc.struct_field(entries, [score_field]), classes.where),
        positions < classes.unknown,
    )
    listed = np.zeros((classes.unknown, len(lists)), dtype=bool)
    listed[positions[named], rows[named]] = True
    if listed.sum() < len(entries):
        raise InputError(
            f"{classes.where} gives some row two scores for a class, or one for none. Correct it."
        )
    matrix = np.full(listed.shape, np.nan)
    matrix[positions, rows] = values
    return _with_unlisted(matrix)


def _fields(cells: pa.StructArray, classes: Classes) -> Array:
    """A JSON object, or a Python dictionary, is read as a struct with a field for each key."""
    matrix = np.full((classes.unknown + 1, len(cells)), np.nan)
    for position, field in zip(
        classes.meanings([x.name for x in cells.type]), cells.flatten(), strict=True
    ):
        matrix[position] = np.fmax(matrix[position], _numbers(field, classes.where))
    return _with_unlisted(matrix[:-1])


def _with_unlisted(matrix: Array) -> Array:
    absent = np.isnan(matrix)
    matrix[absent & ~absent.all(axis=0)] = UNLISTED
    return matrix


def _numbers(values: pa.Array, where: str) -> Array:
    # Decimals go by way of text, as Arrow's cast to double is not the nearest double.
    text = pa.types.is_decimal(values.type)
    return numbers(pa.chunked_array([values.cast(pa.string()) if text else values]), where)

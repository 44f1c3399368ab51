"""Reading a dimension in which a row lists several values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.data import Dimension
from evallib.config.load import revised
from evallib.errors import InputError
from evallib.inputs.cells import is_array
from evallib.inputs.columns import DIMENSION
from evallib.inputs.source import Source
from evallib.inputs.values import cohort_values
from evallib.stats.arrays import changes
from evallib.stats.categorical import Categorical
from evallib.stats.keys import MISSING
from evallib.stats.lists import BETWEEN

MOST_VALUES = 100


def settle_lists(source: Source, config: Config) -> Config:
    """The config, with each dimension marked that the input's first rows show to be a list."""
    found = {
        name: config.dimensions.get(name, Dimension()).model_copy(update={"is_list": True})
        for at, name in enumerate(config.read_dimensions)
        if any(is_array(table[DIMENSION.format(at)].type) for table in source.sample)
    }
    return revised(config, dimensions=config.dimensions | found) if found else config


def listed_values(cells: pa.ChunkedArray, separator: str | None, where: str) -> Categorical:
    """Each row's distinct values, in order, as one text. A row that lists none is missing."""
    if is_array(cells.type):
        return Categorical.of(_joined(cells.combine_chunks(), where))
    coded = cohort_values(cells)
    return coded.respell(_joined(pc.split_pattern(coded.values, separator or BETWEEN), where))


def _joined(lists: pa.Array, where: str) -> pa.Array:
    single, owners = (
        cohort_values(pa.chunked_array([lists.flatten()])),
        pc.list_parent_indices(lists),
    )
    order, present = pc.sort_indices(single.values), ~single.equals(MISSING)
    ranks, count = np.argsort(order.to_numpy()).take(single.codes), max(len(order), 1)
    entries = np.sort((owners.to_numpy().astype(np.int64) * count + ranks)[present])
    rows, ranks = np.divmod(entries[changes(entries)], count)
    if (lengths := np.bincount(rows, minlength=len(lists))).max(initial=0) > MOST_VALUES:
        raise InputError(
            f"{where} lists {lengths.max():,} values in one row, and the limit is {MOST_VALUES}. "
            "Derive a dimension that keeps only the values of interest."
        )
    values = single.values.take(order).take(ranks)
    text = pc.binary_join(
        pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)), values), BETWEEN
    )
    return pc.if_else(lengths == 0, MISSING, text)

"""Dimensions in which a row has several values.

Until it is counted, such a row holds them all as one text, and so has one code like any other.
"""

import numpy as np
import pyarrow.compute as pc

from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical
from evallib.stats.keys import Keys

BETWEEN = "\ufdd0"
"""Unicode keeps this character out of all text that is exchanged."""


def exploded(keys: Keys, dimension: str | None) -> tuple[Keys, Array | slice]:
    """A record for each value that each one lists, and the positions that they come from."""
    if not dimension or not pc.any(pc.match_substring(keys[dimension].values, BETWEEN)).as_py():
        return keys, slice(None)
    codes, lists = keys[dimension].codes, pc.split_pattern(keys[dimension].values, BETWEEN)
    single, offsets = Categorical.of(lists.flatten()), lists.offsets.to_numpy()
    lengths = np.diff(offsets).take(codes)
    source = np.repeat(np.arange(len(keys)), lengths)
    shift = offsets.take(codes) - (np.cumsum(lengths) - lengths)
    column = single.take(np.arange(len(source)) + shift.take(source))
    return Keys(keys.take(source).dimensions | {dimension: column}, len(source)), source


def listing(column: Categorical, value: str) -> Array:
    """Mark the records that list a value."""
    enclosed = pc.binary_join_element_wise("", column.values, "", BETWEEN)
    return np.asarray(pc.match_substring(enclosed, BETWEEN + value + BETWEEN)).take(column.codes)


def longest(column: Categorical) -> int:
    return int(pc.max(pc.count_substring(column.trimmed().values, BETWEEN)).as_py() or 0) + 1

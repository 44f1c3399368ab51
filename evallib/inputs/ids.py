"""When two ids are the same person's."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.inputs import values
from evallib.inputs.cells import undictionaried
from evallib.inputs.columns import InputColumn
from evallib.stats.keys import MISSING

BETWEEN = "\0"
"""What parts the columns of one key. No id keeps it."""
WHY_ROUNDED = (
    "an id that was rounded to a float or by a spreadsheet, so that several people may share it. "
    "Export the ids again, as text or integers."
)
_ORDINARY = r"^[A-Za-z_-]{0,10}\d[\w-]{0,20}$"
"""An id that no rule changes. Looking for this first spares most rows the other patterns."""
_WHOLE_FLOAT = r"^(\d+)\.0+$"
"""An id as pandas writes it once another is missing."""
_HEXADECIMAL = r"(?i)^\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?$"
"""A GUID or a hash, in which letter case, hyphens and braces mean nothing."""
_ROUNDED = (
    r"^-?(\d([.,]\d+)?E\+\d+"  # by a spreadsheet
    r"|\d(\.\d+[eE]\+?|e\+)(1[6-9]|[2-9]\d)|9\.\d+[eE]\+?15|(9\d{15}|\d{17,})\.0)$"
)
"""An id that has been a number with too few digits for it, as a float is from 9e15 on."""
_HALF_WIDTH = {0xFF01 + at: ord("!") + at for at in range(94)}
"""From the letters and digits that a Chinese or Japanese keyboard may type to ASCII's."""
_EXACT_BELOW = {32: 2.0**24, 64: 2.0**53}
"""By a float's bits: from here on, neighbouring whole numbers are one float."""


def comparable(cells: pa.ChunkedArray, column: InputColumn) -> pa.ChunkedArray:
    """One spelling for each id, and null for none. An id that was rounded still shows it."""
    cells = undictionaried(cells)
    if pa.types.is_integer(cells.type):
        return cells.cast(pa.string())
    return pa.chunked_array([_spelled(chunk, column) for chunk in cells.chunks], pa.string())


def as_one(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One text for a key of several comparable ids, or null if any is."""
    return pc.binary_join_element_wise(*parts, BETWEEN) if parts[1:] else parts[0]


def shown(keys: pa.Array | pa.ChunkedArray, most: int = 6) -> list[str]:
    """The least of some keys, as a message gives them."""
    return [x.replace(BETWEEN, ", ") for x in keys.drop_null().unique().sort()[:most].to_pylist()]


def plainly_rounded(ids: pa.Array | pa.ChunkedArray) -> str | None:
    rounded = ids.filter(pc.match_substring_regex(ids, _ROUNDED))
    return str(pc.min(rounded)) if len(rounded) else None


def rounded_among(ids: pa.Array) -> str | None:
    """One of some distinct ids that was rounded, if any was."""
    # A spreadsheet also turns each digit after the fifteenth to 0. Eight such zeros are no chance.
    long = ids.filter(pc.match_substring_regex(ids, r"^\d{16,}$"))
    ends = "".join(pc.utf8_slice_codeunits(long[:1000], 15).to_pylist())
    return plainly_rounded(ids) or (str(pc.min(long)) if re.fullmatch("0{8,}", ends) else None)


def _spelled(cells: pa.Array, column: InputColumn) -> pa.Array:
    if pa.types.is_floating(cells.type):
        text, floats = values.as_names(cells), cells.to_numpy(zero_copy_only=False)
        if (rounded := np.abs(floats) >= _EXACT_BELOW[cells.type.bit_width]).any():
            text = pc.replace_with_mask(text, rounded, np.char.mod("%.16E", floats[rounded]))
    else:
        text = cells.cast(pa.string())
    odd = pc.invert(pc.match_substring_regex(text, _ORDINARY)).fill_null(False)
    if not odd.true_count:
        return text
    return pc.replace_with_mask(text, odd, _respelled(text.filter(odd), column))


def _respelled(text: pa.Array, column: InputColumn) -> pa.Array:
    text = values.as_names(text)
    if (wide := pc.match_substring_regex(text, r"[\x{ff01}-\x{ff5e}]")).true_count:
        narrow = [x.translate(_HALF_WIDTH) for x in text.filter(wide).to_pylist()]
        text = pc.replace_with_mask(text, wide, pa.array(narrow))
    plain = pc.if_else(
        pc.match_substring_regex(text, _HEXADECIMAL),
        pc.ascii_lower(pc.replace_substring(pc.ascii_trim(text, "{}"), "-", "")),
        pc.replace_substring_regex(text, _WHOLE_FLOAT, r"\1"),
    )
    text = pc.if_else(pc.match_substring_regex(text, _ROUNDED), text, plain)
    text = pc.if_else(pc.equal(text, MISSING), None, text)
    return text if column.names_cohorts else values.filled(text)

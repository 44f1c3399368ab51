"""When two ids are the same person's. The patterns suit both Arrow and Java."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.inputs import values
from evallib.inputs.columns import InputColumn
from evallib.stats.categorical import Categorical
from evallib.stats.keys import MISSING

WHOLE_FLOAT = r"^(\d+)\.0+$"
"""An id as pandas writes it once another is missing."""
HEXADECIMAL = r"(?i)^\s*\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?\s*$"
"""A GUID or a hash, in which letter case, hyphens and braces mean nothing."""
ROUNDED = (
    r"^\s*-?(\d([.,]\d+)?E\+\d+"  # by a spreadsheet
    r"|\d(\.\d+[eE]\+?|e\+)(1[6-9]|[2-9]\d)|9\.\d+[eE]\+?15|(9\d{15}|\d{17,})\.0)\s*$"
)
"""An id that has been a number with too few digits for it, as a float is from 9e15 on."""
EXACT_BELOW = {32: 2.0**24, 64: 2.0**53}
"""By a float's bits: from here on, neighbouring whole numbers are one float."""
AS_ROUNDED = "%.16E"
WHY_ROUNDED = (
    "an id that was rounded to a float or by a spreadsheet, so that several people may share it. "
    "Export the ids again, as text or integers."
)


def comparable(cells: pa.ChunkedArray, column: InputColumn) -> Categorical:
    """One spelling for each id, and MISSING for none. An id that was rounded still shows it."""
    if pa.types.is_floating(cells.type):
        floats = cells.to_numpy()
        if (rounded := np.abs(floats) >= EXACT_BELOW[cells.type.bit_width]).any():
            exact = values.cohort_values(cells).text().cast(pa.string())
            cells = pa.chunked_array([pc.if_else(rounded, np.char.mod(AS_ROUNDED, floats), exact)])
    coded = values.cohort_values(cells)
    text = coded.values
    plain = pc.if_else(
        pc.match_substring_regex(text, HEXADECIMAL),
        pc.ascii_lower(pc.replace_substring(pc.ascii_trim(text, "{}"), "-", "")),
        pc.replace_substring_regex(text, WHOLE_FLOAT, r"\1"),
    )
    text = pc.if_else(pc.match_substring_regex(text, ROUNDED), text, plain)
    return coded.respell(text if column.names_cohorts else values.filled(text).fill_null(MISSING))


def rounded_among(ids: pa.Array) -> str | None:
    """One of some distinct ids that was rounded, if any was."""
    if len(rounded := ids.filter(pc.match_substring_regex(ids, ROUNDED))):
        return str(rounded[0])
    # A spreadsheet also turns each digit after the fifteenth to 0. Eight such zeros are no chance.
    long = ids.filter(pc.match_substring_regex(ids, r"^\d{16,}$"))
    ends = "".join(pc.utf8_slice_codeunits(long[:1000], 15).to_pylist())
    return str(long[0]) if re.fullmatch("0{8,}", ends) else None

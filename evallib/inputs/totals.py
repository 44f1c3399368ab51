"""Rows of totals among the rows of a spreadsheet, which are no people."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError, quoted
from evallib.inputs.columns import InputColumn

TOTAL = InputColumn("total", "check", "input.total_rows", "\0total")
"""What a reader adds to its rows: the words that make one look like a total, or null."""

_ANYWHERE = "sub-?totals?|grand totals?|sous-total|total général|zwischensumme|[小合总][计計]"
_AT_THE_START = f"{_ANYWHERE}|totals?|totale|totaal|summe|gesamt|(gesamt)?ergebnis|итого|汇总|集計"


def may_hold_totals(text: bytes) -> bool:
    return bool(pc.match_substring_regex(text.decode(), _AT_THE_START, ignore_case=True).as_py())


def totals_in(rows: pa.Table) -> pa.ChunkedArray:
    """`Subtotal` counts in any cell, and `Total` or `North Total` in the first filled one."""
    texts = [pc.utf8_trim(cells.cast(pa.string()), " \t\xa0:") for cells in rows.columns]
    first = reduce(pc.coalesce, (_if_like(text, ".+") for text in texts))
    named = f"(.* )?({_AT_THE_START})|({_AT_THE_START})(:| for| of) .*|({_ANYWHERE}) .*"
    return pc.coalesce(_if_like(first, named), *(_if_like(text, _ANYWHERE) for text in texts))


def _if_like(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.if_else(pc.match_substring_regex(text, f"(?is)^({pattern})$"), text, None)


def without_totals(table: pa.Table) -> pa.Table:
    return table.filter(table[TOTAL.alias].is_null())


def refuse_totals(table: pa.Table) -> pa.Table:
    if len(found := table[TOTAL.alias].drop_null()):
        raise InputError(
            f"input: some rows look like totals: {quoted(found.unique().to_pylist())}. "
            "Set input.total_rows to drop, or to keep if each is a person."
        )
    return table.drop_columns(TOTAL.alias)

"""Writing a query's result to a file. In each format that a spreadsheet opens, text stays text."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from shutil import get_terminal_size
from typing import Any

import duckdb

from evallib.errors import ConfigError
from evallib.lake.dialects import DUCKDB
from evallib.tables.formats import FORMULA_START

Writer = Callable[[duckdb.DuckDBPyRelation, Path], None]
_TABLE_ROWS = 1000
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH, _EXACT_BELOW = 1_048_576, 16_384, 32_767, 10**15
"""Excel's own limits."""
_AS_THEY_ARE = r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(.*\)|DOUBLE|FLOAT|BOOLEAN|DATE"


def as_table(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    width = get_terminal_size().columns if sys.stdout.isatty() else 1_000_000
    with path.open("w", encoding="utf-8") as file, redirect_stdout(file):
        relation.show(max_rows=_TABLE_ROWS, max_width=width)


def as_csv(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    """A spreadsheet would run text that starts as a formula does, so it gets an apostrophe."""

    def cell(column: str, kind: str) -> str:
        if not kind.startswith(("VARCHAR", "ENUM", "JSON")):
            return column
        text = f"CAST({column} AS VARCHAR)"
        runs = f"regexp_matches({text}, {DUCKDB.text(FORMULA_START)})"
        return f"CASE WHEN {runs} THEN '''' ELSE '' END || {text}"

    names = [f"'{name}" if re.search(FORMULA_START, name) else name for name in relation.columns]
    _mapped(relation, cell, names).write_csv(str(path), header=True)


def as_json(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    """JSON has no infinity, which a threshold can be, so that is written as text."""

    def cell(column: str, kind: str) -> str:
        if kind not in ("DOUBLE", "FLOAT"):
            return column
        text = f"to_json(CAST({column} AS VARCHAR))"
        return f"CASE WHEN isfinite({column}) THEN to_json({column}) ELSE {text} END"

    copy = f"COPY evallib_result TO {DUCKDB.text(str(path))} (FORMAT json, ARRAY true)"
    _mapped(relation, cell, relation.columns).query("evallib_result", copy)


def _mapped(
    relation: duckdb.DuckDBPyRelation, cell: Callable[[str, str], str], names: list[str]
) -> duckdb.DuckDBPyRelation:
    columns = enumerate(zip(relation.types, names, strict=True), start=1)
    return relation.project(
        ", ".join(f"{cell(f'#{at}', str(kind))} AS {DUCKDB.name(n)}" for at, (kind, n) in columns)
    )


def as_xlsx(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Each cell is typed, so no text is taken for a formula, a number, a date or a link."""
    from xlsxwriter import Workbook

    def cell(column: str, kind: str) -> str:
        if kind.startswith("TIMESTAMP") and not kind.endswith("]"):
            return f"CAST({column} AS TIMESTAMP)"
        return column if re.fullmatch(_AS_THEY_ARE, kind) else f"CAST({column} AS VARCHAR)"

    names = relation.columns
    rows = _mapped(relation, cell, names).limit(_SHEET_ROWS).fetchall()
    if len(rows) >= _SHEET_ROWS or len(names) > _SHEET_COLUMNS:
        raise ConfigError(
            f"A sheet holds {_SHEET_ROWS - 1:,} rows. Narrow the query, or write CSV."
        )
    with Workbook(str(path), {"constant_memory": True, "tmpdir": str(path.parent)}) as book:
        sheet, bold = book.add_worksheet("result"), book.add_format({"bold": True})
        formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": x}) for kind, x in formats.items()}
        for at, name in enumerate(names):
            width = max(len(str(x or "")) for x in (name, *(row[at] for row in rows[:100])))
            sheet.set_column(at, at, min(width + 2, 50))
            _write_cell(sheet, 0, at, name, bold)
        for line, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                _write_cell(sheet, line, at, value, styles.get(type(value)))
        sheet.freeze_panes(1, 0)


def _write_cell(sheet: Any, line: int, at: int, value: Any, style: Any) -> None:
    number = isinstance(value, int | float | Decimal) and math.isfinite(value)
    if isinstance(value, bool):
        sheet.write_boolean(line, at, value)
    elif number and (isinstance(value, float) or abs(value) < _EXACT_BELOW):
        sheet.write_number(line, at, value)
    elif isinstance(value, date) and value.year >= 1900:
        sheet.write_datetime(line, at, value, style)
    elif len(text := "" if value is None else str(value)) > _CELL_LENGTH:
        raise ConfigError(
            f"A cell holds {_CELL_LENGTH:,} characters, and column {at + 1} has more. "
            "Leave it out, or write CSV."
        )
    elif text.startswith("<r>"):  # XlsxWriter would take this for its own markup
        sheet.write_rich_string(line, at, "<", "r", text[2:])
    elif text:
        sheet.write_string(line, at, text, style)


WRITERS: dict[str, Writer] = {"table": as_table, "csv": as_csv, "json": as_json, "xlsx": as_xlsx}

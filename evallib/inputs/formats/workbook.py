"""An Excel workbook. Its sheet is put into CSV, so that titles and totals are met in one way."""

import csv
import io
from functools import partial
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from evallib.engine.storage import read_bytes
from evallib.errors import InputError, quoted, suggest
from evallib.inputs.columns import folded
from evallib.inputs.files import File
from evallib.inputs.formats import FileSet
from evallib.inputs.formats.delimited import DelimitedFile
from evallib.inputs.formats.header import MOST_TITLE_ROWS


class WorkbookFile(DelimitedFile):
    packed = True

    def __init__(self, file_set: FileSet, file: File) -> None:
        self.file_set, self.file = file_set, file
        try:
            self._text = self._as_csv(read_bytes(file_set.filesystem, file.path))
        except (CalamineError, OSError) as error:
            raise self.unreadable("a workbook", error) from error
        super().__init__(file_set, file)

    def open(self) -> pa.NativeFile:
        return pa.BufferReader(self._text)

    def encoding_of(self, start: bytes) -> str:
        return "utf-8"

    def _as_csv(self, stored: bytes) -> bytes:
        sheet = self._sheet(CalamineWorkbook.from_filelike(io.BytesIO(stored)))
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        # A cell that is merged down a column holds the value of each of those rows.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        text, given = io.StringIO(), self.file_set.location
        written = ([_written(cell, given.decimal or ".") for cell in row] for row in rows)
        csv.writer(text, delimiter=given.separator or ",").writerows(written)
        return text.getvalue().encode()

    def _sheet(self, book: CalamineWorkbook) -> CalamineSheet:
        """The sheet that the config names, or else the visible one with most of its columns."""
        setting = f"{self.file_set.section}.sheet"
        load = partial(book.get_sheet_by_name, load_merged_cells=True)
        if given := self.file_set.location.sheet:
            if given not in book.sheet_names:
                advice = suggest(given, book.sheet_names)
                raise InputError(f"{setting}: {self.file.path} has no sheet {given!r}. {advice}")
            return load(given)
        wanted = set(map(folded, self.file_set.names))
        shown = (x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible)
        by_merit: dict[int, list[CalamineSheet]] = {}
        for sheet in map(load, shown):
            rows = sheet.to_python(nrows=MOST_TITLE_ROWS)
            found = (len(wanted.intersection(folded(str(x)) for x in row)) for row in rows)
            by_merit.setdefault(max(found, default=-1), []).append(sheet)
        best, *rivals = by_merit[max(by_merit)]
        if rivals:
            names = quoted(sheet.name for sheet in (best, *rivals))
            raise InputError(f"{self.file.path} has the sheets {names}. Choose one in {setting}.")
        return best


def _written(cell: object, decimal: str) -> object:
    """Whole numbers are stored as floats, with 15 digits. An error, as #N/A, stays as it shows."""
    if isinstance(cell, float):
        return (f"{cell:.15g}" if cell.is_integer() else repr(cell)).upper().replace(".", decimal)
    return getattr(cell, "value", cell)

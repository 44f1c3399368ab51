"""CSV and TSV as people and spreadsheets save them. Every cell is read as text."""

import re
from collections.abc import Iterator
from functools import cached_property, reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from evallib.errors import InputError, quoted
from evallib.inputs.columns import InputColumn, folded, not_found
from evallib.inputs.decimals import DOUBTFUL, OPEN, mark_shown
from evallib.inputs.files import File, Split
from evallib.inputs.formats import FileSet
from evallib.inputs.formats.header import find_header
from evallib.inputs.formats.quoting import Quoting
from evallib.inputs.formats.text import TextFile, count_lines
from evallib.inputs.totals import TOTAL, may_hold_totals, totals_in

_CODED = pa.dictionary(pa.int32(), pa.string())
_ESCAPES = ' Set {}.escape to backslash if \\" stands for a quote, or to quote if it does not.'
_SUMS = ("sum", "average", "mean")


class _Fault(Exception):
    """Something wrong at an offset in a block."""


class DelimitedFile(TextFile):
    untyped = True

    def __init__(self, file_set: FileSet, file: File) -> None:
        super().__init__(file_set, file)
        header = find_header(self.head, file_set.names, file_set.location.separator)
        if header is None:
            raise InputError(
                f"{file.path} has no header row. Its first line must name the columns."
            )
        self.header = header
        self.schema = pa.schema((name, pa.string()) for name in header.names)

    @cached_property
    def decimal_mark(self) -> str:
        """The mark that the first rows show: in the config's columns, or else in any."""
        named = {folded(name) for name in self.file_set.names}
        columns = [at for at, name in enumerate(self.header.names) if folded(name) in named]
        rows = [row for row in self.header.rows if len(row) == len(self.header.names)]
        texts = [row[at] for row in rows for at in columns], [x for row in rows for x in row]
        shown = (mark_shown([pa.array(cells, pa.string())]) for cells in texts)
        # Files with semicolons come from places where 1.234 is over a thousand.
        return next(filter(None, shown), DOUBTFUL if self.header.separator == ";" else OPEN)

    @cached_property
    def quoting(self) -> Quoting:
        if given := self.file_set.location.escape:
            return Quoting(self.header.separator, given)
        rows = self.head.encode()[self.header.length :]
        return Quoting.of(self.header.separator, self.file.path, rows, self.short)

    def record_start(self, window: bytes) -> int | None:
        return self.quoting.record_start(window, self.file_set.tuning.record_bytes)

    def names_for(self, column: InputColumn) -> list[str]:
        names = [TOTAL.name] if column == TOTAL else super().names_for(column)
        if not names and column.role != "sql":
            raise not_found(column, self.fields, self.file.path)
        return names

    def read(
        self, split: Split, names: list[str], repetitive: set[str], batch_rows: int
    ) -> Iterator[pa.Table]:
        start, end = self.span(split)
        blocks = self.blocks(start, end, batch_rows)
        held, lines = next(blocks, None), 0
        if held is not None and not start:
            lines, held = count_lines(held[: self.header.length]), held[self.header.length :]
        while held is not None:
            following = next(blocks, None)
            # A short block joins the one before it, so that a footer stays whole.
            if following is not None and len(following) < self.head_bytes // 4:
                held += following
                continue
            records = held
            try:
                if following is None and end == self.file.size:
                    records = held = self._without_footer(held)
                records, rest = self._whole_records(held, final=following is None)
                if records.strip():
                    yield self._table(records, names, repetitive)
            except _Fault as fault:
                offset, what = fault.args
                if b'\\"' in held[offset : offset + self.head_bytes]:
                    what += _ESCAPES.format(self.file_set.section)
                raise self.fault(start, lines + count_lines(held[:offset]), what) from None
            lines += count_lines(records)
            held = None if following is None else rest + following

    def _whole_records(self, text: bytes, final: bool) -> tuple[bytes, bytes]:
        """Split off the last record if it is unfinished. pyarrow would not notice a stray quote."""
        text += b"\n" if final else b""
        cut, most = self.quoting.records_end(text), self.file_set.tuning.record_bytes
        if len(text) - cut > (0 if final else most):
            raise _Fault(
                cut,
                f"a quote is opened and not closed, or the row is over {most:,} bytes long, in "
                f'{_shown(text[cut:])}. Close it, or write a quote within a quoted cell as "".',
            )
        return text[:cut], text[cut:]

    def _without_footer(self, text: bytes) -> bytes:
        """Drop the rows that the config calls a footer. Unasked, refuse one that looks like it."""
        count = self.file_set.location.footer_rows
        blank = f" \t\r\n\x1a{self.header.separator}".encode()

        def last_row(text: bytes) -> int:
            body = text.rstrip(blank)
            return max(body.rfind(b"\n"), body.rfind(b"\r")) + 1

        text = text.rstrip(b"\x1a")  # the end of a file, to DOS
        for _ in range(count or 0):
            text = text[: last_row(text)]
        if count is None:
            row = text[last_row(text) :].decode().strip("\r\n").partition("\n")[0]
            cells = [folded(cell.strip(' "')) for cell in row.split(self.header.separator)]
            words = [cell for cell in cells if cell]
            total = words and words[0].rstrip(":") in _SUMS
            note = len(cells) > 2 and words == cells[:1] and re.search(r":| .* ", words[0])
            whole = not row.count('"') % 2  # and not the end of a cell of several lines
            if (total or note) and whole and text.lower().count(words[0].encode()) <= 1:
                raise _Fault(
                    last_row(text),
                    f"{_shown(row.encode())} looks like a total or a note. Set "
                    f"{self.file_set.section}.footer_rows to 1 to drop it, or to 0 to keep it.",
                )
        return text

    def _table(self, records: bytes, names: list[str], repetitive: set[str]) -> pa.Table:
        header, records = self.header.names, self.quoting.standard(records)
        stored = [name for name in names if name != TOTAL.name]
        kinds = {header.index(x): _CODED if x in repetitive else pa.string() for x in stored}
        table = self._parse(records, kinds or {0: _CODED})
        table = table.rename_columns([header[int(at)] for at in table.column_names])
        odd = pc.any(_spelled(table.columns[-1], "", table.column_names[-1])).as_py()
        totals = TOTAL.name in names and may_hold_totals(records)
        if not (odd or totals):
            return table
        # Rows with nothing in them, and the headers of files that were joined, are no rows.
        every = self._parse(records, dict.fromkeys(range(len(header)), _CODED))
        empty = reduce(pc.and_, (_spelled(cells, "") for cells in every.columns))
        again = reduce(pc.and_, map(_spelled, every.columns, header))
        table = table.append_column(TOTAL.name, totals_in(every)) if totals else table
        return table.filter(pc.invert(pc.or_(empty, again)))

    def _parse(self, records: bytes, kinds: dict[int, pa.DataType]) -> pa.Table:
        ragged: list[csv.InvalidRow] = []

        def judge(row: csv.InvalidRow) -> str:
            if row.text.strip(f' \t"{self.header.separator}'):
                ragged.append(row)
            return "error" if ragged else "skip"

        try:
            return csv.read_csv(
                pa.py_buffer(records),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(records) + 1,
                    column_names=[str(at) for at in range(len(self.header.names))],
                ),
                csv.ParseOptions(
                    delimiter=self.header.separator,
                    newlines_in_values=True,
                    invalid_row_handler=judge,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types={str(at): kind for at, kind in kinds.items()},
                    include_columns=[str(at) for at in kinds],
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            if not ragged:
                raise self.unreadable("CSV", error) from error
        row, text = ragged[0], ragged[0].text.encode()
        found = re.search(rb"(?<![^\r\n])" + re.escape(text) + rb"[\r\n]", records)
        raise _Fault(
            found.start() if found else 0,
            f"{_shown(text)} has {row.actual_columns} cells, and the header has "
            f"{row.expected_columns}. Correct the row, and quote any cell that holds "
            f"{self.header.separator!r}. For notes below the table, set "
            f"{self.file_set.section}.footer_rows.",
        )


def _spelled(cells: pa.ChunkedArray, *texts: str) -> pa.Array:
    """Which cells hold one of the texts, whatever the spaces round them."""
    array = cells.combine_chunks()
    coded = pa.types.is_dictionary(array.type)
    trimmed = pc.utf8_trim(array.dictionary if coded else array, " \t\xa0\ufeff")
    found = pc.is_in(trimmed, pa.array(texts))
    found = found.take(array.indices) if coded else pc.if_else(array.is_null(), None, found)
    return found.fill_null("" in texts)


def _shown(text: bytes) -> str:
    return quoted(text[:200].decode(errors="ignore").splitlines()[:1])

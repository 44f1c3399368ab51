"""CSV and TSV as people and spreadsheets save them. Every cell is read as text."""

import re
from collections.abc import Iterator
from functools import cached_property, reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from evallib.errors import InputError, quoted
from evallib.inputs.columns import folded
from evallib.inputs.decimals import DOUBTFUL, OPEN, mark_shown
from evallib.inputs.files import File, Split
from evallib.inputs.formats import FileSet
from evallib.inputs.formats.header import find_header
from evallib.inputs.formats.text import TextFile, count_lines

_CODED = pa.dictionary(pa.int32(), pa.string())
_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|average|mean|gesamt|summe|totale?|totaal|合计|总计|合計|итого"
)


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
        self._mark = mark = f"\\x{ord(header.separator):02x}"
        # A quote counts only at the start of a cell. One that spans lines must end its cell, or
        # two stray quotes would swallow the rows between them.
        rest = f"[^{mark}\\r\\n]*"
        self._cell = (
            f'(?: *"[^"]*(?:""[^"]*)*" *| *"[^"\\r\\n]*"[^"{mark}\\r\\n]{rest}'
            f'| *(?:[^ "{mark}\\r\\n]{rest})?)'
        )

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

    def record_start(self, following: bytes) -> int:
        # A lone quote before a separator or line end can only be a closing one, so that what
        # follows is outside quotes. Should there be none, a wrong cut shows as an unclosed quote.
        closing = f'[^"{self._mark}\\r\\n ]"(?:{self._mark}{self._cell})*(?:\\r?\\n|\\r)'
        found = re.search(closing.encode(), following) if b'"' in following else None
        return found.end() if found else super().record_start(following)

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
            if following is not None and len(following) < 1 << 16:  # keep a footer in one block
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
                raise self.fault(start, lines + count_lines(held[:offset]), what) from None
            lines += count_lines(records)
            held = None if following is None else rest + following

    def _whole_records(self, text: bytes, final: bool) -> tuple[bytes, bytes]:
        """Split off the last record if it is unfinished. pyarrow would not notice a stray quote."""
        text += b"\n" if final else b""
        if b'"' not in text:
            cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        else:
            records = f"\\A(?:(?:{self._cell}{self._mark})*{self._cell}[\\r\\n])*"
            rest = pc.replace_substring_regex(pa.array([text]), records, "", max_replacements=-1)
            cut = len(text) - rest[0].as_buffer().size
        if len(text) - cut > (0 if final else self.file_set.tuning.text_block_bytes):
            raise _Fault(
                cut,
                f"a quote is opened and not closed, in {_shown(text[cut:])}. Close it, or write "
                'a quote within a quoted cell as "".',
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
            total = words and _TOTAL.fullmatch(words[0].rstrip(":"))
            note = len(cells) > 2 and words == cells[:1] and re.search(r":| .* ", words[0])
            if (total or note) and text.lower().count(words[0].encode()) <= 1:
                raise _Fault(
                    last_row(text),
                    f"{_shown(row.encode())} looks like a total or a note. Set "
                    f"{self.file_set.section}.footer_rows to 1 to drop it, or to 0 to keep it.",
                )
        return text

    def _table(self, records: bytes, names: list[str], repetitive: set[str]) -> pa.Table:
        header = self.header.names
        if b' "' in records:  # pyarrow takes a quote after a space for part of the cell
            spaced = f'(^|[{self._mark}\\r\\n]) *("[^"]*(?:""[^"]*)*")'
            records = pc.replace_substring_regex(pa.array([records]), spaced, r"\1\2")[0].as_py()
        kinds = {header.index(x): _CODED if x in repetitive else pa.string() for x in names}
        table = self._parse(records, kinds or {0: _CODED})
        first = table.column_names[-1]
        if pc.any(_spelled(table[first], "", header[int(first)])).as_py():
            # Rows with nothing in them, and the headers of files that were joined, are no rows.
            every = self._parse(records, dict.fromkeys(range(len(header)), _CODED))
            empty = reduce(pc.and_, (_spelled(cells, "") for cells in every.columns))
            again = reduce(pc.and_, map(_spelled, every.columns, header))
            table = table.filter(pc.invert(pc.or_(empty, again)))
        return table.rename_columns([header[int(at)] for at in table.column_names])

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

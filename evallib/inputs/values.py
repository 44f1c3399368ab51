"""What a cell means: as a number, as an answer, or as the name of a cohort."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.base import spelling
from evallib.config.data import Dimension
from evallib.errors import InputError, quoted
from evallib.stats.arrays import Array, frequencies, lookup
from evallib.stats.categorical import Categorical
from evallib.stats.counts import NO, UNKNOWN, YES
from evallib.stats.keys import MISSING

BLANKS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", ".")
NOTHING = (*BLANKS, "none", "nat", "-")
_MOST_SPELLINGS = 1000
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"


def is_text(kind: pa.DataType) -> bool:
    return value_type(kind) in (pa.string(), pa.large_string(), pa.string_view())


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def filled(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Trimmed text, with null for each way of writing that a number or a date is missing."""
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(NOTHING)), None, text)


def numbers(column: pa.ChunkedArray, where: str) -> Array:
    """Doubles, with NaN where a cell is empty."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    try:
        doubles = column.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        doubles = _parse_numbers(column, where)
    return doubles.to_numpy()


def _parse_numbers(column: pa.ChunkedArray, where: str) -> pa.ChunkedArray:
    text = filled(column)
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64())
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, r"[\s\p{Zs}]*%$", "e-2")  # so that 70% is exactly 0.7
    wrong = column.filter(pc.invert(pc.match_substring_regex(text, _NUMBER)))
    if len(wrong):
        examples = wrong.unique()[:6].to_pylist()
        advice = "Correct them, leave them empty, or drop their rows with input.where."
        if re.fullmatch(r"[-+]?[\d.]*,[\d.,]+", examples[0].strip()):
            advice = 'Say whether a file\'s decimal mark is "." or "," with input.decimal.'
        raise InputError(f"{where} holds values that are no numbers: {quoted(examples)}. {advice}")
    return text.cast(pa.float64())


def cohort_values(column: pa.ChunkedArray) -> Categorical:
    """The user's own text, less the spaces round it. Only an empty cell is missing."""
    coded = Categorical.of(column)
    return coded.respell(as_names(coded.values))


def as_names(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        # pandas stores a column of integers as floats once one of them is missing.
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**62))
        integers = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
        others = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
        values = pc.coalesce(integers, others)
    text = pc.utf8_trim_whitespace(_as_it_looks(values.cast(pa.string()).fill_null("")))
    return pc.if_else(pc.equal(text, ""), MISSING, text)


def _as_it_looks(text: pa.Array) -> pa.Array:
    """Drop differences that cannot be seen: no-break spaces, NULs, and accents stored apart."""
    odd = pc.match_substring_regex(text, r"[\x00\xa0\p{Mn}\x{1100}-\x{11ff}]")
    if not pc.any(odd).as_py():
        return text
    # Older releases of Arrow cannot compose accents, and a cohort's id rests on its name.
    plain = (x.replace("\xa0", " ").replace("\0", "") for x in text.filter(odd).to_pylist())
    return pc.replace_with_mask(text, odd, pa.array(unicodedata.normalize("NFC", x) for x in plain))


def bands(column: pa.ChunkedArray, dimension: Dimension, where: str) -> Categorical:
    values, bins = numbers(column, where), dimension.bins
    edges = np.array(bins, dtype=np.float32 if column.type == pa.float32() else np.float64)
    codes = np.where(np.isnan(values), len(bins) + 1, np.searchsorted(edges, values, side="right"))
    return Categorical(codes.astype(np.uint16), pa.array([*dimension.band_names, MISSING]))


@dataclass(frozen=True)
class Classes:
    """The classes that a label or a prediction may name."""

    names: tuple[str, ...]
    missing: tuple[str, ...]
    where: str

    @property
    def unknown(self) -> int:
        return len(self.names)

    def meanings(self, texts: Sequence[object]) -> Array:
        """Each text's position among the classes, or `unknown`."""
        known = dict.fromkeys([*BLANKS, *map(spelling, self.missing)], self.unknown)
        known |= {spelling(name): at for at, name in enumerate(self.names)}
        if strays := sorted(str(text) for text in texts if spelling(text) not in known):
            raise InputError(
                f"{self.where} holds {quoted(strays)}, while label.classes has "
                f"{quoted(self.names, 12)}. Add what is a class there, and what means unknown to "
                "label.missing."
            )
        return np.array([known[spelling(text)] for text in texts], dtype=np.uint8)

    def read(self, column: pa.ChunkedArray) -> tuple[Array, set[str]]:
        """Each row's position. No spelling is left in doubt, as it may be with `YesNo`."""
        coded = Categorical.of(column).trimmed()
        texts = cohort_values(pa.chunked_array([coded.values])).text().to_pylist()
        meant = self.meanings([None if x == MISSING else x for x in texts])
        return lookup(meant, coded.codes).copy(), set()


@dataclass(frozen=True)
class YesNo:
    """The spellings of yes, no and unknown in a label or a hard prediction."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]
    missing: tuple[str, ...]
    where: str
    section: str
    """The config section whose settings would settle a doubt."""
    borrowed: bool = False
    """Whether this is a prediction that takes its spellings from the label's."""

    unknown = UNKNOWN

    def meanings(self, texts: Sequence[object]) -> Array:
        known = dict.fromkeys([*BLANKS, *map(spelling, self.missing)], UNKNOWN)
        known |= dict.fromkeys(map(spelling, self.negative), NO)
        known |= dict.fromkeys(map(spelling, self.positive or ["1"]), YES)
        return np.array([known.get(spelling(text), NO) for text in texts], dtype=np.uint8)

    def read(self, column: pa.ChunkedArray) -> tuple[Array, set[str]]:
        """Each row's NO, YES or UNKNOWN, and the spellings that were taken for NO."""
        coded = Categorical.of(column)
        if len(coded.values) > 100:
            coded = coded.trimmed()
        spellings = [spelling(value) for value in coded.values[:_MOST_SPELLINGS].to_pylist()]
        meant = self.meanings(spellings)
        used = frequencies(coded.codes, len(coded.values))[: len(meant)] > 0
        noes = {spellings[index] for index in np.flatnonzero(used & (meant == NO))}
        self.check(noes)
        if len(coded.values) > len(spellings):
            raise InputError(
                f"{self.where} holds over {_MOST_SPELLINGS:,} different values, which cannot all "
                "be classes. Check that it is the right column."
            )
        return lookup(meant, coded.codes).copy(), noes

    @property
    def declared(self) -> set[str]:
        """The spellings that are known to mean no."""
        zero = ["0"] if "1" in map(spelling, self.positive or ["1"]) else []
        return {spelling(value) for value in [*self.negative, *zero]}

    def check_never_yes(self, noes: set[str], label_noes: set[str]) -> None:
        """Refuse a prediction that never says yes only because it is spelled unlike the label."""
        foreign = noes - self.declared - (label_noes if self.borrowed else set())
        if "1" in foreign or (foreign and self.borrowed and (label_noes or "0" in foreign)):
            raise self._spelled_otherwise(foreign)

    def _spelled_otherwise(self, noes: set[str]) -> InputError:
        return InputError(
            f"{self.where} holds {quoted(sorted(noes))}, while the positive value is "
            f"{quoted(self.positive)}. Name the value that flags a row in {self.section}.positive, "
            f"and any further ones that do not in {self.section}.negative."
        )

    def check(self, noes: set[str]) -> None:
        """Refuse a third class. Beside a declared positive value, any one other may mean no."""
        declared = self.declared
        if noes <= declared or (self.positive and not self.negative and len(noes) == 1):
            return
        if self.borrowed:
            raise self._spelled_otherwise(noes)
        if not self.positive:
            raise InputError(
                f"{self.where} holds {quoted(sorted(noes - declared))}, not only 0/1 or "
                f"true/false. Name the positive value in {self.section}.positive, further "
                f"negative ones in {self.section}.negative, and unknown ones in label.missing. "
                "For more than two classes, list them in label.classes."
            )
        raise InputError(
            f"{self.where} holds {quoted(sorted(noes))} besides the positive "
            f"{quoted(self.positive)}, so it is no yes or no. Check "
            f"{self.section}.positive, list the negative values in {self.section}.negative, and "
            "those that mean unknown in label.missing; or list them all in label.classes."
        )

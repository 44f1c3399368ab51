"""Labels from another table. Spark gathers each key's labels, and Arrow decides what they mean."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evallib.errors import InputError, quoted
from evallib.inputs.columns import LABEL, InputColumn
from evallib.inputs.labels import BETWEEN, KEY
from evallib.inputs.values import NOTHING, WHOLE_FLOAT

_TIMES = (T.DateType, T.TimestampType, T.TimestampNTZType)
_KEYS_SEEN = 2000


class Join:
    def __init__(self, rows: DataFrame, labels: DataFrame, keys: Sequence[InputColumn]) -> None:
        self.keys, self.aliases = keys, [key.alias for key in keys]
        self.kinds = [(rows.schema[x].dataType, labels.schema[x].dataType) for x in self.aliases]
        self.labels = self._keyed(labels, 1)

    def labelled(self, rows: DataFrame, few: bool = False) -> DataFrame:
        """Give each row every spelling of its label, and its key too where there are several."""
        rows, labels = self._keyed(rows, 0), self.labels
        if few:  # spares a shuffle of all the labels
            labels = labels.join(F.broadcast(rows.select(self.aliases)), self.aliases, "left_semi")
        spelled = F.coalesce(F.col(LABEL).cast("string"), F.lit(""))
        gathered = labels.groupBy(self.aliases).agg(F.collect_set(spelled).alias(LABEL))
        several = F.when(F.size(LABEL) > 1, F.concat_ws(", ", *self.aliases))
        spellings = F.array_join(F.sort_array(LABEL), BETWEEN)
        outcomes = gathered.select(*self.aliases, spellings.alias(LABEL), several.alias(KEY))
        return rows.join(outcomes, self.aliases, "left").drop(*self.aliases)

    def require_a_match(self, rows: DataFrame, stop_early: bool) -> None:
        ours, theirs = self._keyed(rows, 0).select(self.aliases), self.labels.select(self.aliases)
        matched = ours.join(theirs, self.aliases, "left_semi")
        if not (matched.take(1) if stop_early else matched.count()):
            least = (x.dropna().orderBy(*self.aliases).take(3) for x in (ours, theirs))
            shown = [quoted(", ".join(map(str, row)) for row in keys) for keys in least]
            raise InputError(
                f"label.join_on: no row of the input finds a label by "
                f"{quoted(key.name for key in self.keys)}. The input has keys such as {shown[0]}, "
                f"and the labels have {shown[1] or 'none'}. Write them alike."
            )

    def require_same_padding(self, rows: DataFrame, labels: DataFrame) -> None:
        """Refuse ids that lost their leading zeros in one table. Most of them would still match."""
        pairs = zip(self.keys, self.kinds, strict=True)
        texts = [key for key, kinds in pairs if all(isinstance(x, T.StringType) for x in kinds)]
        frames = (self._keyed(rows, 0), self._keyed(labels, 1))
        heads = [x.select(self.aliases).take(_KEYS_SEEN) for x in frames] if texts else []
        for key in texts:
            sides = [
                [x for row in head if (x := row[key.alias]) and x.isdecimal()] for head in heads
            ]
            for one, other in (sides, sides[::-1]):
                padded = max(filter(_is_padded, one), default="")
                short = min(other, key=len, default="")
                uniform = len(set(map(len, one))) == 1 and not any(map(_is_padded, other))
                if uniform and 0 < len(short) < len(padded):
                    raise InputError(
                        f"{key} holds ids such as {padded!r} in one table and {short!r} in the "
                        "other, which may have lost its leading zeros. Write them alike."
                    )

    def _keyed(self, frame: DataFrame, side: int) -> DataFrame:
        pairs = zip(self.keys, self.kinds, strict=True)
        return frame.withColumns({k.alias: _comparable(k, x[side], x[1 - side]) for k, x in pairs})


def _is_padded(digits: str) -> bool:
    return len(digits) > 1 and digits.startswith("0")


def _comparable(key: InputColumn, own: T.DataType, other: T.DataType) -> Column:
    """Text is compared as text, unless the other side holds numbers or dates."""
    column, both = F.col(key.alias), (own, other)
    if own == other and isinstance(own, (T.IntegralType, *_TIMES)):
        return column
    if all(isinstance(kind, T.IntegralType) for kind in both):
        return column.cast("long")
    text = id_text(key)
    if any(isinstance(kind, _TIMES) for kind in both):
        if not all(isinstance(kind, (T.StringType, *_TIMES)) for kind in both):
            raise InputError(
                f"{key} holds dates in one table and numbers in the other. Give both one type."
            )
        return F.expr(f"try_cast({key.alias} AS timestamp)")
    if isinstance(own, T.FloatType | T.DoubleType):  # as text, 12345678.0 would be 1.2345678E7
        whole = F.expr(f"try_cast({key.alias} AS long)")
        return F.when(whole == column, whole.cast("string")).when(~F.isnan(column), text)
    if any(isinstance(kind, T.NumericType) for kind in both):
        return F.regexp_replace(text, r"^\+?0*(\d+)(\.0*)?$", "$1")
    return text


def id_text(key: InputColumn) -> Column:
    """A key or an entity as text, or null where it is missing."""
    text = F.regexp_replace(F.col(key.alias).cast("string"), r"^[\s\p{Z}]+|[\s\p{Z}]+$", "")
    gaps = [""] if key.names_cohorts else list(NOTHING)
    return F.when(~F.lower(text).isin(gaps), F.regexp_replace(text, WHOLE_FLOAT, "$1"))

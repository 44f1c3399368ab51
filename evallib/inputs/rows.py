"""From Arrow tables, whichever reader made them, to checked rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config, Model
from evallib.config.data import Dimension
from evallib.errors import InputError, quoted
from evallib.inputs import values
from evallib.inputs.columns import DIMENSION, LABEL, MODEL, NUMBER, SKIP, WEIGHT, decoded_columns
from evallib.stats.arrays import Array
from evallib.stats.audit import RowAudit
from evallib.stats.categorical import Categorical
from evallib.stats.counts import UNKNOWN, YES
from evallib.stats.keys import Keys
from evallib.stats.slices import Numbers

MOST_WEIGHT = 1e15
"""The most for a row, and for all count weights together. Doubles count exactly up to there."""
_ROUNDING = 1e-4
"""How far a library's arithmetic may leave a probability outside 0 to 1."""


@dataclass(frozen=True)
class Rows:
    """Decoded rows, as counting takes them."""

    keys: Keys
    label: Array
    """NO, YES or UNKNOWN."""
    scores: dict[str, Array]
    """By model. NaN where a row has no score or is left out; 0 or 1 for a hard prediction."""
    weight: Array | None
    numbers: Numbers
    dropped: Array
    """Marks the rows that are left out for every model, such as repeats."""

    def __len__(self) -> int:
        return len(self.label)

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        weights = [part.weight for part in parts if part.weight is not None]
        return cls(
            Keys.concat([part.keys for part in parts]),
            np.concatenate([part.label for part in parts]),
            {name: np.concatenate([x.scores[name] for x in parts]) for name in parts[0].scores},
            np.concatenate(weights) if weights else None,
            Numbers.concat([part.numbers for part in parts]),
            np.concatenate([part.dropped for part in parts]),
        )


class Decoder:
    """Turns the columns that `decoded_columns` names into `Rows`, and audits every row."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.columns = decoded_columns(config)
        self.answers = self._answers()

    def chunks(self, tables: Iterable[pa.Table], audit: RowAudit) -> Iterator[Rows]:
        """Rows in chunks large enough for numpy to be fast, and small enough to bound memory."""
        held: list[pa.Table] = []
        rows, size, tuning = 0, 0, self.config.tuning
        for table in tables:
            for start in range(0, len(table), tuning.chunk_rows):
                held.append(table.slice(start, tuning.chunk_rows))
                rows, size = rows + len(held[-1]), size + held[-1].nbytes
                if rows >= tuning.chunk_rows or size >= tuning.chunk_bytes:
                    chunk, held, rows, size = self._decode_all(held, audit), [], 0, 0
                    yield chunk
        if held:
            yield self._decode_all(held, audit)

    def check(self, audit: RowAudit) -> None:
        """Raise what one partition found, or what only all of them together show."""
        if audit.errors:
            raise InputError(min(audit.errors))
        for alias, noes in audit.negative_spellings.items():
            answers = self.answers[alias]
            answers.check(noes)
            if alias != LABEL and alias not in audit.flagging:
                answers.check_never_yes(noes, audit.negative_spellings.get(LABEL, set()))

    def _decode_all(self, tables: list[pa.Table], audit: RowAudit) -> Rows:
        alike = groupby(tables, lambda table: table.schema)  # files may differ in their types
        return Rows.concat([self._decode(pa.concat_tables(run), audit) for _, run in alike])

    def _decode(self, table: pa.Table, audit: RowAudit) -> Rows:
        label = np.full(len(table), UNKNOWN, dtype=np.uint8)
        if LABEL in self.columns:
            label = self._answer(table, LABEL, audit)
        weight = self._weight(table) if WEIGHT in self.columns else None
        scores = {
            name: self._score(table, MODEL.format(index), model, audit)
            for index, (name, model) in enumerate(self.config.models.items())
        }
        dimensions = {
            name: self._dimension(table, DIMENSION.format(index), source)
            for index, (name, source) in enumerate(self.config.read_dimensions.items())
        }
        aliases = {x: NUMBER.format(index) for index, x in enumerate(self.config.search.numbers)}
        numbers = Numbers({name: self._numbers(table, alias) for name, alias in aliases.items()})
        keys, dropped = Keys(dimensions, len(table)), np.zeros(len(table), dtype=bool)
        return _account(Rows(keys, label, scores, weight, numbers, dropped), table, audit)

    def _numbers(self, table: pa.Table, alias: str) -> Array:
        return values.numbers(table[alias], str(self.columns[alias])) + 0.0  # -0.0 becomes 0.0

    def _answers(self) -> dict[str, values.YesNo]:
        label = self.config.label
        spelled = (label.positive, label.negative) if label else ((), ())
        missing = label.missing if label else ()
        answers = {}
        if label:
            answers[LABEL] = values.YesNo(*spelled, missing, str(self.columns[LABEL]), "label")
        for index, (name, model) in enumerate(self.config.models.items()):
            if model.prediction:
                own = (model.positive or spelled[0], model.negative)
                alias = MODEL.format(index)
                answers[alias] = values.YesNo(
                    *(own if model.positive or model.negative else spelled),
                    missing,
                    str(self.columns[alias]),
                    f"models.{name}",
                    borrowed=bool(spelled[0]) and not model.positive,
                )
        return answers

    def _answer(self, table: pa.Table, alias: str, audit: RowAudit) -> Array:
        meanings, noes = self.answers[alias].read(table[alias])
        audit.negative_spellings.setdefault(alias, set()).update(noes)
        if alias != LABEL and (meanings == YES).any():
            audit.flagging.add(alias)
        return meanings

    def _score(self, table: pa.Table, alias: str, model: Model, audit: RowAudit) -> Array:
        if model.prediction:
            return np.array([0.0, 1.0, np.nan]).take(self._answer(table, alias, audit))
        scores = self._numbers(table, alias)
        if table[alias].type == pa.float32():
            # A float32 0.7 is 0.69999999 as a double, and must still reach a threshold of 0.7.
            fixed = [model.threshold] if isinstance(model.threshold, float) else []
            for threshold in sorted([*fixed, *model.thresholds], reverse=True):
                scores[scores == np.float32(threshold)] = threshold
        if model.probability:
            advice = "Give probabilities, or remove `probability: true`."
            outside = scores[(scores < -_ROUNDING) | (scores > 1 + _ROUNDING)]
            self._refuse(alias, outside, "outside 0 to 1", advice)
            np.clip(scores, 0, 1, out=scores)
        return scores

    def _weight(self, table: pa.Table) -> Array:
        weight = self._numbers(table, WEIGHT)
        unusable = weight[(weight < 0) | (weight > MOST_WEIGHT)]
        advice = "Correct them, or drop their rows with input.where."
        self._refuse(WEIGHT, unusable, f"that are negative or over {MOST_WEIGHT:.0e}", advice)
        if self.config.weight and self.config.weight.kind == "count":
            advice = "Use `kind: sampling` for weights that are not counts of rows."
            self._refuse(WEIGHT, weight[weight % 1 > 0], "that are not whole", advice)
        return weight

    def _dimension(self, table: pa.Table, alias: str, source: Dimension) -> Categorical:
        if source.bins:
            return values.bands(table[alias], source, str(self.columns[alias]))
        return values.cohort_values(table[alias])

    def _refuse(self, alias: str, wrong: Array, fault: str, advice: str) -> None:
        if len(wrong):
            examples = quoted(np.unique(wrong[:100]).tolist())
            raise InputError(f"{self.columns[alias]} holds values {fault}: {examples}. {advice}")


def _account(rows: Rows, table: pa.Table, audit: RowAudit) -> Rows:
    """Enter the rows in the audit, and blank the scores of those that are left out."""
    excluded: Counter[str] = Counter()
    dropped = rows.dropped
    if SKIP in table.column_names:
        for reason in pc.value_counts(table[SKIP].drop_null()).to_pylist():
            excluded[reason["values"]] = reason["counts"]
        dropped = table[SKIP].is_valid().to_numpy()
    if rows.weight is not None:
        weightless = np.isnan(rows.weight) & ~dropped
        excluded["missing_weight"] = int(weightless.sum())
        dropped = dropped | weightless

    unscored, scored = ~dropped, Counter[str]()
    for name, scores in rows.scores.items():
        scores[dropped] = np.nan
        absent = np.isnan(scores)
        scored[name] = len(rows) - int(np.count_nonzero(absent))
        unscored &= absent
    unlabelled = (rows.label == UNKNOWN) & ~dropped
    excluded["missing_label"] = int(np.count_nonzero(unlabelled))
    excluded["missing_score"] = int(np.count_nonzero(unscored & ~unlabelled))
    positives = int(np.count_nonzero((rows.label == YES) & ~dropped))
    audit.add(RowAudit(len(rows), excluded, scored, positives, int(np.count_nonzero(unscored))))
    return replace(rows, dropped=dropped)

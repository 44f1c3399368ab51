"""From Arrow tables, whichever reader made them, to checked rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.coded import Coded
from evallib.config.models import Model
from evallib.config.root import Config
from evallib.errors import InputError, quoted
from evallib.inputs import values
from evallib.inputs.columns import LABEL, SKIP, WEIGHT, dimension_alias, model_alias, wanted_columns
from evallib.inputs.ledger import Ledger
from evallib.stats.arrays import Array

CHUNK_ROWS = 2_000_000
CHUNK_BYTES = 256 << 20


@dataclass(frozen=True)
class Rows:
    dimensions: dict[str, Coded]
    label: Array
    """NO, YES or UNKNOWN."""
    scores: dict[str, Array]
    """By model. NaN where a row has no score or is left out; 0 or 1 for a hard prediction."""
    weight: Array | None

    def __len__(self) -> int:
        return len(self.label)

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        first = parts[0]
        if len(parts) == 1:
            return first
        weights = [part.weight for part in parts if part.weight is not None]
        return cls(
            {name: Coded.concat([p.dimensions[name] for p in parts]) for name in first.dimensions},
            np.concatenate([p.label for p in parts]),
            {name: np.concatenate([p.scores[name] for p in parts]) for name in first.scores},
            np.concatenate(weights) if weights else None,
        )


class Decoder:
    """Reads the columns that `wanted_columns` names, and enters every row in a ledger."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.wanted = wanted_columns(config)
        self.answers = self._answers()

    def chunks(self, tables: Iterable[pa.Table], ledger: Ledger) -> Iterator[Rows]:
        """Rows in chunks large enough for numpy to be fast, and small enough to bound memory."""
        held: list[pa.Table] = []
        rows = size = 0
        for table in tables:
            for start in range(0, len(table), CHUNK_ROWS):
                held.append(table.slice(start, CHUNK_ROWS))
                rows, size = rows + len(held[-1]), size + held[-1].nbytes
                if rows >= CHUNK_ROWS or size >= CHUNK_BYTES:
                    chunk, held, rows, size = self._decode_all(held, ledger), [], 0, 0
                    yield chunk
        if held:
            yield self._decode_all(held, ledger)

    def check(self, ledger: Ledger) -> None:
        """Raise what one partition found, or what only all of them together show."""
        if ledger.problems:
            raise InputError(min(ledger.problems))
        for alias, noes in ledger.noes.items():
            answers = self.answers[alias]
            answers.check(noes)
            if alias != LABEL and alias not in ledger.yeses:
                answers.check_never_yes(noes, ledger.noes.get(LABEL, set()))

    def _decode_all(self, tables: list[pa.Table], ledger: Ledger) -> Rows:
        alike = groupby(tables, lambda table: table.schema)  # files may differ in their types
        return Rows.concat([self._decode(pa.concat_tables(run), ledger) for _, run in alike])

    def _decode(self, table: pa.Table, ledger: Ledger) -> Rows:
        label = np.full(len(table), values.UNKNOWN, dtype=np.uint8)
        if LABEL in self.wanted:
            label = self._answer(table, LABEL, ledger)
        weight = self._weight(table) if WEIGHT in self.wanted else None
        scores = {
            name: self._score(table, model_alias(index), model, ledger)
            for index, (name, model) in enumerate(self.config.models.items())
        }
        dimensions = {
            name: self._dimension(table, dimension_alias(index), source.bins)
            for index, (name, source) in enumerate(self.config.read_dimensions.items())
        }
        return _account(Rows(dimensions, label, scores, weight), table, ledger)

    def _answers(self) -> dict[str, values.Answers]:
        label = self.config.label
        spelled = (label.positive, label.negative) if label else ((), ())
        missing = label.missing if label else ()
        answers = {}
        if label:
            answers[LABEL] = values.Answers(*spelled, missing, str(self.wanted[LABEL]), "label")
        for index, (name, model) in enumerate(self.config.models.items()):
            if model.prediction:
                own = (model.positive or spelled[0], model.negative)
                alias = model_alias(index)
                answers[alias] = values.Answers(
                    *(own if model.positive or model.negative else spelled),
                    missing,
                    str(self.wanted[alias]),
                    f"models.{name}",
                    borrowed=bool(spelled[0]) and not model.positive,
                )
        return answers

    def _answer(self, table: pa.Table, alias: str, ledger: Ledger) -> Array:
        meanings, noes = self.answers[alias].read(table[alias])
        ledger.noes.setdefault(alias, set()).update(noes)
        if alias != LABEL and (meanings == values.YES).any():
            ledger.yeses.add(alias)
        return meanings

    def _score(self, table: pa.Table, alias: str, model: Model, ledger: Ledger) -> Array:
        if model.prediction:
            return np.array([0.0, 1.0, np.nan]).take(self._answer(table, alias, ledger))
        scores = values.numbers(table[alias], str(self.wanted[alias])) + 0.0  # -0.0 becomes 0.0
        if table[alias].type == pa.float32():
            # A float32 0.7 is 0.69999999 as a double, and must still reach a threshold of 0.7.
            fixed = [model.threshold] if isinstance(model.threshold, float) else []
            for threshold in sorted([*fixed, *model.thresholds], reverse=True):
                scores[scores == np.float32(threshold)] = threshold
        if model.probability:
            advice = "Give probabilities, or remove `probability: true`."
            self._refuse(alias, scores[(scores < 0) | (scores > 1)], "outside 0 to 1", advice)
        return scores

    def _weight(self, table: pa.Table) -> Array:
        weight = values.numbers(table[WEIGHT], str(self.wanted[WEIGHT]))
        unusable = weight[(weight < 0) | np.isinf(weight)]
        advice = "Correct them, or drop their rows with input.where."
        self._refuse(WEIGHT, unusable, "that are negative or infinite", advice)
        if self.config.weight and self.config.weight.kind == "count":
            advice = "Use `kind: sampling` for weights that are not counts of rows."
            self._refuse(WEIGHT, weight[weight % 1 > 0], "that are not whole", advice)
        return weight

    def _dimension(self, table: pa.Table, alias: str, bins: Sequence[float]) -> Coded:
        if bins:
            return values.bands(table[alias], bins, str(self.wanted[alias]))
        return values.cohort_values(table[alias])

    def _refuse(self, alias: str, wrong: Array, fault: str, advice: str) -> None:
        if len(wrong):
            examples = quoted(np.unique(wrong[:100]).tolist())
            raise InputError(f"{self.wanted[alias]} holds values {fault}: {examples}. {advice}")


def _account(rows: Rows, table: pa.Table, ledger: Ledger) -> Rows:
    """Enter the rows in the ledger, and blank the scores of those that are left out."""
    excluded: Counter[str] = Counter()
    dropped = np.zeros(len(rows), dtype=bool)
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
    unlabelled = (rows.label == values.UNKNOWN) & ~dropped
    excluded["missing_label"] = int(np.count_nonzero(unlabelled))
    excluded["missing_score"] = int(np.count_nonzero(unscored & ~unlabelled))
    positives = int(np.count_nonzero((rows.label == values.YES) & ~dropped))
    ledger.add(Ledger(len(rows), excluded, scored, positives))
    return rows

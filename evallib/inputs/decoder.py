"""From Arrow tables, whichever reader made them, to checked rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config, Model
from evallib.config.data import Dimension
from evallib.errors import InputError, quoted
from evallib.inputs import values
from evallib.inputs.cells import is_array
from evallib.inputs.chunks import in_chunks
from evallib.inputs.class_scores import UNLISTED
from evallib.inputs.columns import (
    DIMENSION,
    LABEL,
    MODEL_NAME,
    NUMBER,
    SKIP,
    WEIGHT,
    ModelColumns,
    decoded_columns,
)
from evallib.inputs.lists import listed_values
from evallib.inputs.rows import MOST_WEIGHT, Rows
from evallib.stats.arrays import Array
from evallib.stats.audit import RowAudit
from evallib.stats.categorical import Categorical
from evallib.stats.counts import UNKNOWN, YES
from evallib.stats.keys import Keys
from evallib.stats.lists import longest
from evallib.stats.slices import Numbers

_ROUNDING = 1e-4
"""How far a library's arithmetic may leave a probability outside 0 to 1."""
_GIVE_PROBABILITIES = "Give probabilities, or remove `probability: true`."
_TWO_DECIMALS, _MOST_ROUNDING = 0.005, 0.1
"""How far rounding may move each of a row's probabilities, and their sum."""


class Decoder:
    """Turns the columns that `decoded_columns` names into `Rows`, and audits every row."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.columns = decoded_columns(config)
        self.models = {name: ModelColumns.of(config, name) for name in config.models}
        self.answers = self._answers()

    def chunks(self, tables: Iterable[pa.Table], audit: RowAudit) -> Iterator[Rows]:
        return map(partial(self._decode_all, audit=audit), in_chunks(tables, self.config.tuning))

    def check(self, audit: RowAudit) -> None:
        """Raise what one partition found, or what only all of them together show."""
        if audit.errors:
            raise InputError(min(audit.errors))
        for alias, noes in audit.negative_spellings.items():
            if not isinstance(answers := self.answers[alias], values.YesNo):
                continue
            answers.check(noes)
            if alias != LABEL and alias not in audit.flagging:
                answers.check_never_yes(noes, audit.negative_spellings.get(LABEL, set()))

    def _decode_all(self, tables: list[pa.Table], audit: RowAudit) -> Rows:
        return Rows.concat([self._decode(table, audit) for table in tables])

    def _decode(self, table: pa.Table, audit: RowAudit) -> Rows:
        label = np.full(len(table), UNKNOWN, dtype=np.uint8)
        if LABEL in self.columns:
            label = self._answer(table, LABEL, audit)
        weight = self._weight(table) if WEIGHT in self.columns else None
        scores, decisions = {}, {}
        for name, own in self.models.items():
            if own.scores:
                scores[name] = self._scores(table, own, self.config.models[name])
            if (decided := self._decide(table, own, scores.get(name), audit)) is not None:
                decisions[name] = decided
        dimensions = {
            name: self._dimension(table, DIMENSION.format(index), source)
            for index, (name, source) in enumerate(self.config.read_dimensions.items())
        }
        aliases = {x: NUMBER.format(index) for index, x in enumerate(self.config.search.numbers)}
        numbers = Numbers({name: self._numbers(table, alias) for name, alias in aliases.items()})
        keys, dropped = Keys(dimensions, len(table)), np.zeros(len(table), dtype=bool)
        owner = Categorical.of(table[MODEL_NAME]) if self.config.input.model_column else None
        audit.longest |= Counter(
            {x: longest(keys[x]) for x in dimensions if self.config.list_in([x])}
        )
        rows = Rows(keys, label, scores, decisions, weight, numbers, dropped, owner)
        return self._account(rows, table, audit)

    def _numbers(self, table: pa.Table, alias: str) -> Array:
        found = values.numbers(table[alias], str(self.columns[alias]))
        own = found if found.flags.writeable else None  # or it is Arrow's memory, and no copy
        return np.add(found, 0.0, out=own)  # -0.0 becomes 0.0

    def _answers(self) -> Mapping[str, values.YesNo | values.Classes]:
        if (label := self.config.label) and label.classes:
            named = [LABEL, *(x.prediction for x in self.models.values() if x.prediction)]
            return {
                x: values.Classes(label.classes, label.missing, str(self.columns[x])) for x in named
            }
        spelled = (label.positive, label.negative) if label else ((), ())
        missing = label.missing if label else ()
        answers = {}
        if label:
            answers[LABEL] = values.YesNo(*spelled, missing, str(self.columns[LABEL]), "label")
        for name, model in self.config.models.items():
            if alias := self.models[name].prediction:
                own = (model.positive or spelled[0], model.negative)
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

    def _scores(self, table: pa.Table, own: ModelColumns, model: Model) -> Array:
        if not self.config.classes:
            return self._score(table, own.name, model)
        scores = np.empty((len(own.scores), len(table)))
        for at, alias in enumerate(own.scores):
            where = self.columns.get(alias) or self.columns[own.name]
            scores[at] = values.numbers(table[alias], str(where))
        scores += 0.0  # -0.0 becomes 0.0
        if model.probability:
            some_unlisted = (unlisted := scores == UNLISTED).any(axis=0)
            scores[unlisted] = 0
            for alias, of_class in zip(own.scores, scores, strict=True):
                self._make_probabilities(alias, of_class)
            total, slack = scores.sum(axis=0), min(_TWO_DECIMALS * len(scores), _MOST_ROUNDING)
            wrong = (np.abs(total - 1) > slack + _ROUNDING) & ((total > 1) | ~some_unlisted)
            fault = "whose sum over the classes is not 1, but"
            self._refuse(own.scores[0], total[wrong].round(4), fault, _GIVE_PROBABILITIES)
        return scores

    def _score(self, table: pa.Table, alias: str, model: Model) -> Array:
        scores = self._numbers(table, alias)
        if table[alias].type == pa.float32():
            # A float32 0.7 is 0.69999999 as a double, and must still reach a threshold of 0.7.
            fixed = [model.threshold] if isinstance(model.threshold, float) else []
            for threshold in sorted([*fixed, *model.thresholds], reverse=True):
                scores[scores == np.float32(threshold)] = threshold
        if model.probability:
            self._make_probabilities(alias, scores)
        return scores

    def _make_probabilities(self, alias: str, scores: Array) -> None:
        outside = scores[(scores < -_ROUNDING) | (scores > 1 + _ROUNDING)]
        self._refuse(alias, outside, "outside 0 to 1", _GIVE_PROBABILITIES)
        np.clip(scores, 0, 1, out=scores)

    def _decide(
        self, table: pa.Table, own: ModelColumns, scores: Array | None, audit: RowAudit
    ) -> Array | None:
        if own.prediction:
            return self._answer(table, own.prediction, audit)
        if own.threshold and scores is not None:
            narrow = pa.float32() in (table[own.threshold].type, table[own.name].type)
            both = scores, self._numbers(table, own.threshold)
            score, cut = (x.astype(np.float32) if narrow else x for x in both)
            return np.isnan(cut) * np.uint8(UNKNOWN) + (score >= cut)
        return _highest(scores) if self.config.classes and scores is not None else None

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
        if source.lists:
            return listed_values(table[alias], source.separator, str(self.columns[alias]))
        if is_array(table[alias].type):
            raise InputError(
                f"{self.columns[alias]} holds lists, though not in the input's first rows. "
                "Give it `is_list: true` under dimensions."
            )
        return values.cohort_values(table[alias])

    def _refuse(self, alias: str, wrong: Array, fault: str, advice: str) -> None:
        if len(wrong):
            examples = quoted(np.unique(wrong[:100]).tolist())
            column = self.columns.get(alias) or self.columns[alias.rpartition("_")[0]]
            raise InputError(f"{column} holds values {fault}: {examples}. {advice}")

    def _account(self, rows: Rows, table: pa.Table, audit: RowAudit) -> Rows:
        """Enter the rows in the audit, and blank what models say of those that are left out."""
        excluded: Counter[str] = Counter()
        dropped, unknown = rows.dropped, len(self.config.classes) or UNKNOWN
        if SKIP in table.column_names:
            for reason in pc.value_counts(table[SKIP].drop_null()).to_pylist():
                excluded[reason["values"]] = reason["counts"]
            dropped = table[SKIP].is_valid().to_numpy()
        if rows.weight is not None:
            weightless = np.isnan(rows.weight) & ~dropped
            excluded["missing_weight"] = int(weightless.sum())
            dropped = dropped | weightless
        unscored, scored = ~dropped, Counter[str]()
        for name in self.models:
            absent = _blank(dropped, rows.scores.get(name), rows.decisions.get(name), unknown)
            absent = absent if rows.owner is None else absent | ~rows.owner.equals(name)
            scored[name] = len(rows) - int(np.count_nonzero(absent))
            unscored &= absent
        unlabelled = (rows.label == unknown) & ~dropped
        excluded["missing_label"] = int(np.count_nonzero(unlabelled))
        excluded["missing_score"] = int(np.count_nonzero(unscored & ~unlabelled))
        positives = int(np.count_nonzero((rows.label == YES) & ~dropped))
        audit.add(RowAudit(len(rows), excluded, scored, positives, int(np.count_nonzero(unscored))))
        return replace(rows, dropped=dropped)


def _highest(scores: Array) -> Array:
    """The class with the highest score, and the first of any that tie. argmax is far slower."""
    best, decision = scores[0].copy(), np.zeros(scores.shape[1], dtype=np.uint8)
    for position, own in enumerate(scores[1:], 1):
        np.maximum(decision, (own > best) * np.uint8(position), out=decision)
        np.maximum(best, own, out=best)
    return decision


def _blank(dropped: Array, scores: Array | None, decisions: Array | None, unknown: int) -> Array:
    """Mark the rows that are dropped or lack a part of a model's answer, and blank all of it."""
    absent = dropped if decisions is None else dropped | (decisions == unknown)
    if scores is not None:
        absent = reduce(np.logical_or, np.isnan(np.atleast_2d(scores)), absent)
        scores[..., np.flatnonzero(absent)] = np.nan
    if decisions is not None:
        decisions[absent] = unknown
    return absent

"""What each column may be for, going by its name and its values."""

import re
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from evallib.config.base import spelling
from evallib.errors import InputError
from evallib.inputs.cells import element, is_array, tidy
from evallib.inputs.columns import InputColumn
from evallib.inputs.ids import comparable
from evallib.inputs.values import BLANKS, cohort_values, is_text, numbers, value_type
from evallib.stats.keys import MISSING

LABEL_WORDS = {
    "label",
    "target",
    "y",
    "actual",
    "outcome",
    "truth",
    "true",
    "observed",
    "diagnosis",
}
PREDICTION_WORDS = {"pred", "prediction", "predicted", "flag", "flagged", "hat", "yhat", "decision"}
SCORE_WORDS = {
    "score",
    "prob",
    "proba",
    "probability",
    "risk",
    "logit",
    "p",
    "confidence",
    *PREDICTION_WORDS,
}
_ID = {"id", "uuid", "guid", "key", "index", "name", "email", "no", "number"}
_GROUP = {"code", "school", "site", "region", "district", "group", "class", *_ID}
_NO_PERSON = {"name", "index", *(_GROUP - _ID)}
_WEIGHT = {"weight", "w", "wt"}
_PERSONAL = {"sex", "gender", "male", "female", "race", "ethnicity"}
_ANSWERS = [{"0", "1"}, {"yes", "no"}, {"y", "n"}, {"positive", "negative"}, {"pos", "neg"}]
_FEW_NUMBERS = 12


@dataclass
class Roles:
    labels: dict[str, list[str]] = field(default_factory=dict)
    """The likeliest labels, with their values."""
    scores: list[str] = field(default_factory=list)
    predictions: dict[str, list[str]] = field(default_factory=dict)
    cohorts: dict[str, int] = field(default_factory=dict)
    """With the number of values that each was seen to have."""
    bands: dict[str, list[float]] = field(default_factory=dict)
    dates: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    repeated_ids: dict[str, int] = field(default_factory=dict)
    """The ids that may be a person's and that some rows share, with how many there are."""
    weights: list[str] = field(default_factory=list)


def guess_roles(table: pa.Table) -> Roles:
    roles, shares = Roles(), []
    binary: dict[str, list[str]] = {}
    for name in table.column_names:
        words, kind = words_in(name), table[name].type
        if pa.types.is_temporal(kind):
            roles.dates.append(name)
            continue
        try:
            column = InputColumn(name, "dimension", "", name)
            cells = element(table[name], 1, column, length=2) if is_array(kind) else table[name]
            cells = tidy(cells, column, ZoneInfo("UTC"))
        except InputError:
            continue
        distinct = [x for x in cohort_values(cells).trimmed().values.to_pylist() if x != MISSING]
        answers = {spelling(x): x for x in sorted(distinct[:20]) if spelling(x) not in BLANKS}
        fractional = pa.types.is_floating(cells.type) or pa.types.is_decimal(kind)
        known = np.empty(0)
        if fractional or pa.types.is_integer(cells.type):
            known = numbers(cells, name)
            known = known[np.isfinite(known)]
        fractional = bool((known % 1).any())
        crowded = len(distinct) > max(len(table) // 4, 2)
        measured = len(known) and len(distinct) > _FEW_NUMBERS and not words & _GROUP
        if pa.types.is_nested(kind):
            roles.scores += [name] if words & SCORE_WORDS and "raw" not in words else []
        elif words & _WEIGHT and len(known):
            roles.weights.append(name)
        elif len(answers) == 2 and not fractional:
            binary[name] = list(answers.values())
        elif words & SCORE_WORDS and len(known) and not words & _ID:
            roles.scores.append(name)
        elif fractional and known.min() >= 0 and known.max() <= 1:
            shares.append(name)
        elif "age" in words and len(known) and (fractional or len(distinct) > _FEW_NUMBERS):
            roles.bands[name] = np.unique(np.quantile(known, [0.25, 0.5, 0.75]).round()).tolist()
        elif words & _ID and len(distinct) > max(len(table) // 20, _FEW_NUMBERS):
            roles.ids.append(name)
            known_ids = comparable(cells, column).drop_null()
            if not words & _NO_PERSON and len(known_ids) > len(distinct):
                roles.repeated_ids[name] = len(distinct)
        elif not (crowded or fractional or measured) and len(distinct) > 1:
            roles.cohorts[name] = len(distinct)
    roles.scores = roles.scores or shares
    _sort_binary(binary, roles)
    return roles


def describes_people(name: str, cells: pa.ChunkedArray) -> bool:
    """Whether a column is none of an id, a label, a model's output, a date or a list."""
    words, kind = words_in(name), value_type(cells.type)
    outputs = (PREDICTION_WORDS if is_text(kind) else SCORE_WORDS) - {"flag"}  # as in smoker_flag
    if pa.types.is_temporal(kind) or pa.types.is_nested(kind) or words & (outputs | LABEL_WORDS):
        return False
    known = cells.drop_null()
    distinct = len(known.unique())
    if (
        words & _ID
        and not words & (_GROUP - _ID)
        and distinct > max(len(known) // 20, _FEW_NUMBERS)
    ):
        return False
    # Text that seldom repeats is an id or a remark. A number that never does may be a measurement.
    return distinct <= max(len(known) // 2, _FEW_NUMBERS) or not is_text(kind)


def _sort_binary(binary: dict[str, list[str]], roles: Roles) -> None:
    roles.predictions = {x: found for x, found in binary.items() if words_in(x) & PREDICTION_WORDS}
    others = [x for x in binary if x not in roles.predictions]
    impersonal = [x for x in others if not words_in(x) & _PERSONAL]
    by_name = [x for x in impersonal if words_in(x) & LABEL_WORDS]
    by_values = [x for x in impersonal if set(map(spelling, binary[x])) in _ANSWERS]
    roles.labels = {x: binary[x] for x in by_name or by_values or impersonal}
    roles.cohorts |= {x: 2 for x in others if x not in roles.labels}


def words_in(name: str) -> set[str]:
    return {x.lower() for x in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}

"""Which columns a run reads, and finding each among the input's own names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa

from evallib.config import Config, Input
from evallib.errors import ConfigError, InputError, quoted, suggest
from evallib.stats.keys import level_name

# Readers hand over columns under these names, since mapInArrow fails on dots and backticks.
LABEL, WEIGHT, DATE, ORDER = "label", "weight", "date", "order"
MODEL_NAME = "name_of_model"
MODEL, DIMENSION, NUMBER = "model_{}", "dimension_{}", "number_{}"
SKIP = "skip"
"""A column that steps may add: the reason to leave a row out, or null."""

Role = Literal[
    "label",
    "prediction",
    "score",
    "threshold",
    "weight",
    "dimension",
    "number",
    "date",
    "order",
    "entity",
    "key",
    "sql",
    "check",
]
"""`sql` is read only for the config's SQL, and `check` only to tell what other columns mean."""
_INDEXED = re.compile(r"(.+?)(\[\d+\].*)")
_SQL_WORD = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`((?:``|[^`])+)`|(\w+)""")


@dataclass(frozen=True)
class InputColumn:
    """A column that the config asks for by `name`, and that readers hand over as `alias`."""

    alias: str
    role: Role
    setting: str
    """Where the config asks for it."""
    name: str
    sql: str | None = None
    banded: bool = False
    names_cohorts: bool = False
    """Whether a key or entity column is also a dimension, so that `NA` in it is a name."""
    classes: tuple[str, ...] = ()
    """For a column of Spark ML's indexes, the value that each index stands for."""
    by_class: bool = False
    """Whether it holds a score for each of the label's classes."""
    doubtful: bool = False
    """Whether it is only a word of the SQL, which some later row may have as a key."""

    @property
    def numeric(self) -> bool:
        return self.banded or self.role in ("score", "threshold", "weight", "number")

    @property
    def repetitive(self) -> bool:
        """Whether it has few distinct values, and so is best read as a dictionary."""
        return not self.numeric and self.role in ("label", "prediction", "dimension")

    @property
    def steps(self) -> list[int | str]:
        """The indexes and fields from the first index on: 0 and `p` for the name `risks[0].p`."""
        found = _INDEXED.fullmatch(self.name)
        parts = re.findall(r"\[(\d+)\]|\.?([^.\[]+)", found[2] if found else "")
        return [int(index) if index else field for index, field in parts]

    def __str__(self) -> str:
        return f"{self.setting} (column {self.name!r})"


class ModelColumns(NamedTuple):
    """The aliases of one model's columns. All of them start with `name`."""

    name: str
    scores: list[str]
    """One, or one for each class, or none."""
    prediction: str | None
    threshold: str | None

    @classmethod
    def of(cls, config: Config, model: str) -> "ModelColumns":
        name, given = MODEL.format(list(config.models).index(model)), config.models[model]
        scores = [f"{name}_{at}" for at in range(len(config.classes))] or [name]
        prediction = given.prediction and (f"{name}_prediction" if given.ranks else name)
        threshold = given.threshold_column and f"{name}_threshold"
        return cls(name, scores if given.ranks else [], prediction, threshold)

    @property
    def all(self) -> list[str]:
        return [x for x in (*self.scores, self.prediction, self.threshold) if x]


def _columns_of(config: Config, name: str) -> Iterator[InputColumn]:
    model, own, where = config.models[name], ModelColumns.of(config, name), f"models.{name}"
    if model.score:
        yield InputColumn(
            own.name, "score", f"{where}.score", model.score, by_class=bool(config.classes)
        )
    for alias, x in zip(own.scores, config.classes, strict=True) if model.scores else ():
        yield InputColumn(alias, "score", f"{where}.scores.{x}", model.scores[x])
    if own.prediction and model.prediction:
        yield InputColumn(own.prediction, "prediction", f"{where}.prediction", model.prediction)
    if own.threshold and model.threshold_column:
        yield InputColumn(own.threshold, "threshold", f"{where}.threshold", model.threshold_column)


def decoded_columns(config: Config) -> dict[str, InputColumn]:
    """The columns that become a row's label, weight, scores and searched values, by alias."""
    wanted = []
    if config.label:
        wanted.append(InputColumn(LABEL, "label", "label.column", config.label.column))
    if config.weight:
        wanted.append(InputColumn(WEIGHT, "weight", "weight.column", config.weight.column))
    wanted += [column for name in config.models for column in _columns_of(config, name)]
    for index, (name, source) in enumerate(config.read_dimensions.items()):
        listed_in = "fairness.adjust_for" if name in config.fairness.adjust_for else "search"
        listed_in = "cohorts" if name in config.cohort_dimensions else listed_in
        setting = f"dimensions.{name}" if name in config.dimensions else listed_in
        alias, column = DIMENSION.format(index), source.column or name
        sql, banded = source.sql, bool(source.bins)
        wanted.append(InputColumn(alias, "dimension", setting, column, sql, banded))
    for index, name in enumerate(config.search.numbers):
        alias, source = NUMBER.format(index), config.source_of(name)
        setting = f"dimensions.{name}" if name in config.dimensions else "search"
        wanted.append(InputColumn(alias, "number", setting, source.column or name, source.sql))
    return {column.alias: column for column in wanted}


def input_columns(config: Config) -> list[InputColumn]:
    """All that is read from the input, including what chooses its rows and finds their labels."""
    source, keys = config.input, key_columns(config)
    columns = [c for c in decoded_columns(config).values() if not (keys and c.alias == LABEL)]
    if source.date_column:
        columns.append(date_column(source))
    if source.order_by:
        columns.append(order_column(source))
    if source.model_column:
        columns.append(
            InputColumn(MODEL_NAME, "dimension", "input.model_column", source.model_column)
        )
    return [*columns, *keys, *entity_columns(config)]


def date_column(source: Input) -> InputColumn:
    return InputColumn(DATE, "date", "input.date_column", source.date_column or "")


def order_column(source: Input) -> InputColumn:
    """The column that says which of an entity's rows is the latest."""
    own = InputColumn(ORDER, "order", "input.order_by", source.order_by or "")
    return own if source.order_by else date_column(source)


def key_columns(config: Config) -> list[InputColumn]:
    names = config.label.join_on if config.label else ()
    return _ids(config, "key", "label.join_on", names)


def entity_columns(config: Config) -> list[InputColumn]:
    names = () if config.input.repeats == "keep" else config.input.entity
    return _ids(config, "entity", "input.entity", names)


def _ids(config: Config, role: Role, setting: str, names: Sequence[str]) -> list[InputColumn]:
    dimensions = {folded(source.column or "") for source in config.read_dimensions.values()}
    return [
        InputColumn(f"{role}_{at}", role, setting, name, names_cohorts=folded(name) in dimensions)
        for at, name in enumerate(names)
    ]


def refuse_entity_levels(config: Config) -> None:
    entity = {folded(name) for name in config.input.entity}
    for level in config.levels:
        sources = [config.read_dimensions[name] for name in level]
        if entity and entity <= {folded(x.column or x.sql or "") for x in sources if not x.bins}:
            raise ConfigError(
                f"cohorts: the level {level_name(level)} has a cohort for each input.entity, so "
                "its results would describe single people. Remove the level."
            )


def sql_of(config: Config) -> dict[str, str]:
    """The config's SQL, by setting."""
    given = {c.setting: c.sql for c in decoded_columns(config).values()}
    return {key: sql for key, sql in ({"input.where": config.input.where} | given).items() if sql}


def sql_words(expressions: Iterable[str]) -> set[str]:
    """Every word that could be a column's name, folded."""
    found = (word for sql in expressions for word in _SQL_WORD.findall(sql))
    return {folded(plain or ticked.replace("``", "`")) for ticked, plain in found} - {""}


def sql_columns(
    fields: Iterable[pa.Field], words: Set[str], ragged: bool = False
) -> list[InputColumn]:
    """The columns that SQL with these words may name. In `ragged` rows, any word may be one."""
    known = {folded(field.name): field.name for field in fields if folded(field.name) in words}
    names = known | {word: word for word in sorted(words) if ragged and word not in known}
    return [
        InputColumn(f"sql_{at}", "sql", "SQL", name, doubtful=word not in known)
        for at, (word, name) in enumerate(names.items())
    ]


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lstrip("\ufeff").split()).casefold()


def matching(name: str, names: Sequence[str]) -> list[str]:
    """The names spelled exactly so, or else those that differ only by letter case and spaces."""
    exact = [other for other in names if other == name]
    return exact or [other for other in names if folded(other) == folded(name)]


def find_path(column: InputColumn, fields: Iterable[pa.Field]) -> list[str] | None:
    """The column, then the struct fields within it. A name that has dots of its own wins."""

    def within(name: str, fields: Iterable[pa.Field]) -> list[str] | None:
        kinds = [(field.name, field.type) for field in fields]
        names = [name for name, _ in kinds]
        if len(found := matching(name, names)) > 1:
            raise InputError(
                f"{column.setting}: {name!r} could be any of {quoted(found)}. Rename one."
            )
        if found:
            return found
        for head, kind in kinds:
            if folded(name).startswith(f"{folded(head)}[") and _leads_on(kind, column.steps):
                return [head]
            inside = pa.types.is_struct(kind) and folded(name).startswith(f"{folded(head)}.")
            if inside and (rest := within(name.split(".", head.count(".") + 1)[-1], kind)):
                return [head, *rest]
        return None

    return within(column.name, fields)


def _leads_on(kind: pa.DataType, steps: list[int | str]) -> bool:
    """Whether an array has the fields that some steps name. Its length shows only in its rows."""
    if not (steps and pa.types.is_nested(kind)):
        return False
    step, *rest = steps
    names = [kind.field(at).name for at in range(kind.num_fields)]
    found = names[:1] if isinstance(step, int) else matching(step, names)
    return bool(found) and (not rest or _leads_on(kind.field(names.index(found[0])).type, rest))


def not_found(column: InputColumn, fields: Iterable[pa.Field], table: str) -> InputError:
    names = dict.fromkeys(inner.name for field in fields for inner in [field, *field.flatten()])
    return InputError(
        f"{column.setting}: {table} has no column {column.name!r}. {suggest(column.name, names)}"
    )

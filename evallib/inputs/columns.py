"""Which columns a run reads, and finding each among the input's own names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evallib.config.root import Config
from evallib.errors import InputError, quoted, suggest

# Readers hand over columns under these names, since mapInArrow fails on dots and backticks.
LABEL, WEIGHT = "label", "weight"
SKIP = "skip"
"""Optional. Text that names the reason to leave a row out, or null."""


@dataclass(frozen=True)
class Wanted:
    alias: str
    role: Literal["label", "prediction", "score", "weight", "dimension"]
    setting: str
    """Where the config asks for it."""
    name: str
    sql: str | None = None

    def __str__(self) -> str:
        return f"{self.setting} (column {self.name!r})"


def wanted_columns(config: Config) -> dict[str, Wanted]:
    wanted = []
    if config.label:
        wanted.append(Wanted(LABEL, "label", "label.column", config.label.column))
    if config.weight:
        wanted.append(Wanted(WEIGHT, "weight", "weight.column", config.weight.column))
    for index, (name, model) in enumerate(config.models.items()):
        role: Literal["score", "prediction"] = "score" if model.score else "prediction"
        wanted.append(
            Wanted(model_alias(index), role, f"models.{name}.{role}", getattr(model, role))
        )
    for index, (name, source) in enumerate(config.read_dimensions.items()):
        listed_in = "cohorts" if name in config.cohort_dimensions else "fairness.adjust_for"
        setting = f"dimensions.{name}" if name in config.dimensions else listed_in
        alias = dimension_alias(index)
        wanted.append(Wanted(alias, "dimension", setting, source.column or name, source.sql))
    return {column.alias: column for column in wanted}


def model_alias(index: int) -> str:
    return f"model_{index}"


def dimension_alias(index: int) -> str:
    return f"dimension_{index}"


def matching(name: str, names: Sequence[str]) -> list[str]:
    """The names spelled exactly so, or else those that differ only by letter case and spaces."""
    exact = [other for other in names if other == name]
    return exact or [
        other for other in names if other.strip().casefold() == name.strip().casefold()
    ]


def find_column(name: str, names: Sequence[str], setting: str) -> str:
    found = matching(name, names)
    if not found:
        raise InputError(f"{setting}: the input has no column {name!r}. {suggest(name, names)}")
    if len(found) > 1:
        raise InputError(f"{setting}: {name!r} could be any of {quoted(found)}. Rename one.")
    return found[0]

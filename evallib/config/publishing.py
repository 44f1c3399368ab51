"""Settings that say where results go and what a wide audience sees of them."""

import os
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from evallib.config.base import LevelName, Name, Names, Section, as_list

_PART = r"(\w+|`([^`]|``)+`)"


class Mlflow(Section):
    experiment: Name
    report: bool = False
    """Whether the exact report is logged too."""

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"experiment": given} if isinstance(given, str) else given


class Output(Section):
    path: Name | None = None
    database: Name | None = None
    format: Literal["parquet", "delta", "iceberg"] | None = None
    reports: Name | None = None
    internal: Name | None = None
    mlflow: Mlflow | None = None

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | os.PathLike) else given

    @model_validator(mode="after")
    def _somewhere(self) -> "Output":
        self.require_one_of("path", "database")
        if self.database and not re.fullmatch(rf"{_PART}(\.{_PART})*", self.database):
            raise ValueError(
                "write the database as db or catalog.db, with `backquotes` round a part that has "
                "other characters than letters, digits and _."
            )
        if self.database and self.format == "parquet":
            raise ValueError(
                "a database's tables are delta or iceberg, which replace a date in one step. "
                "For plain Parquet, give a path."
            )
        return self


class Privacy(Section):
    release: bool = False
    epsilon: Annotated[float, Field(ge=0.01, le=20)] = 6.6
    models: Names = ()
    levels: Annotated[tuple[LevelName, ...], BeforeValidator(as_list)] = ()
    min_cohort: Annotated[int, Field(ge=1)] = 10
    min_cell: Annotated[int, Field(ge=1)] | None = None


class Report(Section):
    language: Literal["en", "zh"] = "en"
    positive: Name | None = None
    negative: Name | None = None
    unit: Name | None = None

"""Settings that say where results go and what a wide audience sees of them."""

import os
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from evallib.config.base import Name, Section


class Output(Section):
    path: Name | None = None
    database: Name | None = None
    format: Literal["parquet", "delta", "iceberg"] | None = None

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | os.PathLike) else given

    @model_validator(mode="after")
    def _somewhere(self) -> "Output":
        self.require_one_of("path", "database")
        return self


class Privacy(Section):
    min_cohort: Annotated[int, Field(ge=1)] = 10
    min_cell: Annotated[int, Field(ge=1)] | None = None


class Report(Section):
    language: Literal["en", "zh"] = "en"
    positive: Name | None = None
    negative: Name | None = None
    unit: Name | None = None

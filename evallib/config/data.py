"""Settings that say where the rows are and what their columns mean."""

import codecs
import os
from itertools import pairwise
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evallib.config.base import Name, Names, Number, Section, Share, Texts, spelling

Format = Literal["parquet", "csv", "json", "orc", "xlsx", "delta", "iceberg"]
Escape = Literal["quote", "backslash"]
MOST_CLASSES = 200
EPOCHS = {"epoch_seconds": "s", "epoch_millis": "ms"}


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding. Try utf-8, cp1252 or gbk.") from None


def _one_character(given: Any) -> Any:
    separator = {"tab": "\t", "\\t": "\t"}.get(given, given) if isinstance(given, str) else ""
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError('give one character, such as ";", or the word tab.')
    return separator


def _whole_date(pattern: str) -> str:
    if pattern not in EPOCHS and not ("%y" in pattern.lower() and pattern.count("%") >= 2):
        raise ValueError(
            f'write the format as in "%d/%m/%Y" or "%m/%d/%y %H:%M", or give {" or ".join(EPOCHS)}.'
        )
    return pattern


class Location(Section):
    """A table to read: files, or a name in Spark's catalog."""

    path: Name | None = None
    table: Name | None = None
    format: Format | None = None
    encoding: Annotated[Name, AfterValidator(_known_encoding)] | None = None
    separator: Annotated[str, BeforeValidator(_one_character)] | None = None
    escape: Escape | None = None
    sheet: Name | None = None
    decimal: Literal[".", ","] | None = None
    footer_rows: Annotated[int, Field(ge=0, le=1000)] | None = None

    @model_validator(mode="after")
    def _one_place(self) -> "Location":
        if self.path and self.table:
            raise ValueError("give path or table, not both.")
        return self


class Input(Location):
    total_rows: Literal["error", "drop", "keep"] = "error"
    where: Name | None = None
    date_column: Name | None = None
    date_format: Annotated[Name, AfterValidator(_whole_date)] | None = None
    window: Literal["week", "month", "quarter", "year"] | None = None
    window_days: Annotated[int, Field(ge=1, le=36_500)] = 1
    lag_days: Annotated[int, Field(ge=0, le=36_500)] = 0
    timezone: ZoneInfo = ZoneInfo("UTC")
    model_column: Name | None = None
    entity: Names = ()
    repeats: Literal["error", "latest", "first", "keep"] = "error"
    order_by: Name | None = None

    @property
    def order(self) -> str | None:
        """The column that says which of an entity's rows is the latest, where that matters."""
        return (self.order_by or self.date_column) if self.repeats in ("latest", "first") else None

    @property
    def doubts_totals(self) -> bool:
        return self.total_rows == "drop" or (self.total_rows == "error" and self.footer_rows != 0)

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | os.PathLike) else given

    @model_validator(mode="after")
    def _complete(self) -> "Input":
        if not self.date_column and (self.window or self.window_days != 1 or self.lag_days):
            raise ValueError("window, window_days and lag_days need a date_column.")
        if not self.entity and self.repeats != "error":
            raise ValueError("repeats needs an entity: the column that identifies a person.")
        if self.repeats in ("latest", "first") and not self.order:
            raise ValueError(f"repeats: {self.repeats} needs a date_column or an order_by column.")
        if self.order_by and not self.order:
            raise ValueError("order_by needs an entity, and repeats: latest or first.")
        return self


class Label(Location):
    column: Name
    classes: Names = ()
    positive: Texts = ()
    negative: Texts = ()
    missing: Texts = ()
    join_on: Names = ()
    min_coverage: Share = 0.8
    max_coverage_gap: Share = 0.05
    complete: bool = False

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _joinable(self) -> "Label":
        if bool(self.path or self.table) != bool(self.join_on):
            raise ValueError("labels from another table need both its path (or table) and join_on.")
        reading = [key for key in Location.model_fields if getattr(self, key) is not None]
        if reading and not self.join_on:
            raise ValueError(f"{reading[0]} describes a table of labels. Set it under input.")
        return self

    @model_validator(mode="after")
    def _classes_are_distinct(self) -> "Label":
        if not self.classes:
            return self
        if self.positive or self.negative:
            raise ValueError("give classes, or positive and negative, but not both.")
        if not 2 <= len(self.classes) <= MOST_CLASSES:
            raise ValueError(
                f"list from 2 to {MOST_CLASSES} classes, not {len(self.classes):,}. To merge rare "
                "ones, give them one name in the input."
            )
        given = [*self.classes, *{spelling(x): x for x in self.missing}.values()]
        spelled = list(map(spelling, given))
        if twins := [x for x in given if spelled.count(spelling(x)) > 1]:
            raise ValueError(f"{twins[0]!r} and {twins[1]!r} are the same label. List it once.")
        return self


class Weight(Section):
    column: Name
    kind: Literal["sampling", "count"] = "sampling"

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given


class Dimension(Section):
    """A derived column: Spark SQL or another column, perhaps cut into bands or into a list."""

    sql: Name | None = None
    column: Name | None = None
    bins: tuple[Number, ...] = ()
    separator: Name | None = None
    is_list: bool = False
    """Whether a row may have several values. A run sets it where the column's type is a list."""

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"sql": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _well_formed(self) -> "Dimension":
        if self.sql and self.column:
            raise ValueError("give sql or column, not both.")
        if self.bins and self.lists:
            raise ValueError("a list cannot be cut into bins. Derive the bands with sql.")
        if any(lower >= upper for lower, upper in pairwise(self.bins)):
            raise ValueError("bins must rise, as in [10, 14, 18].")
        return self

    @property
    def lists(self) -> bool:
        return self.is_list or self.separator is not None

    @property
    def band_names(self) -> list[str]:
        edges = [f"{edge:.15g}" for edge in self.bins]
        between = [f"{lower} to under {upper}" for lower, upper in pairwise(edges)]
        return [f"under {edges[0]}", *between, f"{edges[-1]} and over"] if edges else []


class Search(Section):
    """Columns to look for weak spots in, besides the dimensions."""

    columns: Names = ()
    """Each of these becomes one of the next two, by its first rows. `all` stands for every one."""
    categories: Names = ()
    numbers: Names = ()

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"columns": given} if isinstance(given, str | list | tuple) else given

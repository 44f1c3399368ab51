"""What every section of the config shares."""

import re
import unicodedata
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from evallib.errors import suggest


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, dict | list | tuple) else str(value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
LevelName = Annotated[Name, BeforeValidator(lambda level: "/".join(map(str, as_list(level))))]
"""`school/class`, which may also be written as a list."""
Number = Annotated[float, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A group of settings. A key left empty takes its default; an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = cls.from_shorthand(given)
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        """Sections that may be written as a single value say here what it stands for."""
        return given

    def require_one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}.")


def spelling(value: object) -> str:
    """One spelling for the ways of writing an answer: `1`, `1.0` and ` TRUE` are all "1"."""
    text = (
        ""
        if value is None
        else unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip().casefold()
    )
    with suppress(ValueError):
        return f"{float(re.sub(r',(?=0{1,2}$)', '.', text)) + 0:.15g}"
    return {"true": "1", "false": "0"}.get(text, text)

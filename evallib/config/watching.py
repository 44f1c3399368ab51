"""Settings for watching a model from run to run."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from evallib.config.base import Section


class Period(Section):
    first: date
    last: date

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        """Users write `from` and `to`, and the first cannot be a field's name."""
        names = {"from": "first", "to": "last"}
        if isinstance(given, dict) and not {names.get(key, key) for key in given} >= {
            "first",
            "last",
        }:
            raise ValueError("write {from: 2026-01-01, to: 2026-03-31}.")
        return (
            {names.get(key, key): x for key, x in given.items()}
            if isinstance(given, dict)
            else given
        )

    @model_validator(mode="after")
    def _in_order(self) -> "Period":
        if self.first > self.last:
            raise ValueError("`from` is after `to`.")
        return self


class Drift(Section):
    baseline: Period | None = None
    false_alarms_per_year: Annotated[float, Field(gt=0, le=12)] = 0.1


def _variables(given: Any) -> list[str]:
    """No message quotes what was given, which may be an address with a secret in it."""
    given = given.get("env", [None]) if isinstance(given, dict) else given
    listed = given if isinstance(given, list | tuple) else [given]
    found = [re.fullmatch(r"\$?\{?([A-Za-z_]\w*)\}?", str(x or ""), re.ASCII) for x in listed]
    if not all(found):
        raise ValueError(
            "name the environment variables that hold the addresses, as in [ALERT_URL]. An "
            "address holds secrets, and the config is stored with every run."
        )
    return [name[1] for name in found if name]


Variables = Annotated[tuple[str, ...], BeforeValidator(_variables)]

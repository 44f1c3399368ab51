"""Errors that a user can act on. The command line prints them without a stack trace."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvallibError(Exception):
    """The run cannot go on, for a reason outside the config and the input."""

    exit_code = 1


class ConfigError(EvallibError, ValueError):
    """A setting is wrong."""

    exit_code = 2


class InputError(EvallibError, ValueError):
    """The input is not what the config says it is."""

    exit_code = 2


def quoted(values: Iterable[object], most: int = 5) -> str:
    """List a few values for a message."""
    texts = [repr(value if len(str(value)) <= 60 else f"{str(value)[:57]}...") for value in values]
    return ", ".join(texts[:most]) + (", ..." if len(texts) > most else "")


def suggest(name: str, choices: Iterable[str]) -> str:
    """Say what to try in place of an unknown name."""
    known = list(choices)
    nearest = get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Try one of: {quoted(known, 30)}."

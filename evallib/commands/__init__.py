"""One module per command: `configure` declares its arguments and `run` gives its exit code.

A command imports the library inside `run`, so that the others start fast.
"""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import date


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a YAML file")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override one setting"
    )


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"write {text!r} as YYYY-MM-DD") from None

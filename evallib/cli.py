"""The command line: arguments in, an exit code out, and no stack trace."""

import argparse
import logging
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from evallib import __version__, commands
from evallib.errors import EvallibError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        with _showing_progress():
            return int(arguments.command(arguments))
    except KeyboardInterrupt:
        print("evallib: interrupted.", file=sys.stderr)
        return 1
    except Exception as error:
        if os.environ.get("EVALLIB_DEBUG"):
            raise
        expected = isinstance(error, EvallibError)
        print(f"evallib: {error if expected else _unexpected(error)}", file=sys.stderr)
        return error.exit_code if isinstance(error, EvallibError) else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evallib",
        description="Tells you for whom a classifier fails, and how sure you can be.",
        epilog="Exit codes: 0 done; 2 bad config or input; 3 a gate failed; 1 anything else.",
    )
    parser.add_argument("--version", action="version", version=f"evallib {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{found.name}")
        own = subparsers.add_parser(found.name, help=command.__doc__, description=command.__doc__)
        own.set_defaults(command=command.run)
        command.configure(own)
    return parser


@contextmanager
def _showing_progress() -> Iterator[None]:
    log, handler = logging.getLogger("evallib"), logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def _unexpected(error: Exception) -> str:
    """The ends of a long message: Spark puts the cause last, after the frames."""
    lines = [x for x in str(error).splitlines() if x.strip() and not x.startswith("\tat ")]
    shown = "\n".join(lines if len(lines) <= 4 else [*lines[:2], *lines[-2:]])
    return f"{type(error).__name__}: {shown}\nSet EVALLIB_DEBUG=1 to see the whole trace."

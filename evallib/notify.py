"""Short messages, through Apprise, when a gate fails, drift begins or a run breaks.

A message holds names and verdicts, and never a figure. Addresses hold secrets, so they come from
the environment and are never stored or printed.
"""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.models import of_class
from evallib.engine.progress import log
from evallib.errors import ConfigError, EvallibError
from evallib.pipeline import Run
from evallib.tables.gates import NAMED, check_gates

_MOST_LINES = 20


class Notifier:
    """Gathers what one command has to tell, so that a backfill sends a single message."""

    def __init__(self, config: Config) -> None:
        self._name, self._lines = config.name, list[str]()
        with _silenced():
            self._services = {variable: _services(variable) for variable in config.notify}

    def finished(self, run: Run) -> None:
        known, day = run.evidence, run.evidence.layout.as_of_date
        for gate in (x for x in check_gates(known) if x.fails_run) if self._services else ():
            at = pc.index_in(pa.array(gate.failing, pa.string()), known.described["cohort_id"])
            names = _few(known.described["cohort_name"].take(at).to_pylist())
            status = gate.status.replace("_", " ")
            self._lines.append(f"{day}: gate {status} for {gate.whose}, {gate.gate}.{names}")
        self._lines += [
            f"{day}: drift for {of_class(x['model'], x.get('label_class'))} in {x['cohort_name']}, "
            f"{x['metric']} {x['verdict']} since {x['since']}."
            for x in run.new_drift
        ]

    def broke(self, day: date, error: BaseException) -> None:
        """The error's own words may quote the input, so they stay in the job's log."""
        bad = isinstance(error, EvallibError) and error.exit_code == ConfigError.exit_code
        self._lines.append(
            f"{day}: the run broke{' on its config or input' if bad else ''}. See its log."
        )

    def send(self) -> None:
        """A failed delivery is only logged: the results are written, and the exit code stands."""
        left = ["More is in the result tables."] if self._lines[_MOST_LINES:] else []
        body = "\n".join([*left, *self._lines[-_MOST_LINES:]])
        for variable, services in self._services.items() if body else ():
            with _silenced():
                sent = services.notify(body, f"evallib: {self._name}", body_format="text")
            if not sent:
                log.warning("notify: the message to %s was not delivered.", variable)


@contextmanager
def notifying(config: Config, day: date) -> Iterator[Notifier]:
    """Check the addresses before the work, and send what there is to tell after it."""
    notifier = Notifier(config)
    try:
        yield notifier
    except Exception as error:
        notifier.broke(day, error)
        raise
    finally:
        notifier.send()


def _services(variable: str) -> Any:
    try:
        from apprise import Apprise
    except ModuleNotFoundError:
        raise ConfigError(
            "notify: this needs Apprise. Run `pip install 'evallib[notify]'`."
        ) from None
    if not os.environ.get(variable):
        raise ConfigError(
            f"notify: the environment variable {variable} is not set. Give it an Apprise address."
        )
    if not (services := Apprise()).add(os.environ[variable]):
        raise ConfigError(
            f"notify: {variable} holds something that is no Apprise address. Check it."
        )
    return services


def _few(names: Sequence[str]) -> str:
    return (
        f" By {'; '.join(names[:NAMED])}{'; and others' if names[NAMED:] else ''}." if names else ""
    )


@contextmanager
def _silenced() -> Iterator[None]:
    """Apprise and the libraries under it put addresses into their logs."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)

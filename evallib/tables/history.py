"""The earlier runs of an output, and which of them a run may be compared with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Classifier, Config, Window
from evallib.config.base import spelling
from evallib.config.stored import stored_config
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.figures import FIGURES

OTHER_LABEL = "the label's meaning has changed"
OTHER_THRESHOLD = "the threshold has changed"


@dataclass(frozen=True)
class PastRun:
    day: date
    run_id: str
    window: Window | None
    settings: str
    """Its `runs.config`."""

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "PastRun":
        window = row["window_start"] and Window(row["window_start"], row["window_end"])
        return cls(row["as_of_date"], row["run_id"], window, row["config"])

    @property
    def days(self) -> Window:
        return self.window or Window(self.day, self.day)

    @cached_property
    def config(self) -> Config:
        return stored_config(self.settings)


@dataclass(frozen=True)
class History:
    runs: Sequence[PastRun]
    """Every run of the output, the newest first."""
    profiles: Callable[[Sequence[PastRun], Sequence[str] | None], Iterator[pa.Table | None]]
    """Some columns of each run's `cohort_profiles`. None where a later write has disturbed them."""

    def apart(
        self, day: date, window: Window | None, within: Window | None = None
    ) -> list[PastRun]:
        """Earlier runs whose windows share no day with this one or each other, the newest first."""
        found, start = [], window.start if window else day
        for run in self.runs:
            inside = not within or (within.start <= run.days.start and run.days.end <= within.end)
            if run.day < day and run.days.end < start and inside:
                found.append(run)
                start = run.days.start
        return found

    def runs_a_year(self, day: date) -> float:
        """At the closest spacing of the last few dates."""
        days = [day, *(run.day for run in self.runs if run.day < day)][:8]
        return 365 / min(((later - earlier).days for later, earlier in pairwise(days)), default=1)


def is_of(classifier: Classifier) -> pc.Expression:
    """Picks a classifier's rows out of a written table."""
    model = pc.field("model") == classifier.model
    return (
        model & (pc.field("label_class") == classifier.label_class)
        if classifier.label_class
        else model
    )


def unlike(then: Config, now: Config, model: str, metric: str) -> str | None:
    """Why a metric does not mean the same under two configs."""
    if then.label and now.label and FIGURES[metric].by_labels and _meaning(then) != _meaning(now):
        return OTHER_LABEL
    before, after = then.classifiers.get(model), now.classifiers[model]
    if (
        before
        and before.flags
        and CATALOGUE[metric].needs == "flags"
        and _flagging(before, then) != _flagging(after, now)
    ):
        return (
            OTHER_LABEL if after.prediction and _meaning(then) != _meaning(now) else OTHER_THRESHOLD
        )
    return None


def _meaning(config: Config) -> object:
    return config.label and (config.label.column.casefold(), _yes(config.label.positive))


def _flagging(model: Classifier, config: Config) -> object:
    if model.label_class:
        return None
    if model.prediction:
        return _yes(model.positive or (config.label.positive if config.label else ()))
    return model.rule.goal if model.rule else model.threshold_column or model.threshold


def _yes(positive: Sequence[str]) -> set[str]:
    return set(map(spelling, positive or ["1"]))

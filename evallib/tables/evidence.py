"""All that the tables of one run are derived from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config, Window
from evallib.config.stored import changed_settings
from evallib.engine.shuffle import Outputs
from evallib.errors import quoted
from evallib.stats import coverage
from evallib.stats.arrays import Array, find
from evallib.stats.audit import RowAudit
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.categorical import Categorical
from evallib.stats.counted import Counted
from evallib.stats.counts import Cell, Cells, InParent, Paired
from evallib.stats.figures import FIGURES
from evallib.stats.keys import Level
from evallib.stats.lists import exploded
from evallib.stats.search import SMALL
from evallib.stats.slices import WeakSpot
from evallib.tables.declaration import Table
from evallib.tables.history import History, unlike
from evallib.tables.layout import DetailRows, Layout, TableRows
from evallib.tables.spill import Spill

NO_LABELS = "the run has no labels"
_QUOTES_AND_DASHES = r"[\"'`´\p{Pi}\p{Pf}\p{Pd}]"


class Reading(NamedTuple):
    """How the input was read, as its `Source` tells it."""

    engine: str = ""
    reader: str = ""
    passes: Sequence[str] = ()
    version: str | None = None
    notes: Sequence[str] = ()


class Release(NamedTuple):
    """What the `Evidence` of a release has besides its counts, which are never under zero."""

    cells: dict[str, Cells]
    """By model, the noisy counts as they were drawn. Only these add up without a bias."""
    counted: Sequence[Cell]
    """The cells that were released. The others are empty."""
    provisional: dict[str, Array]
    not_adjusted_for: Sequence[str]
    log: Sequence[Mapping[str, Any]]
    """The rows of `releases` for its date, its own last."""


def looks_reversed(overall: Mapping[str, Any]) -> bool:
    """Whether a model is clearly worse than chance, by its overall row of `cohort_metrics`."""
    end = overall["auc_hi"] if overall["auc"] is not None else overall["balanced_accuracy_hi"]
    return end is not None and end < 0.5


@dataclass
class Evidence:
    """The pipeline fills in each optional field before it derives a table that needs it."""

    config: Config
    layout: Layout
    window: Window | None
    started_at: datetime
    reading: Reading
    counted: Counted
    sql_names: dict[str, str]
    """Each searched column's value in Spark SQL."""
    details: Sequence[Outputs] = ()
    placed: dict[str, InParent] = field(default_factory=dict)
    pairs: dict[tuple[str, str], Paired] = field(default_factory=dict)
    release: Release | None = None
    earlier: dict[str, pa.Table] = field(default_factory=dict)
    """For each model that has a past, each cohort's last row of `cohort_profiles`, or nulls."""
    vanished: pa.Table | None = None
    """Like `described`, for the cohorts that recent runs had; with `last_seen`, and `rows` then."""
    history: History | None = None
    """None for a run without an output."""
    spots: dict[str, list[WeakSpot]] | None = None
    """By model, all that the search kept, including slices that are not worth reporting."""
    tables: dict[str, TableRows] = field(default_factory=dict)
    """The tables that have been derived so far."""

    @cached_property
    def described(self) -> pa.Table:
        """A row for each cohort, with its level, name, ids and dimensions."""
        levels = self.counted.cohorts.levels.values()
        return pa.concat_tables(map(self.layout.describe, levels)).combine_chunks()

    @property
    def described_and_vanished(self) -> pa.Table:
        gone = [self.vanished.select(self.described.column_names)] if self.vanished else []
        return pa.concat_tables([self.described, *gone])

    @cached_property
    def homes(self) -> dict[Level, tuple[Array | slice, Array]]:
        """For each level: combinations, and the position within it of a cohort that each is in."""
        assert self.counted.combinations is not None
        homes = {}
        for level, keys in self.counted.cohorts.levels.items():
            own, source = exploded(
                self.counted.combinations.keys.only(level), self.config.list_in(level)
            )
            distinct, cohort = own.distinct()
            homes[level] = source, find(keys.ids(), distinct.ids()).take(cohort)
        return homes

    @cached_property
    def labelled(self) -> bool:
        """Whether any scored row has a label. If none has, the run is a selection audit."""
        if self.release:
            return "tp" in self.release.counted
        return any(counts.cells.n[0] for counts in self.counted.counts.values())

    @property
    def audit(self) -> RowAudit:
        return self.counted.audit if self.labelled else self.counted.audit.of_selection()

    def testable(self, metrics: Sequence[str]) -> list[str]:
        return [metric for metric in metrics if self.labelled or not FIGURES[metric].by_labels]

    def compared(self, model: str) -> list[str]:
        """The metrics in which a model's cohorts get verdicts."""
        return self.testable(self.config.compared_metrics(model))

    def lacks_labels(self, cells: Cells, of_all: Cells | None = None) -> Array:
        """Mark cohorts whose labels are too few or lopsided. Overall is from `of_all` if given."""
        if not (label := self.config.label):
            return np.zeros(len(cells), dtype=bool)
        overall = (cells if of_all is None else of_all).take(slice(0, 1))
        return coverage.is_provisional(cells, overall, label.min_coverage, label.max_coverage_gap)

    def seem_untested(self, model: str, cells: Cells) -> Array:
        """Mark cohorts in which only the rows that a model flags seem to have been tested."""
        label, rule = self.config.label, self.config.classifiers[model].rule
        if not label or label.complete or rule:  # a rule's threshold was not known at the time
            return np.zeros(len(cells), dtype=bool)
        if not self.config.classes:
            return coverage.only_flagged_were_tested(cells)
        # Untested rows would be coded as the class that the model mostly answers.
        usual = CATALOGUE["selection_rate_scored"].rate(cells).value[0] > 0.5
        return coverage.only_flagged_were_tested(cells.swapped()) & usual

    @cached_property
    def untested(self) -> Array:
        """The same for any model. The labels are then in doubt for them all."""
        counts = self.counted.counts
        return np.any([self.seem_untested(x, counts[x].cells) for x in counts], axis=0)

    def provisional(self, model: str) -> Array:
        return self.lacks_labels(self.counted.counts[model].cells) | self.untested

    @cached_property
    def searched(self) -> list[str]:
        """The models whose errors are searched: those that flag, unless labels are skewed."""
        config, label = self.config, self.config.label
        if not (label and self.labelled and config.searched):
            return []

        def skewed(cells: Cells) -> bool:
            overall, positives = cells.take(slice(0, 1)), cells.positives.weight
            lopsided = coverage.is_provisional(overall, overall, 0, label.max_coverage_gap)[0]
            return bool(lopsided or (positives[self.untested] > SMALL * positives[0]).any())

        counts = self.counted.counts
        return [x for x in counts if config.classifiers[x].flags and not skewed(counts[x].cells)]

    def threshold(self, model: str) -> float | None:
        return self.counted.thresholds[model]

    def derive(self, table: Table) -> TableRows:
        classes, part_rows = bool(self.config.classes), self.config.tuning.part_rows
        spill, built = Spill(part_rows), () if table.detail else table.build(self)
        compact = list(map(spill.keep, map(partial(table.compact, classes=classes), built)))
        schema = table.schema(self.layout.dimensions, classes)
        common = schema, self.layout, compact, self.described_and_vanished, part_rows, spill
        if table.detail:
            return DetailRows(*common, table, self.counted.thresholds, self.details)
        return TableRows(*common)

    @property
    def overall(self) -> list[dict[str, Any]]:
        """Each classifier's first row of `cohort_metrics`."""
        return [rows.slice(0, 1).to_pylist()[0] for rows in self.tables["cohort_metrics"].compact]

    def alarms(self) -> Iterator[str]:
        """What puts every figure of a model in doubt, and is therefore said first."""
        for name in (row["model"] for row in self.overall if looks_reversed(row)):
            setting = "the order of label.classes" if self.config.classes else "label.positive"
            kind = "scores" if self.config.classifiers[name].score else "predictions"
            yield (
                f"The {kind} of {name} look reversed: it does clearly worse than chance. Check "
                f"{setting}, and that the {kind} are for that class and not for the other."
            )
        for name, counts in self.counted.counts.items():
            if self.seem_untested(name, counts.cells)[0]:
                sign = f"flags every one of the {counts.cells.tp.rows[0]:,.0f} positives"
                yield (
                    f"{name} {'is never the wrong answer' if self.config.classes else sign}. "
                    "That is how it looks when only flagged rows are tested and the rest are coded "
                    "negative. Leave the labels of untested rows empty; or if every row was "
                    "tested, set label.complete to true."
                )

    def notes(self) -> Iterator[str]:
        """What the run noticed that is no error, but that its reader should know."""
        config, counted = self.config, self.counted
        yield from self.reading.notes
        yield from self._notes_on_the_past()
        for dimension in config.cohort_dimensions:
            level = next(level for level in config.levels if dimension in level)
            values = counted.cohorts.levels[level][dimension].trimmed().values
            plain = pc.replace_substring_regex(values, _QUOTES_AND_DASHES, "'")
            folded = Categorical.of(pc.utf8_lower(plain)).codes
            if (twins := np.bincount(folded)[folded] > 1).any():
                alike = sorted(sorted(values.filter(twins)[:1000].to_pylist()), key=str.lower)
                yield (
                    f"{dimension} has values that differ only by letter case, quotes or dashes, "
                    f"and they are separate cohorts: {quoted(alike, 6)}. To merge them, derive a "
                    "dimension with lower(...) or translate(...)."
                )
        overall = next(iter(counted.counts.values())).cells.take(slice(0, 1))
        if config.label and not config.classes and overall.n[0] and not overall.positives.weight[0]:
            positive = quoted(config.label.positive or ["1"])
            yield f"No row has the positive label {positive}. Check label.positive."

    def _notes_on_the_past(self) -> Iterator[str]:
        day, config = self.layout.as_of_date, self.config
        for run in self.history.runs if self.history else ():
            if run.day == day and (keys := changed_settings(run.settings, config)):
                yield (
                    f"The output's run for {day} had other settings, and publishing replaces it: "
                    f"{quoted(keys)}. To ask a question and keep the history, use --preview."
                )
        for last in self.history.apart(day, self.window)[:1] if self.history else ():
            for model in config.classifiers:
                reasons = {x: unlike(last.config, config, model, x) for x in self.compared(model)}
                for reason in dict.fromkeys(filter(None, reasons.values())):
                    metrics = ", ".join(x for x in reasons if reasons[x] == reason)
                    yield (
                        f"For {model}, {reason} since {last.day}, so runs before the change "
                        f"are not compared in {metrics}."
                    )

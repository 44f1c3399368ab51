"""All that the tables of one run are derived from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config, Window
from evallib.engine.shuffle import Outputs
from evallib.errors import quoted
from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical
from evallib.stats.counted import Counted
from evallib.stats.counts import Paired, Placed
from evallib.tables.declaration import Table
from evallib.tables.layout import DetailRows, Layout, TableRows

_QUOTES_AND_DASHES = r"[\"'`´\p{Pi}\p{Pf}\p{Pd}]"


class Mask(NamedTuple):
    """Per cohort: whether its figures are hidden; and by model, whether its adjusted ones are."""

    hidden: Array
    adjustment_hidden: dict[str, Array]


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
    input_version: str | None
    counted: Counted
    details: Sequence[Outputs] = ()
    placed: dict[str, Placed] = field(default_factory=dict)
    pairs: dict[tuple[str, str], Paired] = field(default_factory=dict)
    mask: Mask | None = None
    earlier: dict[str, pa.Table] = field(default_factory=dict)
    """For each model that has a past, each cohort's last row of `cohort_profiles`, or nulls."""
    tables: dict[str, TableRows] = field(default_factory=dict)
    """The tables that have been derived so far."""

    @cached_property
    def described(self) -> pa.Table:
        """A row for each cohort, with its level, name, ids and dimensions."""
        levels = self.counted.cohorts.levels.values()
        return pa.concat_tables(map(self.layout.describe, levels)).combine_chunks()

    def threshold(self, model: str) -> float | None:
        """A scoring model's threshold. A hard prediction has none to show."""
        return self.counted.thresholds[model] if self.config.models[model].score else None

    def derive(self, table: Table) -> TableRows:
        compact = [] if table.detail else [table.compact(values) for values in table.build(self)]
        schema, part_rows = table.schema(self.layout.dimensions), self.config.tuning.part_rows
        common = schema, self.layout, compact, self.described, part_rows
        if table.detail:
            return DetailRows(*common, table, self.counted.thresholds, self.details)
        return TableRows(*common)

    @property
    def overall(self) -> list[dict[str, Any]]:
        """Each model's first row of `cohort_metrics`."""
        return [rows.slice(0, 1).to_pylist()[0] for rows in self.tables["cohort_metrics"].compact]

    def alarms(self) -> Iterator[str]:
        """What puts every figure of a model in doubt, and is therefore said first."""
        for name in (row["model"] for row in self.overall if looks_reversed(row)):
            kind = "scores" if self.config.models[name].score else "predictions"
            yield (
                f"The {kind} of {name} look reversed: it does clearly worse than chance. Check "
                f"label.positive, and that the {kind} are for that class and not for the other."
            )

    def notes(self) -> Iterator[str]:
        """What the run noticed that is no error, but that its reader should know."""
        config, counted = self.config, self.counted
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
        if config.label and overall.n[0] and not overall.positives.weight[0]:
            positive = quoted(config.label.positive or ["1"])
            yield f"No row has the positive label {positive}. Check label.positive."

"""What one report may show. Every figure on the page is read through here."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import ConfigError, suggest
from evallib.report.results import OVERALL, Results, Row
from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.keys import Level, level_name
from evallib.tables.budget import harm_ranks
from evallib.tables.columns import COHORT
from evallib.tables.metrics import COHORT_METRICS

_FIGURES = [field.name for x in COHORT_METRICS.columns if x is not COHORT for field in x.fields]


def column_of(metric: str) -> str:
    """The column that holds the rate which a verdict is about."""
    return CATALOGUE[metric].judged.name


def require_dimension(run: Results, option: str, dimension: str) -> None:
    if dimension not in run.columns:
        advice = suggest(dimension, run.columns) if run.columns else "The run has no cohorts."
        raise ConfigError(f"{option}: {dimension!r} is not a dimension of this run. {advice}")


def values_of(run: Results, dimension: str, owner: Mapping[str, str]) -> list[str]:
    """The values that a dimension has among an owner's cohorts."""
    levels = [level_name(x) for x in run.config.levels if {dimension, *owner} <= set(x)]
    if not levels:
        raise ConfigError(
            f"The run has no level with all of {', '.join([*owner, dimension])}. Give fewer."
        )
    where, column = pc.field("cohort_level") == levels[0], run.columns[dimension]
    rows = run.read("shareable_metrics", [column], where & _belongs_to(run, owner))
    return sorted(rows[column].unique().to_pylist()) if rows else []


def _belongs_to(run: Results, owner: Mapping[str, str]) -> pc.Expression:
    where = pc.scalar(True)
    for dimension, value in owner.items():
        require_dimension(run, "--for", dimension)
        where &= pc.field(run.columns[dimension]) == value
    return where


class Scope:
    """A run's cohorts, or overall and one owner's. Each is known by its position in `roster`."""

    def __init__(self, run: Results, owner: Mapping[str, str]) -> None:
        self.run, self.config, self.owner = run, run.config, owner
        self.levels = [x for x in self.config.levels if not x or set(owner) <= set(x)]
        names = [level_name(level) for level in self.levels]
        self._own = pc.scalar(True)
        if owner:
            self._own = OVERALL | (pc.field("cohort_level").isin(names) & _belongs_to(run, owner))

        columns = ["cohort_id", "parent_cohort_id", "cohort_level", "cohort_name", "cohort_order"]
        columns += ["hidden", "n_scored", *run.columns.values()]
        one_model = pc.field("model") == next(iter(self.config.models))
        roster = run.read("shareable_metrics", columns, self._own & one_model)
        if roster is None:
            raise ConfigError(f"The run of {run.day} has no shareable_metrics. Results it again.")
        self.roster = roster.sort_by("cohort_order").combine_chunks()
        if owner and len(self.roster) == 1:
            raise ConfigError(self._no_such_owner())
        self.hidden: Array = self.roster["hidden"].to_numpy()
        self.level_of: Array = pc.index_in(self.roster["cohort_level"], pa.array(names)).to_numpy()

    def __len__(self) -> int:
        return len(self.roster)

    def read(
        self,
        table: str,
        columns: Sequence[str],
        where: pc.Expression | None = None,
        among: Array | None = None,
    ) -> pa.Table | None:
        """The rows of the cohorts that are shown, or of some of them, with each one's position."""
        ids, where = self.roster["cohort_id"], self._own if where is None else self._own & where
        among = np.arange(len(self)) if among is None else among
        among = among[~self.hidden[among]]
        if not len(among):
            return None
        if len(among) < len(self) / 2:
            where &= pc.field("cohort_id").isin(ids.take(among).combine_chunks())
        rows = self.run.read(table, ["cohort_id", *columns], where)
        if rows is None:
            return None
        at = pa.array(among).take(pc.index_in(rows["cohort_id"], ids.take(among)))
        rows = rows.append_column("at", at)
        return (rows.filter(at.is_valid()) if at.null_count else rows) or None

    def overall_rows(self, table: str, columns: Sequence[str]) -> list[Row]:
        rows = self.read(table, columns, OVERALL, np.zeros(1, dtype=int))
        return rows.to_pylist() if rows else []

    def position(self, ids: pa.ChunkedArray) -> Array:
        """-1 for a cohort that is not in the roster."""
        return pc.index_in(ids, self.roster["cohort_id"]).fill_null(-1).to_numpy()

    def level(self, at: int) -> Level:
        return self.levels[self.level_of[at]]

    def values(self, at: int) -> list[str]:
        return [self.roster[self.run.columns[name]][at].as_py() for name in self.level(at)]

    @cached_property
    def parents(self) -> Array:
        return self.position(self.roster["parent_cohort_id"])

    @cached_property
    def subject(self) -> int:
        """The cohort that the report is about: the owner as a whole, or else overall."""
        whole = [i for i, level in enumerate(self.levels) if set(level) == set(self.owner)]
        return int(np.argmax(self.level_of == whole[0])) if whole else 0

    @cached_property
    def headlines(self) -> dict[tuple[str, int], Row]:
        """The figures of overall and of the subject, by model and position."""
        rows = self.read("shareable_metrics", _FIGURES, among=np.unique([0, self.subject]))
        return {(row["model"], row["at"]): row for row in (rows.to_pylist() if rows else [])}

    def metrics(self, model: str) -> list[str]:
        """The metrics that the page offers: those that are compared, and AUC."""
        metrics = self.config.compared_metrics(model)
        if self.config.models[model].score and "auc" not in metrics:
            metrics.append("auc")
        if self.config.fairness.flag_is == "burden":  # the worst error comes first
            metrics.sort(key=lambda metric: harm_ranks("burden")[metric] > 0)
        labelled = self.headlines.get((model, 0), {}).get("n")
        return [metric for metric in metrics if labelled or not CATALOGUE[metric].better]

    def _no_such_owner(self) -> str:
        for dimension, value in self.owner.items():
            if value not in (known := values_of(self.run, dimension, {})):
                return f"--for: no cohort has {dimension} {value!r}. {suggest(value, known)}"
        return "--for: no cohort has all of these values. Give fewer, or add a level with them all."

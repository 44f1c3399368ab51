"""`cohort_comparisons`: each cohort against its reference."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.config.root import Config
from evallib.counting.count import Counted
from evallib.stats.arrays import Array
from evallib.stats.catalogue import compared_rate
from evallib.stats.counts import Counts
from evallib.stats.gaps import Gap, Ranking, auc_gap, rate_gap, standardised
from evallib.stats.rates import Rate
from evallib.tables.judged import compared_metrics, judged_columns
from evallib.tables.layout import bare_table, choose
from evallib.tables.metrics import provisional, scored_rows
from evallib.tables.references import ABSENT, REST, References, strata_of

IS_THE_REFERENCE = "this cohort is the reference"
_RAW = (
    "value",
    "reference_value",
    "difference",
    "difference_lo",
    "difference_hi",
    "ratio",
    "q_value",
    "excess",
    "verdict",
)


def comparison_tables(
    config: Config, counted: Counted, described: pa.Table, placed: dict[str, Counts]
) -> Iterator[pa.Table]:
    """A bare table per model and metric. `placed` is what `place_in_parents` gave, if needed."""
    for model in config.models:
        comparer = _Comparer(config, counted, described, model)
        for metric in compared_metrics(config, model):
            yield comparer.table(metric, placed.get(model)).slice(1)  # overall has no reference
    if not any(compared_metrics(config, model) for model in config.models):
        yield comparer.table("recall", None).slice(0, 0)


class _Comparer:
    def __init__(self, config: Config, counted: Counted, described: pa.Table, model: str) -> None:
        self.config, self.cohorts, self.model = config, counted.cohorts, model
        self.own = counted.counts[model]
        self.references = References.choose(config, self.cohorts, scored_rows(self.own))
        self.reference = self.references.counts(self.own)
        self.reference_ids = self.references.ids(described)
        self.provisional = provisional(config, self.own, self.own)
        self.provisional |= provisional(config, self.reference, self.own)

        strata = {level: ", ".join(strata_of(config, level)) for level in config.levels}
        sizes = [len(members) for members in self.cohorts.positions.values()]
        self.strata_names = list(strata.values())
        self.strata_codes = np.repeat(
            [i if s else -1 for i, s in enumerate(strata.values())], sizes
        )
        self.strata = (
            self.references.by_stratum(config, counted, model) if any(strata.values()) else None
        )

    def table(self, metric: str, placed: Counts | None) -> pa.Table:
        adjusted = np.zeros(len(self.own), dtype=bool)
        if metric == "auc":
            raw = table = self._judged(metric, self._auc_gap(placed), [])
        else:
            rates = compared_rate(metric, self.own), compared_rate(metric, self.reference)
            raw = table = self._judged(metric, rate_gap(*rates), [])
            if self.strata:
                adjusted = self.strata_codes >= 0
                cohort, *sides = self.strata
                own, reference = (compared_rate(metric, side) for side in sides)
                alike = standardised(own, reference, cohort, len(self.own))
                gap = rate_gap(
                    *(_where(adjusted, *pair) for pair in zip(alike, rates, strict=True))
                )
                apart = (rates[0].total > 0) & (rates[1].total > 0)
                table = self._judged(
                    metric, gap, [(apart, "the reference shares no stratum with the cohort")]
                )
        table = table.append_column(
            "adjusted_for", choose(np.where(adjusted, self.strata_codes, -1), self.strata_names)
        )
        shown = pa.array(np.arange(len(raw)), mask=~adjusted)
        for name in _RAW:
            column = raw[name].take(shown) if adjusted.any() else pa.nulls(len(raw), raw[name].type)
            table = table.append_column(f"raw_{name}", column)
        return table

    def _auc_gap(self, placed: Counts | None) -> Gap:
        reference = Ranking.of(self.own.take(self.references.others))
        if placed is not None:
            rest = Ranking.of_rest(self.own, placed, self.cohorts.parents, self.cohorts.families)
            reference = _where(self.references.sibling == REST, rest, reference)
        return auc_gap(Ranking.of(self.own), reference, self.config.sampling)

    def _judged(self, metric: str, gap: Gap, explanations: list[tuple[Array, str]]) -> pa.Table:
        references = self.references
        explanations = [
            (references.is_own, IS_THE_REFERENCE),
            (
                references.sibling == ABSENT,
                "the cohort's parent has no rows with the reference value",
            ),
            (scored_rows(self.reference) == 0, "the reference has no rows"),
            *explanations,
        ]
        columns = {
            "model": self.model,
            "cohort": np.arange(len(self.own)),
            "metric": metric,
            "value": gap.value,
            "denominator": gap.denominator,
            "reference": choose(references.names.codes, references.names.values),
            "reference_cohort_id": self.reference_ids,
            "reference_value": gap.reference,
            "difference": gap.difference,
            "ratio": gap.ratio,
        }
        verdicts = judged_columns(
            self.config, self.cohorts, metric, gap, self.provisional, "the reference", explanations
        )
        return bare_table(len(self.own), columns | verdicts)


def _where(condition: Array, first: Any, second: Any) -> Any:
    """`np.where` through the fields of two rates or two rankings."""
    if isinstance(first, Rate | Ranking):
        names = first.__dataclass_fields__
        return type(first)(
            *(_where(condition, getattr(first, n), getattr(second, n)) for n in names)
        )
    if isinstance(first, dict):
        return {key: _where(condition, first[key], second[key]) for key in first}
    return np.where(condition, first, second)

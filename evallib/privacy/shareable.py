"""`shareable_metrics`: `cohort_metrics` for a wide audience, and the record of the run's mask."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evallib.privacy.mask import hidden_cohorts
from evallib.privacy.needs import any_unmet, needs_of
from evallib.privacy.nesting import with_settled_dimensions
from evallib.stats.arrays import Array
from evallib.stats.counts import Counts
from evallib.tables.layout import bare_table
from evallib.tables.metrics import impact_ratio, scored_rows
from evallib.tables.references import References, strata_of

if TYPE_CHECKING:
    from evallib.evaluation import Evaluation

_ALWAYS_SHOWN = ("model", "cohort", "cohort_order", "threshold")


def shareable_tables(run: "Evaluation") -> Iterator[pa.Table]:
    hidden = _mask(run)
    shown = pa.array(np.arange(len(hidden)), mask=hidden)
    for exact, (model, counts) in zip(
        run.bare("cohort_metrics"), run.counted.counts.items(), strict=True
    ):
        columns = dict(zip(exact.column_names, exact.columns, strict=True))
        if hidden.any():
            if run.config.models[model].flags:
                # The level's highest rate may be a hidden cohort's, which any ratio would reveal.
                visible = counts.take(shown.fill_null(-1).to_numpy())
                ratios = {"impact_ratio": impact_ratio(run.config, run.counted.cohorts, visible)}
                columns["impact_ratio"] = bare_table(len(hidden), ratios)["impact_ratio"]
            columns |= {n: x.take(shown) for n, x in columns.items() if n not in _ALWAYS_SHOWN}
        flags = {"hidden": hidden, "adjustment_hidden": _adjustment_hidden(run, model, hidden)}
        yield pa.table(columns | flags)


def _mask(run: "Evaluation") -> Array:
    needs = needs_of(run.config.privacy, run.counted.counts.values())
    if not (exposed := any_unmet(needs)).any():
        return exposed
    levels = with_settled_dimensions(run)
    # Where each class has one age, its adjusted reference is the rest of its school at that age.
    subtotals = [
        frozenset([*levels[level[:-1]].keys, *strata])
        for level, cohorts in levels.items()
        if (strata := strata_of(run.config, level)) and set(strata) <= set(cohorts.keys)
    ]
    return hidden_cohorts(list(levels.values()), needs, subtotals)


def _adjustment_hidden(run: "Evaluation", model: str, hidden: Array) -> Array:
    """Mark cohorts whose like-with-like reference is too few people, or exposes hidden ones."""
    config, cohorts = run.config, run.counted.cohorts
    if not any(strata_of(config, level) for level in config.levels):
        return hidden
    references = References.choose(config, cohorts, scored_rows(run.counted.counts[model]))
    cohort, own, reference = references.by_stratum(config, run.counted, model)
    occupied = scored_rows(own) > 0

    def unsafe(counts: Counts) -> Array:
        sums = {n: np.bincount(cohort, v * occupied, len(hidden)) for n, v in counts.sums.items()}
        return any_unmet(needs_of(config.privacy, [Counts(sums)]))

    # A cohort within one stratum reads off its parent's total there, and so what is left of that.
    # The mask allows for it only where the whole level is like that.
    strata = np.bincount(cohort, minlength=len(hidden))
    mixed = [np.full(len(at), strata[at].max() > 1) for at in cohorts.positions.values()]
    pure = np.bincount(cohort, occupied, len(hidden)) == 1
    beside_hidden = np.bincount(cohorts.families, hidden)[cohorts.families] > 0
    return hidden | unsafe(reference) | (pure & beside_hidden & np.concatenate(mixed))

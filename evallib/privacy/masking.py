"""Working out a run's mask."""

import numpy as np

from evallib.config import Config
from evallib.privacy.mask import hidden_cohorts
from evallib.privacy.needs import any_unmet, needs_of
from evallib.privacy.nesting import FindCohorts, with_settled_dimensions
from evallib.stats.arrays import Array
from evallib.stats.counted import Counted
from evallib.stats.keys import Keys
from evallib.tables.evidence import Mask
from evallib.tables.references import References


def mask_of(
    config: Config, counted: Counted, sample: Keys, find_cohorts: FindCohorts | None
) -> Mask:
    needs = needs_of(config.privacy, (counts.cells for counts in counted.counts.values()))
    if (hidden := any_unmet(needs)).any():
        levels = with_settled_dimensions(counted, sample, find_cohorts)
        # Where each class has one age, its adjusted reference is its school's rest at that age.
        subtotals = [
            frozenset([*levels[level[:-1]].level, *strata])
            for level, cohorts in levels.items()
            if (strata := config.fairness.strata_of(level)) and set(strata) <= set(cohorts.level)
        ]
        hidden = hidden_cohorts(list(levels.values()), needs, subtotals)
    return Mask(hidden, {x: _adjustment_hidden(config, counted, x, hidden) for x in config.models})


def _adjustment_hidden(config: Config, counted: Counted, model: str, hidden: Array) -> Array:
    """Mark cohorts whose like-with-like reference is too few people, or exposes hidden ones."""
    if not any(map(config.fairness.strata_of, config.levels)):
        return hidden
    by_stratum = References.choose(config, counted, model).by_stratum
    (cohort, own, reference), cohorts = by_stratum, counted.cohorts
    occupied = own.n_scored > 0
    pooled = reference.map(lambda sums: sums * occupied).sum_by(cohort, len(hidden))
    unsafe = any_unmet(needs_of(config.privacy, [pooled]))

    # A cohort within one stratum reads off its parent's total there, and so what is left of that.
    # The mask allows for it only where the whole level is like that.
    strata = np.bincount(cohort, minlength=len(hidden))
    mixed = cohorts.by_level([strata[at].max() > 1 for at in cohorts.positions.values()])
    pure = np.bincount(cohort, occupied, len(hidden)) == 1
    beside_hidden = np.bincount(cohorts.sibling_groups, hidden)[cohorts.sibling_groups] > 0
    return hidden | unsafe | (pure & beside_hidden & mixed)

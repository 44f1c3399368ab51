"""Impact ratios: how often a cohort gets the outcome that people want, against a benchmark."""

from typing import NamedTuple

import numpy as np

from evallib.config import Config
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.cohorts import Cohorts
from evallib.stats.counts import CELLS, Cells
from evallib.stats.keys import MISSING

STATUSES = ("benchmark", "included", "small", "unknown")
BENCHMARK, INCLUDED, SMALL, UNKNOWN = range(len(STATUSES))
FEWEST_ROWS = 10
"""A smaller cohort's rate is mostly luck, whatever its share of the rows."""


class Impact(NamedTuple):
    ratio: Array
    status: Array
    """Positions in STATUSES."""

    @property
    def eligible(self) -> Array:
        """Marks the cohorts that may be their level's benchmark."""
        return self.status <= INCLUDED


def favourable(config: Config, selection_rate: Array) -> Array:
    """How often a cohort gets the outcome that people want: a flag, unless that is a burden."""
    return 1 - selection_rate if config.fairness.flag_is == "burden" else selection_rate


def impact_of(config: Config, cohorts: Cohorts, cells: Cells) -> Impact:
    """Each level's benchmark is its highest rate, among cohorts that are known and not small."""
    rate = favourable(config, CATALOGUE["selection_rate_scored"].rate(cells).value)
    scored, status, highest = cells.total(*CELLS), np.full(len(cells), SMALL), []
    has_share = scored.weight >= config.fairness.impact.min_share * scored.weight[0] * (1 - 1e-12)
    for level, members in cohorts.positions.items():
        unknown = np.zeros(len(members), dtype=bool)
        for name in level:
            unknown |= cohorts.levels[level][name].equals(MISSING)
        eligible = ~unknown & (scored.rows[members] >= FEWEST_ROWS) & ~np.isnan(rate[members])
        # Among hundreds of schools none has the share, and the rule would leave nothing to compare.
        if (eligible & has_share[members]).sum() > 1:
            eligible &= has_share[members]
        highest.append(np.fmax.reduce(rate[members[eligible]], initial=np.nan))
        status[members[eligible]] = np.where(
            rate[members[eligible]] == highest[-1], BENCHMARK, INCLUDED
        )
        status[members[unknown]] = UNKNOWN
    return Impact(ratio(rate, cohorts.by_level(highest)), status)

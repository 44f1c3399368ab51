"""Finding the dimensions that a level settles without listing them, as school does district."""

from collections.abc import Callable

import numpy as np

from evallib.stats.arrays import find
from evallib.stats.counted import Counted
from evallib.stats.keys import Keys, Level

FindCohorts = Callable[[list[Level]], list[Keys]]
"""Gives the cohorts of further levels, by one more pass over the input."""
_GLANCE = 20_000


def with_settled_dimensions(
    counted: Counted, sample: Keys, find_cohorts: FindCohorts | None
) -> dict[Level, Keys]:
    """Each level's cohorts, also keyed by each dimension that none of them has two values of.

    Without `find_cohorts`, the sample is the whole input.
    """
    levels, glance = dict(counted.cohorts.levels), sample.take(slice(0, _GLANCE))
    suspected = [
        (level, name)
        for level in levels
        for name in sample.level
        if name not in level and _settles(glance, level, name) and _has_room(levels, level, name)
    ]
    joints = _joint_cohorts(counted, suspected, find_cohorts) if find_cohorts else [sample]
    for level, name in suspected:
        joint = next(keys for keys in joints if {*level, name} <= set(keys.level))
        if _settles(joint, level, name):
            examples, cohorts = joint.only((*level, name)).distinct()[0], levels[level]
            values = examples[name].take(find(*(x.only(level).ids() for x in (examples, cohorts))))
            levels[level] = Keys(cohorts.dimensions | {name: values}, len(cohorts))
    return levels


def _settles(rows: Keys, level: Level, name: str) -> bool:
    return len(rows.only(level).distinct()[0]) == len(rows.only((*level, name)).distinct()[0])


def _has_room(levels: dict[Level, Keys], level: Level, name: str) -> bool:
    """Much seems settled in a sorted input's first rows, but two sexes cannot settle schools."""
    known = (np.unique(x[name].codes) for x in levels.values() if name in x.level)
    return len(levels[level]) >= len(next(known, ()))


def _joint_cohorts(
    counted: Counted, suspected: list[tuple[Level, str]], find_cohorts: FindCohorts
) -> list[Keys]:
    """Cohorts that settle each suspicion. Those that the run has not counted take one more pass."""
    joints = [counts.keys for counts in counted.levels.values()]
    lacking = [
        (*x, name) for x, name in suspected if not any({*x, name} <= set(j.level) for j in joints)
    ]
    widest = [x for x in lacking if not any(set(x) < set(other) for other in lacking)]
    return joints + (find_cohorts(widest) if widest else [])

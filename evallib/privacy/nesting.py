"""Finding the dimensions that a level settles without listing them, as school does district."""

from typing import TYPE_CHECKING

import numpy as np

from evallib.config.root import Level, Limits
from evallib.counting.count import Request, count
from evallib.counting.entries import Entries
from evallib.stats.arrays import find

if TYPE_CHECKING:
    from evallib.evaluation import Evaluation

_GLANCE = 20_000


def with_settled_dimensions(run: "Evaluation") -> dict[Level, Entries]:
    """Each level's cohorts, also keyed by each dimension that none of them has two values of."""
    assert run.exchange.sample
    rows = run.exchange.sample[0]
    sample = Entries(rows.dimensions, {"label": rows.label})
    levels = dict(run.counted.cohorts.levels)
    glance = sample.take(slice(0, _GLANCE))
    suspected = [
        (level, name)
        for level in levels
        for name in sample.keys
        if name not in level and _settles(glance, level, name) and _has_room(levels, level, name)
    ]
    joints = [sample] if run.exchange.feed.complete else _joint_counts(run, suspected)
    for level, name in suspected:
        joint = next(cells for cells in joints if {*level, name} <= set(cells.keys))
        if _settles(joint, level, name):
            examples = joint.take(joint.combinations(level)[0])
            cohorts = levels[level]
            values = examples.keys[name].take(find(examples.ids(level), cohorts["id"]))
            levels[level] = Entries(cohorts.keys | {name: values}, cohorts.columns)
    return levels


def _settles(rows: Entries, level: Level, name: str) -> bool:
    examples, cohort = rows.combinations(level)
    codes = rows.keys[name].codes
    return np.array_equal(codes, codes[examples][cohort])


def _has_room(levels: dict[Level, Entries], level: Level, name: str) -> bool:
    """Much seems settled in a sorted input's first rows, but two sexes cannot settle schools."""
    known = (x.combinations([name])[0] for x in levels.values() if name in x.keys)
    return len(levels[level]) >= len(next(known, ()))


def _joint_counts(run: "Evaluation", suspected: list[tuple[Level, str]]) -> list[Entries]:
    """Cells that settle each suspicion. Those that the run has not counted take one more pass."""
    joints = list(run.counted.cells.values())
    lacking = [
        (*level, name)
        for level, name in suspected
        if not any({*level, name} <= set(cells.keys) for cells in joints)
    ]
    if lacking:
        widest = [x for x in lacking if not any(set(x) < set(other) for other in lacking)]
        model = next(iter(run.thresholds))
        request = Request({model: None}, [()], max_error=1, cells_only=widest)
        unlimited = run.config.model_copy(update={"limits": Limits(max_cohorts=1 << 62)})
        counted = count(run.exchange, unlimited, request)
        counted.release()
        joints += counted.cells.values()
    return joints

"""Whom each cohort is compared with, as a whole and within strata."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evallib.coded import Coded
from evallib.config.root import Config, Level
from evallib.counting.cohorts import Cohorts
from evallib.counting.count import Counted
from evallib.counting.entries import Entries
from evallib.counting.routing import Topic
from evallib.errors import InputError, suggest
from evallib.stats.arrays import Array, changes, find
from evallib.stats.counts import CELLS, Counts

REST, ABSENT = -2, -1
_STRATUM_STRIDE = 1 << 32


def reference_rule(config: Config, level: Level) -> str:
    return config.fairness.reference.get(level[-1], "rest")


def strata_of(config: Config, level: Level) -> Level:
    return tuple(name for name in config.fairness.adjust_for if name not in level) if level else ()


def stratified_levels(config: Config) -> list[Level]:
    """The further levels whose cells an adjusted comparison needs."""
    return [level + strata_of(config, level) for level in config.levels if strata_of(config, level)]


def check_references(config: Config, cohorts: Cohorts) -> None:
    for level in config.levels[1:]:
        wanted = reference_rule(config, level)
        if (
            wanted not in ("rest", "largest")
            and not cohorts.holding(level, level[-1], wanted).any()
        ):
            values = cohorts.levels[level].keys[level[-1]].trimmed().values[:1000].to_pylist()
            raise InputError(
                f"fairness.reference.{level[-1]}: no row has the value {wanted!r}. "
                f"{suggest(wanted, [*values, 'rest', 'largest'])}"
            )


@dataclass(frozen=True)
class References:
    parents: Array
    sibling: Array
    """The position of each cohort's reference, or REST, or ABSENT."""
    names: Coded

    @classmethod
    def choose(cls, config: Config, cohorts: Cohorts, sizes: Array) -> "References":
        sibling, names = np.full(len(cohorts), REST), [Coded.constant("rest", 1)]
        for level in config.levels[1:]:
            members, rule = cohorts.positions[level], reference_rule(config, level)
            parents = cohorts.parents[members]
            names.append(Coded.constant(rule, len(members)))
            if rule == "largest":
                order = np.lexsort((-sizes[members], parents))
                chosen = order[changes(parents[order])]
            elif rule != "rest":
                chosen = np.flatnonzero(cohorts.holding(level, level[-1], rule))
            else:
                continue
            found = find(parents[chosen], parents)
            sibling[members] = np.where(found < 0, ABSENT, members[chosen][found])
            if rule == "largest":
                names[-1] = cohorts.levels[level].keys[level[-1]].take(chosen[found])
        return cls(cohorts.parents, sibling, Coded.concat(names))

    @property
    def is_own(self) -> Array:
        return self.sibling == np.arange(len(self.sibling))

    @property
    def others(self) -> Array:
        """`sibling`, with ABSENT wherever there is no other cohort to compare with."""
        return np.where(self.is_own | (self.sibling == REST), ABSENT, self.sibling)

    def counts(self, own: Counts) -> Counts:
        return _either(
            self.sibling == REST, own.take(self.parents).without(own), own.take(self.others)
        )

    def ids(self, described: pa.Table) -> pa.ChunkedArray:
        return described["cohort_id"].take(pa.array(self.sibling, mask=self.sibling < 0))

    def by_stratum(
        self, config: Config, counted: Counted, model: str
    ) -> tuple[Array, Counts, Counts]:
        """For each cohort and stratum: the cohort's position, its counts and its reference's."""
        parts = []
        for level in config.levels:
            if strata := strata_of(config, level):
                cells = counted.cells[Topic("counts", model, level + strata)]
                cohort = find(counted.cohorts.ids, cells.ids(level))
                stratum = cells.combinations(strata)[1]
                sums = {n: v for n, v in cells.columns.items() if n.startswith(tuple(CELLS))}
                parts.append(Entries({}, sums | {"cohort": cohort, "stratum": stratum}))
        sums = dict(Entries.concat(parts).columns)
        cohort, stratum = sums.pop("cohort"), sums.pop("stratum").astype(np.int64)
        own = Counts(sums)
        place = counted.cohorts.families[cohort] * _STRATUM_STRIDE + stratum
        family = np.unique(place, return_inverse=True)[1]
        parent = Counts(
            {name: np.bincount(family, values)[family] for name, values in sums.items()}
        )
        sibling = find(
            cohort * _STRATUM_STRIDE + stratum, self.others[cohort] * _STRATUM_STRIDE + stratum
        )
        return (
            cohort,
            own,
            _either(self.sibling[cohort] == REST, parent.without(own), own.take(sibling)),
        )


def _either(condition: Array, first: Counts, second: Counts) -> Counts:
    return Counts({name: np.where(condition, first[name], second[name]) for name in second.sums})

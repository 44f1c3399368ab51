"""Telling which findings only echo a cause elsewhere, for the column `explained_by`.

A cause raises an error rate in some rows. How much of each cohort those rows make up then says how
far it moves every other rate, and a gap is explained when little is left of it after that.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import CELLS, NO, YES, Cells
from evallib.stats.rates import Tally, Z
from evallib.stats.slices import Has, Kind, Numbers, OneOf, Slice, WeakSpot, members
from evallib.tables.budget import harm_ranks
from evallib.tables.columns import choose
from evallib.tables.evidence import Evidence
from evallib.tables.references import References
from evallib.tables.verdicts import Judged
from evallib.tables.weak_spots import description, reported

_LEAST_PART = 0.25
_NOISE = 3
"""Causes must give this part of a gap, and leave under the margin or so many standard errors."""
_MOST_CAUSES = 20


class Cause(NamedTuple):
    name: str
    kind: Kind
    rise: Array
    """How far it raises the rate of that kind of error in each cohort."""


def by_weak_spots(
    run: Evidence, references: References, judged: Sequence[Judged]
) -> list[pa.Array]:
    """For each of one model's metrics, the weak spot that accounts for each adverse gap."""
    config, model, cohorts = run.config, references.model, run.counted.cohorts
    adverse = any(x.adverse.any() for x in judged)
    spots = reported(run, model) if adverse else []
    names = [description(config, spot) for spot in spots]
    causes = [
        Cause(name, x.kind, x.rise * _share_inside(run, model, x.conditions, x.kind))
        for name, x in zip(names, spots, strict=True)
    ]
    for spot, cause in _miscalled(run, model) if adverse else ():
        spots, names, causes = [*spots, spot], [*names, cause.name], [*causes, cause]
    cells, found = run.counted.counts[model].cells, {}
    for one in (x for x in judged if _is_rate(x.metric)):

        def gap(cells: Cells, metric: str = one.metric) -> Array:
            return _value(metric, cells) - _value(metric, references.cells(cells))

        found[one.metric], at = np.full(len(cohorts), -1), np.flatnonzero(one.adverse)
        if causes and len(at):
            # What a level is adjusted for cannot be the cause of a gap that remains.
            counts = [
                [not _among_strata(run, x.conditions, y) for y in config.levels] for x in spots
            ]
            effects = _effects(causes, cells, gap, at) * [cohorts.by_level(x)[at] for x in counts]
            found[one.metric][at] = _Gaps.of(one, at).explained_by(effects)
    for one in (x for x in judged if not _is_rate(x.metric)):
        # No count of errors tells how far an AUC moves, so it goes with the cohort's rates.
        of_rates = np.max([np.full(len(cohorts), -1), *found.values()], axis=0)
        found[one.metric] = np.where(one.adverse, of_rates, -1)
    return [choose(found[one.metric], names) for one in judged]


def _miscalled(run: Evidence, model: str) -> Iterator[tuple[WeakSpot, Cause]]:
    """The weak spots of a model's other classes, as causes of false alarms in this one."""
    own, counts = run.config.classifiers[model], run.counted.counts
    for other in (x for x in run.config.classifiers_of(own.model) if x != model):
        for spot in reported(run, other):
            if spot.called is not None and (share := spot.called[own.position]) > 0:
                missed = spot.rise * _share_inside(run, other, spot.conditions, "misses")
                missed *= counts[other].cells.positives.weight
                rise = np.nan_to_num(ratio(share * missed, counts[model].cells.negatives.weight))
                yield spot, Cause(description(run.config, spot), "false_alarms", rise)


def by_other_cohorts(
    run: Evidence, model: str, cells: Cells, judged: Sequence[Judged]
) -> list[pa.Array]:
    """For each metric of a change or a pair of models, the cohort whose gap each one echoes.

    `cells` are those that are judged. A gap that is a cause itself has no name.
    """
    ranks, names = harm_ranks(run.config.fairness.flag_is), run.described["cohort_name"]
    causes: list[Cause] = []
    sources: list[int] = []
    found: dict[str, Array] = {}
    told: dict[bool, Array] = {side: np.full(len(cells), -1) for side in (True, False)}
    for one in sorted(judged, key=lambda x: (ranks[x.metric], not _is_rate(x.metric))):
        found[one.metric] = by = np.full(len(cells), -1)
        if not one.found.real.any():
            continue
        # A shift within the margin still explains the cohorts that luck takes past it.
        sure, told_of = (
            one.found.q_value < run.config.fairness.alpha,
            one.found.real | one.found.watch,
        )
        entry, at = CATALOGUE[one.metric], np.flatnonzero(sure | told_of)
        kind = entry.harm if entry.harm in ("misses", "false_alarms") else None
        known = causes if _is_rate(one.metric) else []
        fixed = _effects(known, cells, partial(_value, one.metric), at)
        inside = partial(_share_of_cohort, run, model, kind)
        fit = (
            _Fit(_Gaps.of(one, at), fixed, inside, at)
            .grown(run, one.found.real[at], sure[at])
            .pruned()
        )

        by[at] = np.array([*sources[: len(known)], *at[fit.own], -1])[fit.explained_by]
        by[at[fit.own]] = by[~told_of] = -1
        for side, earlier in told.items():
            alike = one.found.real & (one.adverse == side)
            if not _is_rate(one.metric):
                by[alike & (by < 0)] = earlier[alike & (by < 0)]
            new = np.flatnonzero(alike & (earlier < 0))
            earlier[new] = np.where(by[new] < 0, new, by[new])
        if kind is None:
            continue
        for position, size in zip(at[fit.own], fit.sizes, strict=True):
            causes.append(
                Cause(names[position].as_py(), kind, -entry.better * size * inside(position))
            )
            sources.append(position)
    named = (names.take(pa.array(x, mask=x < 0)) for x in (found[one.metric] for one in judged))
    return [column.dictionary_encode() for column in named]


class _Gaps(NamedTuple):
    """The gaps that are to be explained."""

    difference: Array
    error: Array
    margin: Array

    @classmethod
    def of(cls, judged: Judged, at: Array) -> "_Gaps":
        value, low, high = (part[at] for part in judged.gap.difference)
        return cls(value, (high - low) / (2 * Z), judged.found.margin[at])

    def explained_by(self, effects: Array) -> Array:
        """`effects` has a row per cause. Gives each gap's main cause, or -1 if much is left."""
        if not len(effects):
            return np.full(len(self.difference), -1)
        size, towards = np.abs(self.difference), np.nan_to_num(np.sign(self.difference) * effects)
        given = towards.sum(axis=0)
        little_left = size - given <= np.maximum(self.margin, _NOISE * self.error)
        return np.where((given >= _LEAST_PART * size) & little_left, towards.argmax(axis=0), -1)


@dataclass(frozen=True)
class _Fit:
    """Some of the gaps taken as causes, each with the size that gives exactly its own gap."""

    gaps: _Gaps
    fixed: Array
    """The effects of causes that other metrics have shown."""
    inside: Callable[[int], Array]
    cohorts: Array
    """Each gap's cohort."""
    shares: tuple[tuple[int, Array], ...] = ()
    """Each cause's position among the gaps, and how much of each gap's cohort lies in it."""

    @property
    def own(self) -> list[int]:
        return [at for at, _ in self.shares]

    @property
    def sizes(self) -> Array:
        left = self.gaps.difference - np.nansum(self.fixed, axis=0)
        overlaps = np.array([share[self.own] for _, share in self.shares]).T
        return np.linalg.lstsq(overlaps, left[self.own], rcond=None)[0] if self.own else np.empty(0)

    @property
    def effects(self) -> Array:
        own = (size * share for size, (_, share) in zip(self.sizes, self.shares, strict=True))
        return np.vstack([self.fixed, *own])

    @property
    def explained_by(self) -> Array:
        return self.gaps.explained_by(self.effects)

    def grown(self, run: Evidence, real: Array, sure: Array) -> "_Fit":
        """Add the surest gap that is still unexplained, until no `real` one is."""
        cohorts, fit = run.counted.cohorts, self
        rivals = cohorts.by_level([len(keys) for keys in cohorts.levels.values()])[self.cohorts]
        while len(fit.own) < _MOST_CAUSES:
            unexplained = sure & (fit.explained_by < 0)
            unexplained[fit.own] = False
            if not (unexplained & real).any():
                break
            left = self.gaps.difference - np.nansum(fit.effects, axis=0)
            evidence = np.nan_to_num(ratio(left, self.gaps.error)) ** 2 / 2 - np.log(rivals)
            at = int(np.argmax(np.where(unexplained, evidence, -np.inf)))
            fit = replace(
                fit, shares=(*fit.shares, (at, self.inside(self.cohorts[at])[self.cohorts]))
            )
        return fit

    def pruned(self) -> "_Fit":
        """Drop each cause without which every gap is explained as before."""
        fit = self
        for at in reversed(self.own):
            without = replace(fit, shares=tuple(x for x in fit.shares if x[0] != at))
            if (
                without.explained_by[[*fit.own, *np.flatnonzero(fit.explained_by >= 0)]] >= 0
            ).all():
                fit = without
        return fit


def _is_rate(metric: str) -> bool:
    return CATALOGUE[metric].test == "fisher"


def _value(metric: str, cells: Cells) -> Array:
    return CATALOGUE[metric].judged.rate(cells).value


def _effects(
    causes: Sequence[Cause], cells: Cells, figure: Callable[[Cells], Array], at: Array
) -> Array:
    """A row for each cause: a figure in some cohorts, less what it would be without the cause."""
    if not causes:
        return np.empty((0, len(at)))
    weights: dict[str, Array] = {cell: cells.total(cell).weight for cell in CELLS}

    def without(kind: Kind, rise: Array | float) -> Array:
        wrong, right = ("fn", "tp") if kind == "misses" else ("fp", "tn")
        excess = rise * (weights[wrong] + weights[right])
        mended = weights | {wrong: weights[wrong] - excess, right: weights[right] + excess}
        return figure(Cells(*map(Tally, mended.values())))[at]

    return without("misses", 0) - np.array([without(cause.kind, cause.rise) for cause in causes])


def _among_strata(run: Evidence, conditions: Slice, level: tuple[str, ...]) -> bool:
    strata = [run.config.source_of(name) for name in run.config.fairness.strata_of(level)]
    sources = (run.config.source_of(condition.column) for condition in conditions)
    return {x.column or x.sql for x in sources} <= {x.column or x.sql for x in strata}


def _share_of_cohort(run: Evidence, model: str, kind: Kind | None, position: int) -> Array:
    row = run.described.slice(position, 1).to_pylist()[0]
    [level] = [x for x, at in run.counted.cohorts.positions.items() if at[0] <= position <= at[-1]]
    values = {name: row[run.layout.dimensions[name]] for name in level}
    conditions = tuple(
        Has(x, y) if run.config.list_in([x]) else OneOf(x, (y,)) for x, y in values.items()
    )
    return _share_inside(run, model, conditions, kind)


def _share_inside(run: Evidence, model: str, conditions: Slice, kind: Kind | None) -> Array:
    """How much of each cohort lies in a slice: of its positives, its negatives, or all its rows."""
    found, cohorts, shares = run.counted.combinations, run.counted.cohorts, []
    if found is None or not conditions:
        return np.ones(len(cohorts))
    flagged, unflagged = found.sides(run.config.place_of(model))
    weight = flagged.weight + unflagged.weight
    label = run.config.classifiers[model].answers(found.label)
    weight = weight * (label == (YES if kind == "misses" else NO)) if kind else weight
    within = weight * found.inside(conditions)
    for level, keys in cohorts.levels.items():
        if all(isinstance(x, OneOf) and x.column in level for x in conditions):
            shares.append(members(conditions, keys, Numbers({})) * 1.0)
        else:
            source, homes = run.homes[level]
            sums = (np.bincount(homes, x[source], len(keys)) for x in (within, weight))
            shares.append(np.nan_to_num(ratio(*sums)))
    return np.concatenate(shares)

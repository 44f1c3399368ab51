"""Searching each model's errors, and counting what is found on all the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from evallib.config import Config
from evallib.counting.scanner import Scanner
from evallib.counting.search_pass import count_slices
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.conditions import axes_of
from evallib.stats.counted import Counted
from evallib.stats.counts import Cells
from evallib.stats.search import Candidate, appraise, search
from evallib.stats.slices import ERROR_RATES, Combinations, Kind, WeakSpot


def find_weak_spots(
    scanner: Scanner, counted: Counted, shares: dict[tuple[str, Kind], float]
) -> dict[str, list[WeakSpot]]:
    """`shares` has the models and kinds of error to search, each with its share of alpha."""
    config, found = scanner.config, counted.combinations
    spots: dict[str, list[WeakSpot]] = {model: [] for model in config.classifiers}
    if found is None:
        return spots
    candidates, alpha = {}, config.fairness.alpha
    lists = [name for name in config.read_dimensions if config.list_in([name])]

    def as_for(model: str, found: Combinations) -> Combinations:
        return replace(found, label=config.classifiers[model].answers(found.label))

    for (model, kind), share in shares.items():
        own, errors = as_for(model, found).errors(config.place_of(model), kind)
        if errors.total.any():
            axes = axes_of(own, errors.total, config.bands, lists)
            candidates[model, kind] = search(axes, errors, alpha * share)

    slices = [candidate.conditions for own in candidates.values() for candidate in own]
    inside: Iterator[Array] = map(found.inside, slices)
    if slices and not counted.all_combinations:
        found = count_slices(scanner, counted.thresholds, slices)
        inside = (column.equals("inside") for column in found.keys.dimensions.values())
    for (model, kind), listed in candidates.items():
        if marks := list(islice(inside, len(listed))):
            pattern = np.sum([x.astype(np.int64) << at for at, x in enumerate(marks)], axis=0)
            cells = as_for(model, found).cells(config.place_of(model), pattern)
            for at, spot in _appraised(kind, listed, cells, alpha, shares[model, kind]):
                spots[model].append(replace(spot, called=_called(config, model, found, marks[at])))
    return spots


def _appraised(
    kind: Kind, candidates: Sequence[Candidate], cells: Cells, alpha: float, share: float
) -> Iterator[tuple[int, WeakSpot]]:
    """`cells` has a record for each pattern of membership in the candidates."""
    for finding in appraise(candidates, CATALOGUE[ERROR_RATES[kind]].rate(cells), alpha * share):
        at = finding.position
        own = cells.sum_by((np.arange(len(cells)) >> at) & 1).take(slice(1, 2))
        yield at, WeakSpot(kind, candidates[at][0], own, finding.rise, finding.p_value / share)


def _called(config: Config, model: str, found: Combinations, inside: Array) -> Array | None:
    if not config.classes:
        return None
    whole, position = config.place_of(model)
    called = found.called.weight[inside & (found.label == position), whole].sum(axis=0)
    called[position] = 0
    return ratio(called, called.sum())

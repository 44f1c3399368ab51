"""The conditions that the search may put on each column."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical
from evallib.stats.keys import MISSING, Keys
from evallib.stats.lists import exploded, listing
from evallib.stats.slices import Bands, Bound, Combinations, Condition, Has, OneOf

_MOST_LISTED = 30
"""So many of a list's commonest values are searched."""
_FEW_NUMBERS = 20
"""A column with no more distinct numbers is cut at each of them, and not at its deciles."""


@dataclass(frozen=True)
class Axis:
    """One searched column, with each record's value reduced to a code under `size`."""

    codes: Array
    size: int
    condition: Callable[[int], Condition]
    covers: Array | None = None
    """A row for each condition that marks the codes which meet it. None if each code is one."""

    def __len__(self) -> int:
        """The number of conditions."""
        return self.size if self.covers is None else len(self.covers)

    def by_condition(self, by_code: Array) -> Array:
        """From sums with a row for each code to sums with a row for each condition."""
        return by_code if self.covers is None else self.covers @ by_code

    def meets(self, condition: int) -> Array:
        return (
            self.codes == condition if self.covers is None else self.covers[condition][self.codes]
        )


def axes_of(found: Combinations, weight: Array, bands: Bands, lists: Container[str]) -> list[Axis]:
    """An axis for each column that has more than one value. `weight` places the deciles."""
    axes: list[Axis] = []
    for name, column in found.keys.dimensions.items():
        if name in lists:
            axes += _listed(name, found.keys.only([name]), weight)
        else:
            axes += [_banded(name, column, bands[name]) if bands[name] else _category(name, column)]
    axes += [_number(name, found.numbers[name], weight) for name in found.numbers.columns]
    return [axis for axis in axes if (axis.codes != axis.codes[0]).any()]


def _category(name: str, column: Categorical) -> Axis:
    column = column.trimmed()
    order = pc.sort_indices(column.values).to_numpy()  # so that ties fall alike in every run
    values, codes = column.values.take(order), np.argsort(order).take(column.codes)
    return Axis(codes, len(values), lambda at: OneOf(name, (values[at].as_py(),)))


def _listed(name: str, keys: Keys, weight: Array) -> Iterator[Axis]:
    """A row may have any of a list's values, so each is an axis with a single condition."""
    single, source = exploded(keys, name)
    values = single[name].values
    sizes = np.bincount(single[name].codes, weight[source], len(values))
    ranked = pa.table({"size": sizes, "value": values}).sort_by(
        [("size", "descending"), ("value", "ascending")]
    )
    for value in ranked["value"][:_MOST_LISTED].to_pylist():
        codes = listing(keys[name], value).astype(np.intp)
        yield Axis(codes, 2, [Has(name, value)].__getitem__, np.array([[False, True]]))


def _banded(name: str, column: Categorical, bands: list[str]) -> Axis:
    """Each band, and all the bands under or over each edge."""
    names = [*bands, MISSING]
    codes = pc.index_in(column.values, pa.array(names)).to_numpy().take(column.codes)
    spans = [[band] for band in names]
    spans += [x for at in range(1, len(bands)) for x in (bands[:at], bands[at:]) if len(x) > 1]
    covers = np.array([np.isin(names, span) for span in spans])
    return Axis(codes.astype(np.intp), len(names), lambda i: OneOf(name, tuple(spans[i])), covers)


def _number(name: str, values: Array, weight: Array) -> Axis:
    missing = np.isnan(values)
    cuts = np.unique(values[~missing])
    if len(cuts) <= _FEW_NUMBERS:
        bounds = [Bound(name, "=", cut) for cut in cuts.tolist()]
        bounds += [Bound(name, "<=", cut) for cut in cuts[1:-1].tolist()]
        bounds += [Bound(name, ">", cut) for cut in cuts[:-2].tolist()]
    else:
        cuts = _deciles(values[~missing], weight[~missing])
        bounds = [Bound(name, relation, cut) for cut in cuts.tolist() for relation in ("<=", ">")]
    bounds += [Bound(name, "=", np.nan)] if missing.any() else []
    codes = np.where(missing, len(cuts) + 1, np.searchsorted(cuts, values))
    # Code k is of the values up to cut k, so that cut can stand for them all.
    examples = np.append(cuts, [np.inf, np.nan])
    covers = np.array([bound.meets(examples) for bound in bounds])
    return Axis(codes, len(examples), bounds.__getitem__, covers)


def _deciles(values: Array, weight: Array) -> Array:
    """Each is rounded for people to read, by up to a fifth of the way to its nearest neighbour."""
    order = np.argsort(values)
    reached = np.cumsum(weight[order])
    exact = np.unique(values[order[np.searchsorted(reached, np.arange(1, 10) / 10 * reached[-1])]])
    if len(exact := exact[np.isfinite(exact)]) < 2:
        return exact
    room = np.minimum(np.diff(exact, prepend=-np.inf), np.diff(exact, append=np.inf)) / 5
    return np.array(list(map(_roundest, exact.tolist(), room.tolist())))


def _roundest(value: float, room: float) -> float:
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return 0.0 if abs(value) <= room else next(x for x in rounded if abs(x - value) <= room)

"""Score histograms of many cohorts, laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evallib.stats.arrays import Array, changes, float_order, run_lengths, sum_runs

FEWEST_BINS = 4096


@dataclass(frozen=True)
class Histograms:
    """Bins from the highest score down, one cohort after another.

    A bin knows its lowest and highest score, and sums over its rows such as `positives` and
    `negatives`. An input row is a bin too: then `high` is `low`, and `rows` is left out.
    """

    starts: Array
    low: Array
    high: Array
    sums: dict[str, Array]

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def lengths(self) -> Array:
        return run_lengths(self.starts, len(self))

    @property
    def rows(self) -> Array:
        return self.sums["rows"] if "rows" in self.sums else np.ones(len(self), dtype=bool)

    @property
    def people(self) -> Array:
        """Each bin's share of `n`: evaluated rows, or their count weights."""
        kind = "_rows" if "positives_rows" in self.sums else ""
        return self.sums[f"positives{kind}"] + self.sums[f"negatives{kind}"]

    def cohort_rows(self) -> Array:
        return self.total(self.sums["rows"]) if "rows" in self.sums else self.lengths

    def cohort_of(self, bins: Array) -> Array:
        return np.searchsorted(self.starts, bins, side="right") - 1

    def total(self, values: Array) -> Array:
        """From a value per bin to its sum per cohort."""
        return sum_runs(values, self.starts)

    def spread(self, values: Array) -> Array:
        """From a value per cohort to a copy for each of its bins."""
        return np.repeat(values, self.lengths)

    def running(self, values: Array) -> Array:
        """Sum each bin with those above it in its cohort."""
        if values.dtype.kind != "f":
            running = np.cumsum(values.astype(np.int64))
            return running - self.spread(running[self.starts] - values[self.starts])
        # Scaling by a power of two is exact, and keeps one cohort's huge weights from
        # swallowing the next one's small weights.
        scale = self.spread(np.ldexp(1.0, np.frexp(self.total(values))[1]))
        running = np.cumsum(values / scale)
        before = np.append(0.0, running[self.starts[1:] - 1])
        return (running - self.spread(before)) * scale

    def merge(self, opens: Array) -> "Histograms":
        """Add each bin to the one before it, unless `opens` marks it or it starts a cohort."""
        opens[self.starts] = True
        if opens.all():
            return self
        firsts = np.flatnonzero(opens)
        lengths = run_lengths(firsts, len(self))
        sums = {name: sum_runs(values, firsts) for name, values in self.sums.items()}
        unmixed = self.high is self.low
        return Histograms(
            starts=np.searchsorted(firsts, self.starts),
            low=self.low.take(firsts + lengths - 1),
            high=self.low.take(firsts) if unmixed else np.maximum.reduceat(self.high, firsts),
            sums={"rows": lengths} | sums,
        )

    def select(self, cohorts: Array) -> "Histograms":
        """Keep the cohorts that a mask marks."""
        if cohorts.all():
            return self
        bins, lengths = self.spread(cohorts), self.lengths[cohorts]
        sums = {name: values[bins] for name, values in self.sums.items()}
        return Histograms(np.cumsum(lengths) - lengths, self.low[bins], self.high[bins], sums)

    def only(self, names: Sequence[str]) -> "Histograms":
        return replace(self, sums={n: self.sums[n] for n in names if n in self.sums})

    def by_zone(self, cuts: Array) -> dict[str, Array]:
        """Each sum as a cohort-by-zone matrix. A score's zone is how many cuts it reaches."""
        zones = zones_of(self.low, cuts)
        opens = changes(zones)
        opens[self.starts] = True
        firsts = np.flatnonzero(opens)
        cells = self.cohort_of(firsts), zones[firsts]
        matrices = {name: np.zeros((len(self.starts), len(cuts) + 1)) for name in self.sums}
        for name, matrix in matrices.items():
            matrix[cells] = sum_runs(self.sums[name], firsts)
        return matrices


def zones_of(scores: Array, cuts: Array) -> Array:
    zones = np.zeros(len(scores), dtype=np.uint8)
    for cut in cuts:
        zones += (scores >= cut).view(np.uint8)
    return zones


def bin_openings(parts: Histograms, cuts: Array, exact_rows: float) -> Array:
    """Mark where bins begin among parts sorted by score: rows, or bins made from other rows.

    In a cohort of up to `exact_rows` rows, only ties share a bin.
    """
    opens = changes(parts.low)
    large = parts.cohort_rows() > exact_rows
    for start, length in zip(parts.starts[large], parts.lengths[large], strict=True):
        cohort = slice(start, start + length)  # tens of thousands of rows for each turn
        opens[cohort] = coarse_openings(parts.low[cohort], cuts)
    opens[parts.starts] = True
    return opens


def coarse_openings(scores: Array, cuts: Array) -> Array:
    """Drop as many low bits of the sorted scores' keys as leaves more than FEWEST_BINS bins.

    More rows can only drop more bits, so bins made from some of a cohort's rows nest inside
    its final bins, and the result is the same however the rows were split. No bin straddles a cut.
    """
    keys = _mirrored_keys(scores)
    differing = (keys[1:] ^ keys[:-1]).view(np.uint64)
    if np.count_nonzero(differing) < FEWEST_BINS:
        return changes(scores)
    bit = int(np.partition(differing, -FEWEST_BINS)[-FEWEST_BINS]).bit_length() - 1
    opens = changes(zones_of(scores, cuts))
    opens[1:] |= differing >= np.uint64(1 << bit)
    return opens


def _mirrored_keys(scores: Array) -> Array:
    """Keys in score order that resolve 0.999999 as finely as 0.000001."""
    distance_to_one = np.clip(1 - scores, 2.0**-54, 0.5).view(np.int64)
    keys = float_order(scores) >> 1
    keys += (np.float64(0.5).view(np.int64) - distance_to_one) >> 1
    return keys

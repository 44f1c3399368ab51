"""One model's entries, as rows and as bins, and the histograms that they make.

A row has the columns `low` (its score), `outcome` and perhaps `weight`. A bin has `low`, `high`,
`rows`, and a sum for each thing that is measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evallib.coded import code_type
from evallib.counting.entries import Entries
from evallib.inputs.rows import Rows
from evallib.inputs.values import NO, UNKNOWN, YES
from evallib.stats.arrays import (
    Array,
    changes,
    lookup,
    order_by_code,
    order_by_score,
    run_lengths,
    tally,
)
from evallib.stats.histograms import Histograms, bin_openings, coarse_openings

EXCLUDED = 3
EXACT_ROWS = 1 << 15
"""A cohort of up to this many rows is never coarsened."""

_OUTCOMES = {"positives": YES, "negatives": NO, "unlabelled": UNKNOWN}
_EPSILON = float(np.finfo(float).eps)


def row_entries(rows: Rows, model: str) -> Entries:
    """Rows without a score come along, at the bottom, so that their cohorts can count them."""
    scores, outcome, weight = rows.scores[model], rows.label, rows.weight
    if (excluded := np.isnan(scores)).any():
        scores = np.where(excluded, -np.inf, scores)
        outcome = np.where(excluded, np.uint8(EXCLUDED), outcome)
        weight = None if weight is None else np.nan_to_num(weight, nan=1)
    weights = {} if weight is None else {"weight": weight}
    return Entries(rows.dimensions, {"low": scores, "outcome": outcome} | weights)


def is_binned(entries: Entries) -> bool:
    return "outcome" not in entries.columns


def group(entries: Entries, level: Sequence[str]) -> tuple[Histograms, Array]:
    """Entries that are in score order, as parts of each cohort's histogram; and their new order."""
    codes, _ = entries.codes(level)
    order = order_by_code(codes)
    columns = {name: values.take(order) for name, values in entries.columns.items()}
    low = columns.pop("low")
    starts = np.flatnonzero(changes(codes.take(order)))
    return Histograms(starts, low, columns.pop("high", low), columns), order


@dataclass(frozen=True)
class Binning:
    cuts: Array
    """Scores that no bin may straddle, so that counts on each side of them are exact."""
    sampling: bool
    probability: bool
    exact_rows: float

    def measure(self, entries: Entries) -> Entries:
        """Spell each row's outcome out as the sums that a bin has."""
        if is_binned(entries):
            return entries
        score, outcome, weight = entries["low"], entries["outcome"], entries.columns.get("weight")
        worst, sums = outcome.max(), {}
        for name, code in _OUTCOMES.items():
            if code <= max(worst, YES):
                member = outcome == code
                sums[name] = member if weight is None else member * weight
                if self.sampling:
                    sums |= {f"{name}_squared": sums[name] ** 2, f"{name}_rows": member}
        if worst == EXCLUDED:
            sums["excluded"] = (outcome == EXCLUDED) * (
                1 if weight is None or self.sampling else weight
            )
        if self.probability:
            labelled, p = sums["positives"] + sums["negatives"], np.maximum(score, 0)
            truth = np.where(outcome == YES, p, 1 - p)
            sums["expected"] = labelled * p
            sums["squared_error"] = labelled * (1 - truth) ** 2
            sums["surprise"] = labelled * -np.log(truth.clip(_EPSILON, 1 - _EPSILON))
        return Entries(entries.keys, {"low": score} | sums)

    def rank(self, parts: Sequence[Entries]) -> Entries:
        """Put rows and bins together, measured, with the highest score first."""
        kinds = _by_kind(parts)
        entries = kinds[0] if len(kinds) == 1 else Entries.concat([self._as_bins(k) for k in kinds])
        order, low = order_by_score(entries["low"])
        others = {
            name: values.take(order) for name, values in entries.columns.items() if name != "low"
        }
        return self.measure(Entries(entries.keys_at(order), {"low": low} | others))

    def histograms(self, ranked: Entries, level: Sequence[str]) -> tuple[Histograms, Array]:
        """Each cohort's final histogram, and the position of one of its entries."""
        parts, order = group(ranked, level)
        opens = bin_openings(parts, self.cuts, self.exact_rows)
        return parts.merge(opens), order[parts.starts]

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        """Turn the entries of each large combination of keys into bins, and leave the rest."""
        return [shrunk for entries in _by_kind(parts) for shrunk in self._shrink(entries)]

    def _shrink(self, entries: Entries) -> list[Entries]:
        # Where no value of one key is very common, no combination can be, and that is quick to see.
        if len(entries.keys) > 1 and not is_binned(entries):
            widest = max(entries.keys.values(), key=lambda key: len(key.values))
            if tally(widest.codes, len(widest.values)).max() <= 4 * self.exact_rows:
                return [entries]
        codes, count = entries.codes(list(entries.keys))
        rows = entries.columns.get("rows")
        sizes = tally(codes, count) if rows is None else np.bincount(codes, rows, count)
        large = sizes > self.exact_rows
        if not large.any():
            return [entries]
        light = [entries.take(np.flatnonzero(~lookup(large, codes)))] if sizes[~large].any() else []
        if entries.columns.keys() == {"low", "outcome"} and not self.probability:
            return [self._coarsen_plain_rows(entries, codes, large), *light]
        heavy = entries.take(np.flatnonzero(lookup(large, codes))) if light else entries
        return [self.coarsen(self.rank([heavy])), *light]

    def _coarsen_plain_rows(self, entries: Entries, codes: Array, large: Array) -> Entries:
        """Rows of one cohort and outcome differ only in score, so sorting the scores is enough."""
        kinds = codes.astype(code_type(4 * len(large))) * 4 + entries["outcome"]
        order = order_by_code(kinds)
        sizes = tally(kinds, 4 * len(large))
        ends, found = np.cumsum(sizes), []
        for kind in np.flatnonzero(sizes * np.repeat(large, 4)):
            members = order[ends[kind] - sizes[kind] : ends[kind]]
            scores = np.sort(entries["low"].take(members))[::-1].copy()
            firsts = np.flatnonzero(coarse_openings(scores, self.cuts))
            rows = run_lengths(firsts, len(scores))
            found.append((members[firsts], scores[firsts + rows - 1], scores[firsts], rows))
        examples, low, high, rows = map(np.concatenate, zip(*found, strict=True))
        bins = entries.take(examples)
        bins = self.measure(Entries(bins.keys, bins.columns | {"low": low, "weight": rows}))
        return Entries(bins.keys, bins.columns | {"high": high, "rows": rows})

    def coarsen(self, ranked: Entries) -> Entries:
        """The bins of each combination of keys."""
        bins, examples = self.histograms(ranked, list(ranked.keys))
        columns = {"low": bins.low, "high": bins.high, "rows": bins.rows} | bins.sums
        return Entries(ranked.keys_at(bins.spread(examples)), columns)

    def _as_bins(self, entries: Entries) -> Entries:
        single = {"high": entries["low"], "rows": np.ones(len(entries), dtype=bool)}
        return Entries(entries.keys, single | self.measure(entries).columns)


def _by_kind(parts: Sequence[Entries]) -> list[Entries]:
    kinds = ([part for part in parts if is_binned(part) == binned] for binned in (False, True))
    return [Entries.concat(kind) for kind in kinds if kind]

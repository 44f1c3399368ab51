"""A further pass that keeps two models' scores side by side, for the paired tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import pyarrow as pa

from evallib.coded import Coded, combinations
from evallib.config.root import Config, Level
from evallib.counting import summaries
from evallib.counting.binning import Binning
from evallib.counting.cohort_pass import Family, plan_families
from evallib.counting.count import Counted, summed_by_cohort
from evallib.counting.entries import Entries
from evallib.counting.exchange import Exchange
from evallib.counting.piece_pass import Ranges
from evallib.counting.placing import place, placement_sums
from evallib.counting.routing import Output, Topic
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, order_by_score
from evallib.stats.counts import CELLS, Counts

SIDES = ("baseline", "candidate")
Pair = tuple[str, str]


@dataclass(frozen=True)
class Paired:
    """Counts per cohort, on the rows that both models scored."""

    baseline: Counts
    candidate: Counts
    """Its `placed` sums are of each row's change in placement."""
    moved: Counts
    """The rows that the two flag differently, by the cell that the candidate puts them in."""


def count_pairs(
    exchange: Exchange, config: Config, counted: Counted, thresholds: dict[str, float | None]
) -> dict[Pair, Paired]:
    binning = Binning(np.empty(0), config.sampling, probability=False, exact_rows=inf)
    large = next(iter(counted.counts.values()))["rows"] > summaries.PIECE_ROWS
    crowded = [level for level, at in counted.cohorts.positions.items() if large[at].any()]
    others = [level for level in config.levels if level not in crowded]
    families = [Family(level, (level,)) for level in crowded]
    families += plan_families(others, exchange.sample[0] if exchange.sample else None)
    grids = {
        model: _grid(counted, model, counted.cohorts.ids[large], thresholds[model])
        for pair in config.compare
        for model in pair
        if crowded
    }
    routes = [
        _PairRoute(
            str(index),
            pair,
            family,
            binning,
            (thresholds[pair[0]], thresholds[pair[1]]),
            all(config.models[model].score for model in pair),
            (grids[pair[0]], grids[pair[1]]) if family.levels[0] in crowded else None,
        )
        for index, pair in enumerate(config.compare)
        for family in families
    ]
    outputs = exchange.run(_PairPass(routes), "Pairing the models")
    kinds = [summed_by_cohort(counted.cohorts, outputs.stream(kind)) for kind in (*SIDES, "moved")]
    outputs.release()
    nothing = {"tp": np.zeros(len(counted.cohorts))}
    return {
        pair: Paired(*(Counts(nothing | kind.get(str(index), {})) for kind in kinds))
        for index, pair in enumerate(config.compare)
    }


def _grid(counted: Counted, model: str, ids: Array, threshold: float | None) -> Ranges:
    """Steps along each large cohort's ROC curve. The threshold is one, so flags stay exact."""
    parts = [entries for topic, entries in counted.stream("landmarks") if topic.model == model]
    for low in [-inf] if threshold is None else [-inf, threshold]:
        parts.append(Entries({}, {"id": ids, "low": np.full(len(ids), low)}))
    steps = Entries.concat(parts)
    return Ranges(steps["id"], steps["low"])


@dataclass(frozen=True)
class _PairRoute:
    name: str
    pair: Pair
    family: Family
    binning: Binning
    thresholds: tuple[float | None, float | None]
    ranks: bool
    grids: tuple[Ranges, Ranges] | None
    """For the cohorts that are too large to ship row by row."""

    @property
    def key(self) -> Level:
        return self.family.key

    def entries(self, rows: Rows) -> Iterator[Entries]:
        scores = {side: rows.scores[model] for side, model in zip(SIDES, self.pair, strict=True)}
        columns = {"low": scores["baseline"], "outcome": rows.label}
        columns |= {} if rows.weight is None else {"weight": rows.weight}
        sums = self.binning.measure(Entries({}, columns)).columns
        del sums["low"]
        entries = Entries(rows.dimensions, scores | sums).keyed_by(self.family.dimensions)
        if (lacking := np.isnan(scores["baseline"]) | np.isnan(scores["candidate"])).any():
            entries = entries.take(~lacking)
        if self.grids is None or not len(entries):
            yield entries
            return
        cohorts = self.grids[0].cohort_of(entries, self.family.dimensions)
        if not (large := cohorts >= 0).all():
            yield entries.take(~large)
            entries, cohorts = entries.take(large), cohorts[large]
        if len(entries):
            grids = dict(zip(SIDES, self.grids, strict=True))
            snapped = {side: grid.floor(cohorts, entries[side]) for side, grid in grids.items()}
            yield from self.shrink([Entries(entries.keys, entries.columns | snapped)])

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        """Add up the entries that agree on their cohort and on both scores."""
        entries = Entries.concat(parts)
        if self.grids is None:
            return [entries]
        scores = [Coded.of(pa.array(entries[side])) for side in SIDES]
        examples, codes = combinations([*entries.keys.values(), *scores], len(entries))
        merged = entries.take(examples)
        sums = {n: np.bincount(codes, v) for n, v in entries.columns.items() if n not in SIDES}
        return [Entries(merged.keys, merged.columns | sums)]

    def finish(self, parts: Sequence[Entries]) -> Iterator[Output]:
        entries = Entries.concat(parts)
        flags = [
            np.zeros(len(entries), dtype=bool) if threshold is None else entries[side] >= threshold
            for side, threshold in zip(SIDES, self.thresholds, strict=True)
        ]
        ranked = {side: _by_score(entries, side) for side in SIDES if self.ranks}
        for level in self.family.levels:
            examples, cohort = entries.combinations(level)
            sums = _cells(entries, cohort, len(examples), *flags)
            if self.ranks:
                placed = {
                    side: {
                        kind: values.take(back) for kind, values in place(ordered, level).items()
                    }
                    for side, (ordered, back) in ranked.items()
                }
                for side in SIDES:
                    won = entries["positives"] * placed[side]["positives"]
                    sums[side]["pairs_won"] = np.bincount(cohort, won)
                before, after = placed.values()
                change = {kind: after[kind] - before[kind] for kind in after}
                sums["candidate"] |= placement_sums(entries, change, cohort)
            ids = {"id": entries.take(examples).ids(level)}
            for kind, columns in sums.items():
                yield Topic(kind, self.name, level), Entries({}, columns | ids)


def _by_score(entries: Entries, side: str) -> tuple[Entries, Array]:
    """The entries from one side's highest score down, and the order that puts them back."""
    order, low = order_by_score(entries[side])
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    sums = {kind: entries[kind].take(order) for kind in ("positives", "negatives")}
    return Entries(entries.keys_at(order), {"low": low} | sums), back


def _cells(
    entries: Entries, cohort: Array, cohorts: int, before: Array, after: Array
) -> dict[str, dict[str, Array]]:
    places = cohort.astype(np.int64) * 4 + before * 2 + after
    sums: dict[str, dict[str, Array]] = {kind: {} for kind in (*SIDES, "moved")}
    for name, values in entries.columns.items():
        if name in SIDES:
            continue
        outcome = name.partition("_")[0]
        by_flags = np.bincount(places, values, cohorts * 4).reshape(cohorts, 2, 2)
        for cell, (of, flagged) in CELLS.items():
            if of == outcome:
                column, flag = cell + name.removeprefix(outcome), int(flagged)
                sums["baseline"][column] = by_flags[:, flag, :].sum(axis=1)
                sums["candidate"][column] = by_flags[:, :, flag].sum(axis=1)
                sums["moved"][column] = by_flags[:, 1 - flag, flag]
    return sums


@dataclass(frozen=True)
class _PairPass:
    routes: list[_PairRoute]

    def split(self, rows: Rows) -> Iterator[tuple[int, Entries]]:
        for index, route in enumerate(self.routes):
            yield from ((index, entries) for entries in route.entries(rows))

"""Refusing levels that would single people out, or that the driver could not hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evallib.config.root import Config, Level, level_name
from evallib.counting.entries import Entries
from evallib.counting.exchange import Exchange
from evallib.counting.routing import Output, Topic
from evallib.errors import InputError
from evallib.inputs.rows import Rows

_FEWEST_ROWS = 50
_KEPT_IDS = 1 << 14
_SKETCH_ERROR = 0.04
"""Five standard errors of a count that is estimated from the smallest ids."""


def refuse_excess(config: Config, cohorts: dict[Level, int], rows: int) -> None:
    limits = config.limits
    aggregated = config.weight is not None and config.weight.kind == "count"
    for level, count in cohorts.items():
        singling_out = rows >= _FEWEST_ROWS and count > limits.max_cohorts_per_row * rows
        if singling_out and level in config.levels and not aggregated:
            raise InputError(
                f"cohorts: the level {level_name(level)} has nearly one cohort per row (about "
                f"{count:,} for {rows:,} rows), so its results would describe single people. "
                "Remove an id column, cut a number into bands with `bins`, or set "
                "limits.max_cohorts_per_row to 1."
            )
    if sum(cohorts.values()) > limits.max_cohorts:
        largest = max(cohorts, key=lambda level: cohorts[level])
        raise InputError(
            f"cohorts: there are more than {limits.max_cohorts:,} cohorts, about "
            f"{cohorts[largest]:,} of them in the level {level_name(largest)}. Remove or coarsen "
            "that level, or raise limits.max_cohorts and the driver's memory."
        )


def refuse_excess_early(exchange: Exchange, config: Config) -> None:
    """Where the sample's rows nearly all differ, estimate the cohorts before counting them."""
    if exchange.feed.complete or exchange.sample is None or len(exchange.sample[0]) < _FEWEST_ROWS:
        return
    sample = _keyed(exchange.sample[0])
    suspect = [x for x in config.levels if len(sample.combinations(x)[0]) > 0.99 * len(sample)]
    if not suspect:
        return
    outputs = exchange.run(_SketchPass([_Sketch(level) for level in suspect]), "Sizing the levels")
    estimates = {topic.level: int(e["cohorts"][0]) for topic, e in outputs.stream("estimate")}
    outputs.release()
    refuse_excess(config, estimates, outputs.ledger.read)


def _keyed(rows: Rows) -> Entries:
    return Entries(rows.dimensions, {"label": rows.label})


@dataclass(frozen=True)
class _Sketch:
    """Ids are uniform, so the size of the k-th smallest tells how many there are."""

    level: Level
    key = ()

    def shrink(self, parts: Sequence[Entries]) -> list[Entries]:
        ids = np.sort(Entries.concat(parts)["id"])
        return [Entries({}, {"id": ids[np.append(True, ids[1:] > ids[:-1])][:_KEPT_IDS]})]

    def finish(self, parts: Sequence[Entries]) -> Iterator[Output]:
        ids = self.shrink(parts)[0]["id"]
        at_least = (1 - _SKETCH_ERROR) * len(ids) * 2.0**64 / float(ids[-1])
        cohorts = at_least if len(ids) == _KEPT_IDS else len(ids)
        yield Topic("estimate", level=self.level), Entries({}, {"cohorts": np.array([cohorts])})


@dataclass(frozen=True)
class _SketchPass:
    routes: list[_Sketch]

    def split(self, rows: Rows) -> Iterator[tuple[int, Entries]]:
        for index, route in enumerate(self.routes):
            yield index, route.shrink([Entries({}, {"id": _keyed(rows).ids(route.level)})])[0]

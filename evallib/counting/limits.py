"""Refusing levels that would single people out, or that the driver could not hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evallib.config import Config
from evallib.counting.passes import Aggregation, Pass
from evallib.counting.scanner import Scanner
from evallib.engine.shuffle import Output
from evallib.errors import InputError
from evallib.inputs.rows import Rows
from evallib.stats.arrays import Array, changes
from evallib.stats.keys import Level, level_name
from evallib.stats.records import Records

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


def refuse_excess_early(scanner: Scanner) -> None:
    """Where the sample's rows nearly all differ, a cheap pass estimates the number of cohorts."""
    sample, levels = scanner.sample[0], scanner.config.levels
    if scanner.source.complete or sample is None or len(sample) < _FEWEST_ROWS:
        return
    levels = tuple(level for level in levels if not scanner.config.list_in(level))
    suspects = [x for x in levels if len(sample.keys.only(x).distinct()[0]) > 0.99 * len(sample)]
    if suspects:
        outputs = scanner.run(Pass("Sizing the levels", [_Sketch(level) for level in suspects]))
        estimates = {x.level: x.data.at_least() for x in outputs.stream(_SmallestIds)}
        outputs.release()
        refuse_excess(scanner.config, estimates, scanner.audit.read)


@dataclass(frozen=True)
class _SmallestIds(Records):
    """Cohort ids are uniform, so the size of the k-th smallest tells how many there are."""

    id: Array

    @classmethod
    def among(cls, ids: Array) -> "_SmallestIds":
        ids = np.sort(ids)
        return cls(ids[changes(ids)][:_KEPT_IDS])

    def at_least(self) -> int:
        estimate = (1 - _SKETCH_ERROR) * len(self) * 2.0**64 / float(self.id[-1])
        return int(estimate) if len(self) == _KEPT_IDS else len(self)


@dataclass(frozen=True)
class _Sketch(Aggregation):
    level: Level

    def map(self, rows: Rows) -> list[_SmallestIds]:
        return [_SmallestIds.among(rows.keys.only(self.level).ids())]

    def combine(self, parts: Sequence[_SmallestIds]) -> list[_SmallestIds]:
        return [_SmallestIds.among(_SmallestIds.concat(parts).id)]

    def reduce(self, parts: Sequence[_SmallestIds]) -> Iterator[Output]:
        yield Output("", self.level, self.combine(parts)[0])

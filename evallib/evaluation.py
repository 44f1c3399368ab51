"""One evaluation of one input. It counts at once, and builds each table when it is first wanted."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime, timezone
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib import spark as session
from evallib.config.root import Config, level_name
from evallib.counting.choosing import settle_thresholds
from evallib.counting.count import Counted, Request, count
from evallib.counting.exchange import Exchange
from evallib.counting.guard import refuse_excess_early
from evallib.counting.pair_pass import count_pairs
from evallib.counting.parent_pass import place_in_parents
from evallib.errors import ConfigError, suggest
from evallib.gates import GateResult, check_gates
from evallib.inputs.opening import open_input
from evallib.inputs.rows import Decoder
from evallib.privacy.shareable import shareable_tables
from evallib.tables import (
    TABLES,
    changes,
    comparisons,
    details,
    fairness,
    metrics,
    pairs,
    references,
)
from evallib.tables.glossary import dimension_columns
from evallib.tables.layout import Layout
from evallib.tables.notes import notes
from evallib.tables.runs import runs_table
from evallib.window import window_for

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_PART_ROWS = 1 << 18


class Evaluation:
    def __init__(
        self,
        spark: "SparkSession",
        config: Config,
        as_of: date,
        data: Any = None,
        *,
        every_table: bool = False,
        earlier: Callable[[], Iterable[pa.Table]] = tuple,
    ) -> None:
        """`every_table` gathers in the first pass what would otherwise take a second.

        `earlier` gives the `cohort_profiles` of the runs to measure change against, newest first.
        """
        self.spark, self.config, self._earlier = spark, config, earlier
        self.started_at = datetime.now(timezone.utc)
        self.window = window_for(config.input, as_of)
        self.layout = Layout(
            config.name, as_of, uuid.uuid4().hex, dimension_columns(config.cohort_dimensions)
        )
        self.exchange = Exchange(
            spark, open_input(spark, config, self.window, data), Decoder(config)
        )
        refuse_excess_early(self.exchange, config)
        self.thresholds = settle_thresholds(self.exchange, config)

        self._request = Request(
            self.thresholds,
            config.levels,
            # The AUC of a parent without one cohort is found by subtraction, which must be exact.
            max_error=0 if self._levels_against_rest_in_auc else config.auc.max_error,
            details=frozenset({"landmarks"} if config.compare else ()),
            cells_only=references.stratified_levels(config),
        )
        self.counted = (
            self._count_in_detail() if every_table else count(self.exchange, config, self._request)
        )
        self._in_detail = self.counted if every_table else None
        references.check_references(config, self.counted.cohorts)
        self._bare: dict[str, list[pa.Table]] = {}

    @cached_property
    def table_names(self) -> list[str]:
        """The tables that this config, and this output's past, give rise to."""
        models = self.config.models.values()
        optional = {
            "cohort_thresholds": any(model.thresholds for model in models),
            "cohort_calibration": any(model.probability for model in models),
            "model_comparisons": bool(self.config.compare),
            "cohort_changes": bool(self.bare("cohort_changes")),
        }
        return [name for name in TABLES if optional.get(name, True)]

    def parts(self, name: str) -> Iterator[pa.Table]:
        """A table in pieces of bounded size. There is at least one, even if it has no rows."""
        self._require(name)
        if name in details.KINDS:
            yield self._details.empty(details.KINDS[name])
            for topic, entries in self.in_detail.stream(details.KINDS[name]):
                yield self._details.table(topic, entries)
            return
        for bare in self.bare(name):
            for start in range(0, max(len(bare), 1), _PART_ROWS):
                yield self.layout.dress(bare.slice(start, _PART_ROWS), self.described)

    def arrow(self, name: str) -> pa.Table:
        return pa.concat_tables(self.parts(name))

    def frame(self, name: str) -> "DataFrame":
        """A table in Spark. One with many rows per cohort never passes through the driver."""
        if name not in details.KINDS or self.exchange.feed.complete:
            return session.to_spark(self.spark, self.arrow(name))
        self._require(name)
        kind, build = details.KINDS[name], self._details.from_messages
        frame = session.to_spark(self.spark, self._details.empty(kind))
        for outputs in self.in_detail.passes:
            if (messages := outputs.on_executors(kind)) is not None:
                frame = frame.union(
                    messages.mapInArrow(lambda batches: build(iter(batches)), frame.schema)
                )
        return frame

    def bare(self, name: str) -> list[pa.Table]:
        if name not in self._bare:
            self._bare[name] = list(self._build(name))
        return self._bare[name]

    def rows(self, name: str, model: str, level: str, metric: str | None) -> pa.Table | None:
        """One model's rows at one level, and for one metric if the table has that column."""
        members = next(
            at for x, at in self.counted.cohorts.positions.items() if level_name(x) == level
        )
        within = (pc.field("cohort") >= members[0]) & (pc.field("cohort") <= members[-1])
        found = [
            self.layout.dress(bare.filter(within), self.described)
            for bare in self.bare(name)
            if len(bare) and bare["model"][0].as_py() == model
            if metric is None or bare["metric"][0].as_py() == metric
        ]
        return pa.concat_tables(found) if found else None

    @cached_property
    def described(self) -> pa.Table:
        levels = self.counted.cohorts.levels.items()
        return pa.concat_tables(self.layout.describe(*level) for level in levels).combine_chunks()

    @cached_property
    def gates(self) -> list[GateResult]:
        return list(check_gates(self.config, self.rows))

    @cached_property
    def notes(self) -> list[str]:
        return list(notes(self.config, self.counted))

    @property
    def in_detail(self) -> Counted:
        if self._in_detail is None:
            again = self._count_in_detail()
            self.exchange.require_unchanged(again.agrees_with(self.counted))
            self._in_detail = again
        return self._in_detail

    def close(self) -> None:
        """Free what the executors hold."""
        for counted in filter(None, (self.counted, self._in_detail)):
            counted.release()

    def _build(self, name: str) -> Iterator[pa.Table]:
        config, counted, thresholds = self.config, self.counted, self.thresholds
        if name == "cohort_metrics":
            for model, counts in counted.counts.items():
                yield metrics.metrics_table(
                    config, model, thresholds[model], counted.cohorts, counts
                )
        elif name == "cohort_profiles":
            for model, counts in self.in_detail.counts.items():
                yield metrics.profiles_table(config, model, thresholds[model], counts)
        elif name == "cohort_comparisons":
            levels = self._levels_against_rest_in_auc
            placed = place_in_parents(self.exchange, config, counted, levels) if levels else {}
            yield from comparisons.comparison_tables(config, counted, self.described, placed)
        elif name == "fairness_summary":
            yield fairness.summary_table(
                config, counted, self.described, self.bare("cohort_comparisons")
            )
        elif name == "model_comparisons":
            paired = count_pairs(self.exchange, config, counted, thresholds)
            yield from pairs.pair_tables(config, counted.cohorts, paired)
        elif name == "shareable_metrics":
            yield from shareable_tables(self)
        elif name == "cohort_changes":
            if past := changes.last_profiles(config, self.described["cohort_id"], self._earlier()):
                yield from changes.change_tables(config, self.in_detail, thresholds, past)
        else:
            yield runs_table(self, self._table_rows())

    def _table_rows(self) -> dict[str, int]:
        """Rows per table, for the tables that have been built."""
        rows = {name: sum(map(len, tables)) for name, tables in self._bare.items() if tables}
        for name, kind in details.KINDS.items():
            if self._in_detail and name in self.table_names:
                sizes = (size for p in self._in_detail.passes for size in p.sizes.items())
                rows[name] = sum(size for topic, size in sizes if topic.kind == kind)
        return {name: rows[name] for name in TABLES if name in rows}

    def _count_in_detail(self) -> Counted:
        wanted = self._request.details | {"quantiles", *details.KINDS.values()}
        return count(self.exchange, self.config, replace(self._request, details=wanted))

    @cached_property
    def _details(self) -> details.Details:
        return details.Details(self.layout, self.thresholds)

    @property
    def _levels_against_rest_in_auc(self) -> list[tuple[str, ...]]:
        config = self.config
        if "auc" not in config.fairness.metrics or not any(m.score for m in config.models.values()):
            return []
        return [x for x in config.levels[1:] if references.reference_rule(config, x) == "rest"]

    def _require(self, name: str) -> None:
        if name not in TABLES:
            raise ConfigError(f"There is no table {name!r}. {suggest(name, TABLES)}")
        if name not in self.table_names:
            raise ConfigError(f"{name} needs {_NEEDS[name]}.")


_NEEDS = {
    "cohort_thresholds": "a model with `thresholds`",
    "cohort_calibration": "a model with `probability: true`",
    "model_comparisons": "a pair of models under `compare`",
    "cohort_changes": "an `output` with an earlier run whose window does not overlap this one",
}

"""The cohorts that the page lists, and their figures, column by column."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.judgements import Judged, by_model_and_metric, state_codes
from evallib.report.scope import Scope, column_of
from evallib.report.wording import Wording
from evallib.stats.arrays import Array
from evallib.stats.counts import CONFUSION
from evallib.stats.keys import MISSING

MOST_ENTRIES = 60_000
"""Cohorts times models times metrics. Each takes about 12 bytes of the file."""
MOST_COHORTS = 10_000
_SIZES = ("n", "n_positive", "n_scored", *CONFUSION)
_ENDS = {"value": "", "low": "_lo", "high": "_hi"}


def choose_listed(scope: Scope, judged: Judged) -> Array:
    """Small levels whole, and of a large one the most harmed cohorts, then the largest."""
    room = min(MOST_COHORTS, MOST_ENTRIES // max(len(judged), 1))
    if len(scope) <= room:
        return np.arange(len(scope))
    harm = np.zeros(len(scope))
    for found in judged.values():
        harm = np.maximum(harm, found.adverse * (1 + np.abs(np.nan_to_num(found.excess))))
    size = scope.roster["n_scored"].fill_null(0).to_numpy()
    sizes = np.bincount(scope.level_of, minlength=len(scope.levels))
    listed = np.zeros(len(scope), dtype=bool)
    for done, level in enumerate(np.argsort(sizes, kind="stable")):
        members = np.flatnonzero(scope.level_of == level)
        ranked = members[np.lexsort((-size[members], -harm[members]))]
        chosen = ranked[: room // (len(sizes) - done)]
        listed[chosen] = True
        room -= len(chosen)
    return np.flatnonzero(listed)


class Listing:
    def __init__(self, scope: Scope, say: Wording, judged: Judged, listed: Array) -> None:
        self.scope, self.say, self.judged, self.listed = scope, say, judged, listed
        self.place = np.full(len(scope) + 1, -1)  # the extra one is for position -1
        self.place[listed] = np.arange(len(listed))
        self.models: dict[str, dict[str, Any]] = {
            x: {"metrics": {}} for x in scope.config.classifiers
        }
        self._add_own_figures()
        self._add_comparisons()

    def cohorts(self) -> dict[str, Any]:
        """Who each listed cohort is."""
        roster, dimensions = self.scope.roster.take(self.listed), []
        for name, column in self.scope.run.columns.items():
            coded, source = _coded(roster[column]), self.scope.config.source_of(name)
            said = [self.say.value(name, value) for value in coded["values"]]
            bands = [self.say.value(name, x) for x in [*source.band_names, MISSING] if source.bins]
            dimensions.append(coded | {"name": name, "said": said, "bands": bands})
        return {
            "level": self.scope.level_of[self.listed].tolist(),
            "parent": self.place[self.scope.parents[self.listed]].tolist(),
            "dimensions": dimensions,
        }

    def _add_own_figures(self) -> None:
        rates = [column_of(metric) + end for _, metric in self.judged for end in _ENDS.values()]
        columns = ["model", *_SIZES, "provisional", "recall_min", "recall_max", "impact_ratio"]
        columns += ["confused_with"]
        rows = self.scope.read("cohort_metrics", columns + rates, among=self.listed)
        assert rows is not None
        for model, figures in self.models.items():
            own = self.aligned(rows.filter(pc.field("model") == model))
            provisional = own["provisional"].fill_null(False).to_numpy()
            # Where no outcome is known, the errors are unknown and not zero.
            known = own["n"].to_numpy() > 0
            figures |= {x: rounded(own[x], 2, known | (x == "n_scored")) for x in _SIZES}
            figures["provisional"] = provisional.astype(int).tolist()
            figures |= {x: rounded(own[x], 6, provisional) for x in ("recall_min", "recall_max")}
            if self.scope.config.classes:
                figures["confused"] = _coded(own["confused_with"])
            figures["impact"] = rounded(own["impact_ratio"], 3)
            for metric in self.scope.metrics(model):
                found = self.judged[model, metric]
                figures["metrics"][metric] = {
                    "state": found.state[self.listed].tolist(),
                    "excess": rounded(found.excess[self.listed], 0),
                } | {name: _rates(own[column_of(metric) + end]) for name, end in _ENDS.items()}

    def _add_comparisons(self) -> None:
        columns = ["model", "metric", "reference", "reference_value", "reason", "explained_by"]
        columns += ["raw_reference_value", "raw_verdict"]
        rows = self.scope.read("cohort_comparisons", columns, among=self.listed)
        if rows is None:
            return
        for (model, metric), at in by_model_and_metric(rows, list(self.judged)):
            own, figures = self.aligned(rows.take(at)), self.models[model]["metrics"][metric]
            figures["reference"], figures["reason"] = (
                _rates(own["reference_value"]),
                _coded(own["reason"]),
            )
            figures["against"] = _coded(
                pc.if_else(pc.equal(own["reference"], "rest"), None, own["reference"])
            )
            figures["cause"] = causes = _coded(own["explained_by"])
            causes["values"] = list(map(self.say.slice, causes["values"]))
            if own["raw_verdict"].null_count < len(own):
                figures["rawReference"] = _rates(own["raw_reference_value"])
                figures["rawState"] = state_codes(own["raw_verdict"]).tolist()

    def aligned(self, rows: pa.Table) -> pa.Table:
        """A row for each listed cohort, of nulls where there is none."""
        source = np.full(len(self.listed), -1)
        source[self.place[rows["at"].to_numpy()]] = np.arange(len(rows))
        return rows.take(pa.array(source, mask=source < 0))


def rounded(values: Any, digits: int, where: Array | bool = True) -> list[float | None]:
    numbers = np.where(where, np.asarray(values, dtype=float), np.nan).round(digits) + 0.0
    known = np.isfinite(numbers)
    if (numbers[known] % 1 == 0).all():
        numbers = np.where(known, numbers, 0).astype(np.int64)
    return pa.array(numbers, mask=~known).to_pylist()


def _rates(values: pa.ChunkedArray) -> list[float | None]:
    """As many digits as the page shows: three decimals, and more near 0 and 1."""
    numbers = np.asarray(values, dtype=float)
    rarer = np.abs(np.minimum(numbers, 1 - numbers)).clip(1e-9)
    scale = 10 ** np.maximum(1 - np.floor(np.log10(rarer)), 3)
    return rounded(np.rint(numbers * scale) / scale, 10)


def _coded(texts: pa.ChunkedArray) -> dict[str, Any]:
    coded = pc.dictionary_encode(texts).combine_chunks()
    values, codes = coded.dictionary, coded.indices.fill_null(-1)
    return {"values": values.to_pylist(), "codes": codes.to_pylist()}

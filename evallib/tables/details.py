"""The tables with many rows per cohort. They are built piece by piece, on the driver or off it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from evallib.counting.entries import Entries
from evallib.counting.routing import Topic
from evallib.counting.tasks import decode_output
from evallib.stats import calibration
from evallib.stats.arrays import ratio
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import Counts
from evallib.tables.layout import Layout, bare_table, whole
from evallib.tables.metrics import CONFUSION

KINDS = {
    "cohort_curves": "curves",
    "cohort_thresholds": "thresholds",
    "cohort_calibration": "calibration",
}
"""Each table's kind of counting output."""

_AT_EACH_THRESHOLD = (
    "selection_rate",
    "selection_rate_scored",
    "accuracy",
    "precision",
    "recall",
    "specificity",
    "npv",
    "fpr",
    "f1",
)


def _curves(c: Counts, _: float | None) -> dict[str, Any]:
    rates = {name: CATALOGUE[name].formula(c).value for name in ("recall", "fpr", "precision")}
    return {name: c[name] for name in ("threshold", *CONFUSION)} | rates


def _thresholds(c: Counts, own: float | None) -> dict[str, Any]:
    return (
        {"threshold": c["threshold"], "in_use": c["threshold"] == own, "n": whole(c.n)}
        | {cell: c[cell] for cell in CONFUSION}
        | {name: CATALOGUE[name].estimate(c) for name in _AT_EACH_THRESHOLD}
    )


def _calibration(c: Counts, _: float | None) -> dict[str, Any]:
    band, classes = c["band"].astype(int), ["positives", "negatives"]
    return {
        "band_lo": calibration.EDGES[band].round(6),
        "band_hi": calibration.EDGES[band + 1].round(6),
        "n": whole(c.total(classes, "_rows")),
        "n_positive": whole(c.total(["positives"], "_rows")),
        "expected_rate": ratio(c["expected"], c.total(classes)),
        "observed_rate": c.rate(["positives"], ["negatives"]).estimate,
    }


_COLUMNS: dict[str, Callable[[Counts, float | None], dict[str, Any]]] = {
    "curves": _curves,
    "thresholds": _thresholds,
    "calibration": _calibration,
}


@dataclass(frozen=True)
class Details:
    layout: Layout
    thresholds: dict[str, float | None]

    def table(self, topic: Topic, entries: Entries) -> pa.Table:
        examples, cohort = entries.combinations(topic.level)
        sums = {name: values.astype(float) for name, values in entries.columns.items()}
        columns = _COLUMNS[topic.kind](Counts(sums), self.thresholds.get(topic.model))
        bare = bare_table(len(entries), {"model": topic.model, "cohort": cohort} | columns)
        return self.layout.dress(bare, self.layout.describe(topic.level, entries.take(examples)))

    def empty(self, kind: str) -> pa.Table:
        return self.table(Topic(kind), Entries({}, {"band": np.zeros(1)})).slice(0, 0)

    def from_messages(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for topic, data in zip(*batch.to_pydict().values(), strict=True):
                yield from self.table(*decode_output(topic, data)).to_batches()

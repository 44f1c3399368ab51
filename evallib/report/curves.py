"""Figures along the scores, for the cohorts that a reader may choose between."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evallib.report.results import Row
from evallib.report.scope import Scope, has_outcomes
from evallib.stats.counts import CONFUSION
from evallib.tables.formats import exact

MOST_CURVES = 80
"""Cohorts times models with a score. Each takes about 500 bytes of the file."""
_POINT = ["model", "threshold", *CONFUSION]
_BAND = {"n": "n", "expected": "expected_rate", "value": "observed_rate"}
_BAND |= {"low": "observed_rate_lo", "high": "observed_rate_hi"}
_SUMMARY = ["auc", "average_precision", "brier", "log_loss", "ece", "observed_over_expected"]
_SUMMARY += ["net_benefit", "net_benefit_flag_all"]


def choose_drawn(scope: Scope, wanted: Sequence[int]) -> list[int]:
    """The subject, the wanted cohorts and overall, and then the small levels before the large."""
    room = MOST_CURVES // max(sum(bool(x.score) for x in scope.config.classifiers.values()), 1)
    by_size = np.argsort(np.bincount(scope.level_of)[scope.level_of], kind="stable")
    first = [] if scope.subject is None else [scope.subject]
    return list(dict.fromkeys([*first, 0, *wanted, *by_size[:room].tolist()]))[: max(room, 2)]


def curves(scope: Scope, drawn: Sequence[int]) -> dict[str, list[Row]]:
    """For each model with a score, the curves of the drawn cohorts that have any outcome."""
    scoring = [name for name, model in scope.config.classifiers.items() if model.score]

    def read(table: str, columns: list[str]) -> list[Row]:
        models = [scope.config.classifiers[name].model for name in scoring]
        rows = scope.read(table, columns, pc.field("model").isin(models), np.array(drawn))
        return list(rows.to_pylist()) if rows else []

    if not scoring:
        return {}
    points: dict[tuple[str, int], dict[float, Row]] = {}
    in_use = read("cohort_metrics", [*_POINT, "n", "n_positive", *_SUMMARY])
    listed = read("cohort_thresholds", _POINT)
    for row in [*read("cohort_curves", _POINT), *listed, *in_use]:
        if row["threshold"] is not None and row["tp"] is not None:
            points.setdefault((row["model"], row["at"]), {})[row["threshold"]] = row
    bands: dict[tuple[str, int], list[Row]] = {}
    for row in sorted(
        read("cohort_calibration", ["model", "band_lo", *_BAND.values()]),
        key=lambda x: x["band_lo"],
    ):
        bands.setdefault((row["model"], row["at"]), []).append(
            {x: _brief(row[y]) for x, y in _BAND.items()}
        )

    found: dict[str, list[Row]] = {model: [] for model in scoring}
    for row in sorted(filter(has_outcomes, in_use), key=lambda row: row["at"]):
        key = row["model"], row["at"]
        if cuts := sorted(points.get(key, {})):
            own = {"at": row["at"], "bands": bands.get(key, [])} | {
                x: _brief(row[x]) for x in _SUMMARY
            }
            # Steps from one point to the next compress far better than the cells themselves.
            cells = np.array([[points[key][cut][cell] for cut in cuts] for cell in CONFUSION])
            steps = np.diff(cells[:2, ::-1], prepend=0)[:, ::-1].tolist()
            own |= {
                cell: list(map(_exactly, x)) for cell, x in zip(("tp", "fp"), steps, strict=True)
            }
            own["totals"] = list(map(_exactly, (cells[:2, 0] + cells[2:, 0]).tolist()))
            own["inUse"] = cuts.index(row["threshold"]) if row["threshold"] in cuts else None
            if scope.config.classifiers[row["model"]].decides:
                own["decided"] = {cell: _exactly(row[cell]) for cell in CONFUSION}
            own["listed"] = [
                cuts.index(x["threshold"]) for x in listed if (x["model"], x["at"]) == key
            ]
            found[row["model"]].append(own | {"threshold": list(map(exact, cuts))})
    return found


def _exactly(weight: float) -> float:
    return int(weight) if weight % 1 == 0 else float(f"{weight:.10g}")


def _brief(value: Any) -> Any:
    return value if value is None or isinstance(value, int) else float(f"{value:.3g}")

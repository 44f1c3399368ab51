"""The overall figures along the scores: curve points, listed thresholds and calibration bands."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from evallib.privacy.steps import Cut, Cuts
from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.stats.counts import CONFUSION
from evallib.stats.rates import wilson

_POINT = ["model", "threshold", *CONFUSION]
_BAND = ["model", "band_lo", "band_hi", "n", "n_positive", "expected_rate"]
_OBSERVED = ["observed_rate", "observed_rate_lo", "observed_rate_hi"]


@dataclass
class Curves:
    steps: list[Row] = field(default_factory=list)
    """What the slider stops at, from the lowest threshold up."""
    listed: list[Row] = field(default_factory=list)
    bands: list[Row] = field(default_factory=list)
    dropped: int = 0
    """Listed thresholds that are too close to another."""


def curves_by_model(scope: Scope) -> dict[str, Curves]:
    config = scope.config
    curves = {model: Curves() for model in config.models}
    points = scope.overall_rows("cohort_curves", _POINT)
    listed = scope.overall_rows("cohort_thresholds", [*_POINT, "in_use"])
    bands = scope.overall_rows("cohort_calibration", _BAND + _OBSERVED)

    # Models that read one score column cut through the same people.
    for score in dict.fromkeys(model.score for model in config.models.values() if model.score):
        names = [name for name, model in config.models.items() if model.score == score]
        overall = [scope.headlines.get((name, 0), {}) for name in names]
        if not overall[0].get("n"):
            continue
        in_use = [row | {"in_use": True} for row in overall if row["threshold"] is not None]
        own = [row for row in points if row["model"] == names[0]]
        cuts = Cuts(
            config.privacy,
            _everyone(own, overall[0], config.sampling),
            map(_cut, in_use),
            [_cut(row) for row in own] if config.sampling else None,
        )
        for name in names:
            others = [row for row in listed if row["model"] == name and not row["in_use"]]
            kept = [row for row in others if cuts.admit(_cut(row))]
            rows = [*kept, *(row for row in in_use if row["model"] == name)]
            curves[name].listed = sorted(rows, key=_threshold)
            curves[name].dropped = len(others) - len(kept)
        for name in names:
            theirs = [row for row in bands if row["model"] == name]
            curves[name].bands = _bands(theirs, cuts, config.sampling)
        spaced = [row for row in sorted(own, key=_threshold) if cuts.admit(_cut(row))]
        for name in names:
            distinct = {(row["tp"], row["fp"]): row for row in [*spaced, *curves[name].listed]}
            curves[name].steps = sorted(distinct.values(), key=_threshold)
    return curves


def _threshold(row: Row) -> float:
    return row["threshold"]


def _cut(row: Row) -> Cut:
    return Cut(row["threshold"], row["tp"], row["fp"])


def _everyone(points: list[Row], overall: Row, weighted: bool) -> Cut:
    if weighted and points:
        return Cut(-inf, points[0]["tp"] + points[0]["fn"], points[0]["fp"] + points[0]["tn"])
    return Cut(-inf, overall["n_positive"], overall["n"] - overall["n_positive"])


def _bands(bands: list[Row], cuts: Cuts, weighted: bool) -> list[Row]:
    """From the top down, a band whose lower edge cannot be shown joins the next."""
    groups: list[list[Row]] = [[]]
    rows = positives = 0
    ordered = sorted(bands, key=lambda band: -band["band_lo"])
    for band in ordered:
        groups[-1].append(band)
        rows, positives = rows + band["n"], positives + band["n_positive"]
        edge = Cut(float(np.nextafter(band["band_lo"], 2)), positives, rows - positives)
        if band is ordered[-1] or cuts.admit(edge):
            groups.append([])
    # The table lacks each band's sum of weights, without which their rates cannot be joined.
    return [_joined(x) for x in reversed(groups) if len(x) == 1 or (x and not weighted)]


def _joined(bands: list[Row]) -> Row:
    n = sum(band["n"] for band in bands)
    observed = [bands[0][name] for name in _OBSERVED]
    if len(bands) > 1:
        share = np.array(sum(band["n_positive"] for band in bands) / n)
        observed = [float(end) for end in wilson(share, np.array(n))]
    expected = sum(band["expected_rate"] * band["n"] for band in bands) / n
    rates = zip(("expected", "value", "low", "high"), [expected, *observed], strict=True)
    edges = {"from": bands[-1]["band_lo"], "to": bands[0]["band_hi"], "n": n}
    return edges | {name: round(rate, 3) for name, rate in rates}

"""The tables with many rows per cohort. They are built in parts, on the driver or off it."""

from collections.abc import Iterator

from evallib.stats import calibration
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counted import CalibrationBands, CurvePoints, ThresholdCells
from evallib.stats.counts import CONFUSION, Cells
from evallib.stats.rates import Rate, Tally
from evallib.tables import columns
from evallib.tables.columns import COHORT, FLAG, MODEL, N_POSITIVE, THRESHOLD, Column, N
from evallib.tables.declaration import Need, Table, Values

_ON_CURVES = ("recall", "fpr", "precision")
_AT_THRESHOLDS = ["selection_rate", "selection_rate_scored", "accuracy", "precision", "recall"]
_AT_THRESHOLDS += ["specificity", "npv", "fpr", "f1"]


def _curves(points: CurvePoints, *_: object) -> Iterator[Values]:
    weights: dict[str, Array] = {cell: getattr(points, cell) for cell in CONFUSION}
    cells = Cells(*map(Tally, weights.values()), *[Tally(0 * points.tp)] * 2)
    rates = {name: CATALOGUE[name].rate(cells).value for name in _ON_CURVES}
    yield {"threshold": points.threshold, **weights, **rates}


def _thresholds(listed: ThresholdCells, in_use: float | None, _: object) -> Iterator[Values]:
    cells = listed.counts.cells
    yield {
        "threshold": listed.threshold,
        "in_use": listed.threshold == in_use,
        "n": cells.n,
        **{cell: cells.total(cell).weight for cell in CONFUSION},
        **{name: CATALOGUE[name].formula(listed.counts) for name in _AT_THRESHOLDS},
    }


def _calibration(bands: CalibrationBands, *_: object) -> Iterator[Values]:
    positives, negatives = bands.sums.positives, bands.sums.negatives
    assert bands.sums.probability is not None
    yield {
        "band_lo": calibration.EDGES[bands.band].round(6),
        "band_hi": calibration.EDGES[bands.band + 1].round(6),
        "n": positives.rows + negatives.rows,
        "n_positive": positives.rows,
        "expected_rate": ratio(bands.sums.probability.expected, (positives + negatives).weight),
        "observed_rate": Rate.of(positives, negatives).estimate,
    }


COHORT_CURVES = Table(
    "cohort_curves",
    "About 50 exact points along each cohort's ROC curve (200 for overall), at least "
    "ten rows apart. The corner where no one is flagged is not a row.",
    "model, cohort, threshold",
    [
        MODEL,
        COHORT,
        THRESHOLD,
        *columns.CONFUSION_COLUMNS,
        *(Column(x, CATALOGUE[x].question) for x in _ON_CURVES),
    ],
    _curves,
    needs=[Need.DETAILS],
    detail=CurvePoints,
)
COHORT_THRESHOLDS = Table(
    "cohort_thresholds",
    "Each cohort's cells and rates at every threshold that the model lists.",
    "model, cohort, listed threshold",
    [
        MODEL,
        COHORT,
        THRESHOLD,
        Column("in_use", "Whether this is the model's own threshold.", FLAG),
        N,
        *columns.CONFUSION_COLUMNS,
        *map(Column.of_metric, _AT_THRESHOLDS),
    ],
    _thresholds,
    needs=[Need.DETAILS],
    detail=ThresholdCells,
    applies=lambda run: any(model.thresholds for model in run.config.classifiers.values()),
    requires="a model with `thresholds`",
)
COHORT_CALIBRATION = Table(
    "cohort_calibration",
    "Promised and observed rates in those of ten bands of probability that hold rows.",
    "model, cohort, band",
    [
        MODEL,
        COHORT,
        Column(
            "band_lo", "The probability above which the band starts. The first band includes 0."
        ),
        Column("band_hi", "The highest probability in the band."),
        N,
        N_POSITIVE,
        Column("expected_rate", "The band's mean probability."),
        Column("observed_rate", "The share of the band that is really positive.", interval=True),
    ],
    _calibration,
    needs=[Need.DETAILS],
    detail=CalibrationBands,
    applies=lambda run: any(model.probability for model in run.config.classifiers.values()),
    requires="a model with `probability: true`",
)

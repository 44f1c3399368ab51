"""`cohort_profiles`: the sums that a run leaves for later ones, and reading them back."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evallib.stats.arrays import Array
from evallib.stats.counts import CELLS, QUANTILES, Cells, Counts, Placements, RankingSums
from evallib.stats.rates import Tally
from evallib.tables import columns
from evallib.tables.columns import COHORT, FLAG, MODEL, THRESHOLD, Column
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence

_CLASSES = ("positives", "negatives")
_QUANTILES = [
    Column(x, f"The score's {p:.0%} quantile, within a bin.") for x, p in QUANTILES.items()
]
_RANKING = [
    Column("pairs_won", "The weight of positive-negative pairs in order, ties counting half."),
    Column("pairs_in_doubt", "The most that binning can have moved pairs_won."),
    Column("positives_placed", "The sum of the positives' DeLong placements."),
    Column("positives_placed_squared", "The sum of the positives' squared placements."),
    Column("negatives_placed", "The sum of the negatives' DeLong placements."),
    Column("negatives_placed_squared", "The sum of the negatives' squared placements."),
]


def _profile(run: Evidence, model: str) -> Values:
    counts = run.counted.counts[model]
    values: dict[str, object] = {"model": model, "cohort": np.arange(len(counts))}
    values |= {"threshold": run.threshold(model), "has_flags": run.config.classifiers[model].flags}
    values |= zip(QUANTILES, quantiles_of(counts), strict=True)
    for cell, sums in zip(CELLS, map(counts.cells.total, CELLS), strict=True):
        values |= {cell: sums.weight, f"{cell}_rows": sums.rows, f"{cell}_squared": sums.squares}
    if (ranking := counts.ranking) is None:
        return values | dict.fromkeys(column.name for column in _RANKING)
    for kind, side in zip(_CLASSES, (ranking.positives, ranking.negatives), strict=True):
        values |= {f"{kind}_placed": side.placed, f"{kind}_placed_squared": side.placed_squared}
    values["pairs_won"] = ranking.positives.pairs_won
    return values | {"pairs_in_doubt": ranking.pairs_in_doubt}


def summed_columns(sampling: bool, ranking: bool) -> list[str]:
    """The least that `stored_counts` needs, for sums with sampling weights or with ranks."""
    squares = [f"{cell}_{x}" for cell in CELLS for x in ("squared", "rows") if sampling]
    return [*CELLS, *squares, *(column.name for column in _RANKING if ranking)]


def stored_counts(profiles: pa.Table) -> Counts:
    """The inverse of `_profile`, as far as the given columns go. What they lack is NaN or None."""
    held, unknown = set(profiles.column_names), np.full(len(profiles), np.nan)

    def sums(*names: str) -> Iterator[Array]:
        return (profiles[name].fill_null(0).to_numpy() for name in names if name in held)

    cells = Cells(*(Tally(*sums(cell, f"{cell}_squared", f"{cell}_rows")) for cell in CELLS))
    ranking = quantiles = None
    if "pairs_won" in held:
        sides = [
            Placements(*sums("pairs_won", f"{x}_placed", f"{x}_placed_squared")) for x in _CLASSES
        ]
        ranking = RankingSums(sides[0], sides[1], next(sums("pairs_in_doubt")), unknown, unknown)
    if held >= set(QUANTILES):
        quantiles = np.column_stack([profiles[name].to_numpy() for name in QUANTILES])
    return Counts(cells, unknown, unknown, unknown, ranking, quantiles=quantiles)


def quantiles_of(counts: Counts) -> Array:
    """A row for each quantile, of NaN for a model without scores."""
    unknown = np.full((len(QUANTILES), len(counts)), np.nan)
    return unknown if counts.quantiles is None else counts.quantiles.T


COHORT_PROFILES = Table(
    "cohort_profiles",
    "Score quantiles and raw sums: what later runs compare themselves with.",
    "model, cohort",
    [
        MODEL,
        COHORT,
        THRESHOLD,
        *_QUANTILES,
        Column("has_flags", "Whether the model flags rows. If not, all count as unflagged.", FLAG),
        *columns.CONFUSION_COLUMNS,
        Column("flagged_unlabelled", "Flagged, with no label yet."),
        Column("unflagged_unlabelled", "Not flagged, with no label yet."),
        *(Column(f"{x}_rows", f"The rows in {x}, before sampling weights.") for x in CELLS),
        *(Column(f"{x}_squared", f"The sum of squared sampling weights in {x}.") for x in CELLS),
        *_RANKING,
    ],
    lambda run: (_profile(run, model) for model in run.config.classifiers),
    needs=[Need.DETAILS],
)

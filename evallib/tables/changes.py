"""`cohort_profiles`, which a run leaves for later ones, and `cohort_changes`, which reads them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.stats import noise
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE, auc_of
from evallib.stats.counts import CELLS, QUANTILES, Cells, Counts, Placements, RankingSums
from evallib.stats.gaps import auc_gap, rate_gap
from evallib.stats.keys import level_name
from evallib.stats.limits import vanished_beyond_chance
from evallib.stats.rates import Estimate, Tally, difference
from evallib.tables import budget, columns, echoes, verdicts
from evallib.tables.columns import COHORT, COUNT, DATE, FLAG, MODEL, THRESHOLD, Column, N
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
    values |= {"threshold": run.threshold(model), "has_flags": run.config.models[model].flags}
    values |= zip(QUANTILES, _quantiles(counts), strict=True)
    for cell, sums in zip(CELLS, map(counts.cells.total, CELLS), strict=True):
        values |= {cell: sums.weight, f"{cell}_rows": sums.rows, f"{cell}_squared": sums.squares}
    if (ranking := counts.ranking) is None:
        return values | dict.fromkeys(column.name for column in _RANKING)
    for kind, side in zip(_CLASSES, (ranking.positives, ranking.negatives), strict=True):
        values |= {f"{kind}_placed": side.placed, f"{kind}_placed_squared": side.placed_squared}
    values["pairs_won"] = ranking.positives.pairs_won
    return values | {"pairs_in_doubt": ranking.pairs_in_doubt}


def _stored_counts(profiles: pa.Table) -> Counts:
    """The inverse of `_profile`. What a profile does not hold is NaN."""

    def sums(*names: str) -> Iterator[Array]:
        return (profiles[name].fill_null(0).to_numpy() for name in names)

    cells = Cells(*(Tally(*sums(cell, f"{cell}_squared", f"{cell}_rows")) for cell in CELLS))
    sides = [Placements(*sums("pairs_won", f"{x}_placed", f"{x}_placed_squared")) for x in _CLASSES]
    unknown = np.full(len(cells), np.nan)
    ranking = RankingSums(sides[0], sides[1], next(sums("pairs_in_doubt")), unknown, unknown)
    quantiles = np.column_stack([profiles[name].to_numpy() for name in QUANTILES])
    return Counts(cells, unknown, unknown, unknown, ranking, quantiles=quantiles)


def _quantiles(counts: Counts) -> Array:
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
    lambda run: (_profile(run, model) for model in run.config.models),
    needs=[Need.DETAILS],
)


def recall_the_past(run: Evidence, earlier: Iterable[pa.Table]) -> None:
    """Fill in `earlier` and `vanished`, from earlier runs' `cohort_profiles`, newest first."""
    found, ids, models = run.earlier, run.described["cohort_id"], run.config.models
    kept = ["cohort_id", "as_of_date", *(column.name for column in COHORT_PROFILES.columns[2:])]
    for profiles in earlier:
        for model in models:
            if not len(rows := profiles.filter(pc.field("model") == model)):
                continue
            if model not in found:
                run.vanished[model] = _vanished(run, model, rows)
            rows = pa.concat_tables(
                [*([found[model]] if model in found else []), rows.select(kept)]
            )
            found[model] = rows.take(pc.index_in(ids, rows["cohort_id"]))  # the newest match
        if all(model in found and not found[model]["cohort_id"].null_count for model in models):
            break


def _vanished(run: Evidence, model: str, profiles: pa.Table) -> pa.Table:
    rows = _stored_counts(profiles).cells.n_scored
    large = vanished_beyond_chance(rows, rows.max(), run.counted.counts[model].cells.n_scored[0])
    absent = pc.invert(pc.is_in(profiles["cohort_id"], run.described["cohort_id"])).to_numpy()
    listed = pc.is_in(profiles["cohort_level"], pa.array(map(level_name, run.config.levels)))
    gone = np.flatnonzero(large & absent & listed.to_numpy())
    return profiles.take(gone[np.argsort(-rows[gone], kind="stable")])


def shifts(run: Evidence, model: str) -> dict[str, Estimate]:
    """Each of SHIFTS in each cohort, for a model that has an earlier run."""
    now, then = run.counted.counts[model], _stored_counts(run.earlier[model])
    after, before = _quantiles(now), _quantiles(then)
    with np.errstate(invalid="ignore"):  # infinite scores
        score_shift = ratio((after - before).mean(axis=0), before[-1] - before[0])
    sizes = (x.cells.total(*CELLS).effective_size for x in (now, then))
    prevalences = (CATALOGUE["prevalence"].rate(x.cells).estimate for x in (now, then))
    return {
        "score_shift": noise.of_score_shift(score_shift, *sizes),
        "prevalence_shift": difference(*prevalences),
        "volume_ratio": noise.of_volume_ratio(now.cells.n_scored, then.cells.n_scored),
    }


def _changes(run: Evidence, model: str, profiles: pa.Table) -> Iterator[Values]:
    now, then = run.counted.counts[model], _stored_counts(profiles)
    is_new = profiles["cohort_id"].is_null().to_numpy()
    unsettled = run.provisional(model) | run.lacks_labels(then.cells)
    unsettled |= run.seem_untested(model, then.cells)
    sizes = [x.cells.n if x.cells.n[0] else x.cells.n_scored for x in (now, then)]
    context = {
        "model": model,
        "previous_date": profiles["as_of_date"],
        "n": sizes[0],
        "previous_n": np.where(is_new, np.nan, sizes[1]),
        **{name: found.value for name, found in shifts(run, model).items()},
        "prevalence": CATALOGUE["prevalence"].rate(now.cells).value,
        "previous_prevalence": CATALOGUE["prevalence"].rate(then.cells).value,
        "score_p50": _quantiles(now)[2],
        "previous_score_p50": _quantiles(then)[2],
        "threshold": run.threshold(model),
        "previous_threshold": profiles["threshold"],
    }
    judged = []
    for metric, share in budget.shares(run, "cohort_changes", run.compared(model)).items():
        ranks = CATALOGUE[metric].test == "delong"
        could = profiles["pairs_won"].is_valid() if ranks else profiles["has_flags"]
        able = then.take_or_empty(np.where(could.fill_null(False), np.arange(len(now)), -1))
        if ranks:
            gap = auc_gap(auc_of(now), auc_of(able), run.config.sampling)
        else:
            gap = rate_gap(*map(CATALOGUE[metric].judged.rate, (now.cells, able.cells)))
        judged.append(verdicts.judge(run, metric, gap, unsettled, share))
    for one, cause in zip(
        judged, echoes.by_other_cohorts(run, model, now.cells, judged), strict=True
    ):
        found = one.columns("the earlier run", [(is_new, "the cohort has no earlier run")])
        figures = {"previous_value": one.gap.reference, "ratio": one.gap.ratio}
        yield {**context, **found, **figures, "explained_by": cause}


COHORT_CHANGES = Table(
    "cohort_changes",
    "Each cohort against its own last earlier run, with a verdict.",
    "model, cohort, metric",
    [
        MODEL,
        COHORT,
        verdicts.METRIC,
        Column("previous_date", "The earlier run's as_of_date.", DATE),
        Column("value", "The metric's value in this run."),
        verdicts.DENOMINATOR,
        Column("previous_value", "The metric's value in the earlier run."),
        verdicts.DIFFERENCE,
        verdicts.RATIO,
        *verdicts.VERDICT_COLUMNS,
        verdicts.ECHO_OF,
        N,
        Column("previous_n", "n in the earlier run.", COUNT),
        Column("volume_ratio", "Scored rows over those of the earlier run."),
        Column("prevalence", CATALOGUE["prevalence"].question),
        Column("previous_prevalence", "Prevalence in the earlier run."),
        Column("prevalence_shift", "Prevalence less that of the earlier run."),
        Column("score_p50", "The median score."),
        Column("previous_score_p50", "The median score in the earlier run."),
        Column("score_shift", "The mean move of five quantiles, in earlier p10-to-p90 spreads."),
        THRESHOLD,
        Column("previous_threshold", "The threshold in the earlier run."),
    ],
    lambda run: (rows for past in run.earlier.items() for rows in _changes(run, *past)),
    needs=[Need.DETAILS],
    applies=lambda run: any(map(run.compared, run.earlier)),
    requires="an `output` with an earlier run whose window does not overlap this one",
)

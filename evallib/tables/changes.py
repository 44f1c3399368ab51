"""`cohort_changes`: each cohort against its own last earlier run."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.stats import noise
from evallib.stats.arrays import Array, ratio
from evallib.stats.catalogue import CATALOGUE, auc_of
from evallib.stats.counts import CELLS
from evallib.stats.gaps import auc_gap, rate_gap
from evallib.stats.keys import level_name
from evallib.stats.limits import vanished_beyond_chance
from evallib.stats.rates import Estimate, difference
from evallib.tables import budget, echoes, verdicts
from evallib.tables.columns import ALL, COHORT, COUNT, DATE, MODEL, THRESHOLD, Column, N
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence
from evallib.tables.history import History, is_of, unlike
from evallib.tables.profiles import COHORT_PROFILES, quantiles_of, stored_counts

_LOOKED_BACK = 7
"""How many earlier runs, and days before the last, are searched for a cohort."""
VANISHED = "the cohort has vanished"


def recall_the_past(run: Evidence, history: History) -> None:
    """Fill in the run's `history`, `earlier` and `vanished`."""
    run.history, found, ids = history, run.earlier, run.described["cohort_id"]
    past = history.apart(run.layout.as_of_date, run.window)[:_LOOKED_BACK]
    kept = ["cohort_id", "as_of_date", *(column.name for column in COHORT_PROFILES.columns[2:])]
    for then, profiles in zip(past, history.profiles(past, None), strict=True):
        recent = (past[0].day - then.day).days < _LOOKED_BACK
        for model, own in run.config.classifiers.items():
            had = profiles and model in then.config.classifiers
            if not (rows := had and profiles and profiles.filter(is_of(own))):
                continue
            if recent:
                _note_vanished(run, model, rows)
            rows = pa.concat_tables(
                [*([found[model]] if model in found else []), rows.select(kept)]
            )
            found[model] = rows.take(pc.index_in(ids, rows["cohort_id"]))  # the newest match
        if not recent and all(
            x in found and not found[x]["cohort_id"].null_count for x in run.config.classifiers
        ):
            break


def _note_vanished(run: Evidence, model: str, profiles: pa.Table) -> None:
    rows = stored_counts(profiles).cells.n_scored
    large = vanished_beyond_chance(rows, rows.max(), run.counted.counts[model].cells.n_scored[0])
    known = run.described_and_vanished["cohort_id"]
    absent = pc.invert(pc.is_in(profiles["cohort_id"], known)).to_numpy()
    listed = pc.is_in(profiles["cohort_level"], pa.array(map(level_name, run.config.levels)))
    gone = np.flatnonzero(large & absent & listed.to_numpy())
    if len(gone := gone[np.argsort(-rows[gone], kind="stable")]):
        last, held = profiles.take(gone), profiles.column_names
        columns = {
            x: last[x] if x in held else pa.repeat(ALL, len(gone))
            for x in run.described.column_names
        }
        new = pa.table(columns | {"last_seen": last["as_of_date"], "rows": rows[gone]})
        run.vanished = pa.concat_tables([run.vanished, new]) if run.vanished else new


def of_vanished(run: Evidence, table: Table, model: str, **values: object) -> Iterator[Values]:
    """Rows of a table of verdicts for the cohorts that have gone."""
    for metric in run.compared(model) if run.vanished else ():
        yield (
            dict.fromkeys(column.name for column in table.columns)
            | values
            | {
                "model": model,
                "cohort": len(run.described) + np.arange(len(run.vanished or ())),
                "metric": metric,
                "verdict": "undefined",
                "reason": VANISHED,
            }
        )


def _unlike(run: Evidence, model: str, metric: str) -> list[tuple[Array, str]]:
    """Mark the cohorts whose earlier run meant something else by a metric, with the reason."""
    assert run.history
    days = run.earlier[model]["as_of_date"]
    used = set(days.unique().to_pylist())
    reasons = {
        x.day: unlike(x.config, run.config, model, metric)
        for x in run.history.runs
        if x.day in used
    }
    return [(pc.equal(days, day).fill_null(False).to_numpy(), x) for day, x in reasons.items() if x]


def _is_unlike(run: Evidence, model: str, metric: str) -> Array:
    marks = [marked for marked, _ in _unlike(run, model, metric)]
    return np.any([np.zeros(len(run.described), dtype=bool), *marks], axis=0)


def shifts(run: Evidence, model: str) -> dict[str, Estimate]:
    """Each of SHIFTS in each cohort, for a model that has an earlier run."""
    now, then = run.counted.counts[model], stored_counts(run.earlier[model])
    after, before = quantiles_of(now), quantiles_of(then)
    with np.errstate(invalid="ignore"):  # infinite scores
        score_shift = ratio((after - before).mean(axis=0), before[-1] - before[0])
    sizes = (x.cells.total(*CELLS).effective_size for x in (now, then))
    prevalences = (CATALOGUE["prevalence"].rate(x.cells).estimate for x in (now, then))
    other = _is_unlike(run, model, "prevalence")
    return {
        "score_shift": noise.of_score_shift(score_shift, *sizes),
        "prevalence_shift": Estimate(
            *(np.where(other, np.nan, x) for x in difference(*prevalences))
        ),
        "volume_ratio": noise.of_volume_ratio(now.cells.n_scored, then.cells.n_scored),
    }


def _changes(run: Evidence, model: str, profiles: pa.Table) -> Iterator[Values]:
    now, then = run.counted.counts[model], stored_counts(profiles)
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
        "score_p50": quantiles_of(now)[2],
        "previous_score_p50": quantiles_of(then)[2],
        "threshold": run.threshold(model),
        "previous_threshold": profiles["threshold"],
    }
    judged = []
    for metric, share in budget.shares(run, "cohort_changes", run.compared(model)).items():
        ranks = CATALOGUE[metric].test == "delong"
        could = profiles["pairs_won"].is_valid() if ranks else profiles["has_flags"]
        other = _is_unlike(run, model, metric)
        able = then.take_or_empty(
            np.where(could.fill_null(False).to_numpy() & ~other, np.arange(len(now)), -1)
        )
        if ranks:
            gap = auc_gap(auc_of(now), auc_of(able), run.config.sampling)
        else:
            gap = rate_gap(*map(CATALOGUE[metric].judged.rate, (now.cells, able.cells)))
        judged.append(verdicts.judge(run, metric, gap, unsettled, share))
    for one, cause in zip(
        judged, echoes.by_other_cohorts(run, model, now.cells, judged), strict=True
    ):
        found = one.columns(
            "the earlier run",
            [(is_new, "the cohort has no earlier run"), *_unlike(run, model, one.metric)],
        )
        figures = {"previous_value": one.gap.reference, "ratio": one.gap.ratio}
        yield {**context, **found, **figures, "explained_by": cause}
    if run.vanished:
        before = {
            "previous_date": run.vanished["last_seen"],
            "n": 0,
            "volume_ratio": 0,
            "watch": False,
        }
        yield from of_vanished(run, COHORT_CHANGES, model, **before)


COHORT_CHANGES: Table = Table(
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

"""`cohort_drift`: each cohort's last few runs against its own longer past.

Nothing is carried from run to run. Each adds up the stored profiles afresh, so a rerun or a
restated date heals what follows it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Window
from evallib.stats.arrays import Array, ratio
from evallib.stats.auc import AucSums
from evallib.stats.catalogue import CATALOGUE, auc_of
from evallib.stats.counts import Counts
from evallib.stats.figures import FIGURES
from evallib.stats.gaps import Gap, auc_gap, rate_gap
from evallib.stats.rates import Rate
from evallib.tables import budget, echoes, verdicts
from evallib.tables.changes import of_vanished
from evallib.tables.columns import COHORT, DATE, MODEL, Column
from evallib.tables.declaration import Table, Values
from evallib.tables.evidence import Evidence
from evallib.tables.history import PastRun, is_of, unlike
from evallib.tables.profiles import stored_counts, summed_columns

SPANS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
"""The numbers of latest runs that are tried as the time since a change."""
MOST_RUNS = 122
_CLEAR = 5
"""So many standard errors are about what a finding takes."""
Sums = Rate | AucSums


@dataclass
class _Pool:
    """One metric's sums over runs that are added from the newest back."""

    metric: str
    total: Sums | None = None
    days: tuple[Window, ...] = ()
    spans: tuple[tuple[int, Sums], ...] = ()
    """For each of SPANS so far, the sums of that many runs."""

    def add(self, sums: Sums, days: Window) -> None:
        self.total = sums if self.total is None else _added(self.total, sums)
        self.days += (days,)
        if len(self.days) in SPANS:
            self.spans += ((len(self.days), self.total),)


class _Split(NamedTuple):
    """Some latest runs, and the baseline that they are compared with."""

    latest: Sums
    baseline: Sums
    since: date
    baseline_days: Window


def _added(one: Sums, other: Sums) -> Sums:
    if isinstance(one, Rate) and isinstance(other, Rate):
        heavy = {
            x: np.maximum(getattr(one, x), getattr(other, x)) for x in ("heavy_hit", "heavy_miss")
        }
        return replace(one.map(np.add, other), **heavy)
    return one.map(np.add, other)  # type: ignore[arg-type]


def _without(whole: Sums, part: Sums) -> Sums:
    left = whole.map(lambda x, y: np.where(x - y > 1e-9 * x, x - y, 0), part)  # type: ignore[arg-type]
    if isinstance(left, Rate) and isinstance(whole, Rate):
        return replace(left, heavy_hit=whole.heavy_hit, heavy_miss=whole.heavy_miss)
    return left


def _as_one_run(sums: Sums, runs: int) -> Sums:
    """Without windows, runs may share their rows. Their mean is as sure as one run at least."""
    if isinstance(sums, Rate):
        return replace(
            sums.map(lambda x: x / runs), heavy_hit=sums.heavy_hit, heavy_miss=sums.heavy_miss
        )
    own = sums.weighed
    variances = {x: getattr(own, x) * runs for x in ("positives_variance", "negatives_variance")}
    return replace(sums, weighed=replace(own, **variances))


def _sums(metric: str, counts: Counts, unsettled: Array) -> Sums:
    """A cohort's provisional runs add nothing, unless the metric needs no labels."""
    counted = ~(unsettled & FIGURES[metric].by_labels)
    if CATALOGUE[metric].test == "delong":
        return AucSums.of(auc_of(counts), counted)
    return CATALOGUE[metric].judged.rate(counts.cells).map(lambda sums: sums * counted)


def _add_past(run: Evidence, past: Sequence[PastRun], pools: dict[str, list[_Pool]]) -> None:
    assert run.history
    config, ids = run.config, run.described["cohort_id"]
    sampling = any(then.config.sampling for then in past) or config.sampling
    ranking = any(pool.metric == "auc" for own in pools.values() for pool in own)
    columns = ["model", "cohort_id", *summed_columns(sampling, ranking)]
    if config.classes:
        past, columns = [then for then in past if then.config.classes], [*columns, "label_class"]
    for then, profiles in zip(past, run.history.profiles(past, columns), strict=True):
        if profiles is None:
            continue
        for model in (x for x in pools if x in then.config.classifiers):
            rows = profiles.filter(is_of(config.classifiers[model]))
            counts = stored_counts(rows.take(pc.index_in(ids, rows["cohort_id"])))
            unsettled = run.lacks_labels(counts.cells) | run.seem_untested(model, counts.cells)
            for pool in pools[model]:
                alike = not unlike(then.config, config, model, pool.metric)
                if alike and then.config.classifiers[model].can_have(pool.metric):
                    pool.add(_sums(pool.metric, counts, unsettled), then.days)


def _splits(latest: _Pool, fixed: _Pool | None, windowed: bool) -> Iterator[_Split]:
    for count, sums in latest.spans:
        days = fixed.days if fixed else latest.days[count:]
        whole = fixed.total if fixed else latest.total
        if days and whole is not None:
            baseline = whole if fixed else _without(whole, sums)
            if not windowed:
                sums, baseline = _as_one_run(sums, count), _as_one_run(baseline, len(days))
            yield _Split(
                sums, baseline, latest.days[count - 1].start, Window(days[-1].start, days[0].end)
            )


def _clarity(run: Evidence, metric: str, split: _Split) -> Array:
    """Roughly how many standard errors apart the two sides are, with a clear harm ranked first."""
    if isinstance(split.latest, Rate) and isinstance(split.baseline, Rate):
        one, other = split.latest, split.baseline
        value, baseline, p = (
            one.value,
            other.value,
            ratio(one.hits + other.hits, one.total + other.total),
        )
        variance = p * (1 - p) * (ratio(1, one.size) + ratio(1, other.size))
    else:
        now, then = (side.mean() for side in split[:2] if isinstance(side, AucSums))
        value, baseline, variance = now.value, then.value, now.variance + then.variance
    rule, deviations = (
        run.config.fairness.rule,
        np.abs(value - baseline) / np.sqrt(variance + 1e-24),
    )
    harm = (np.abs(value - baseline) > rule.margins(metric, baseline)) & (
        rule.better_side(metric) * (value - baseline) <= 0
    )
    return np.nan_to_num(deviations, nan=-1) * np.where(harm & (deviations > _CLEAR), 1e6, 1)


def _gap(latest: Sums, baseline: Sums, sampling: bool) -> Gap:
    if isinstance(latest, AucSums) and isinstance(baseline, AucSums):
        return auc_gap(latest.mean(), baseline.mean(), sampling)
    assert isinstance(latest, Rate)
    assert isinstance(baseline, Rate)
    return rate_gap(latest, baseline)


def _clearest(run: Evidence, metric: str, splits: Sequence[_Split]) -> tuple[Gap, Values]:
    """Each cohort's gap over the span that shows it most clearly, and that span's dates."""
    best = np.argmax([_clarity(run, metric, split) for split in splits], axis=0)

    def chosen(each: Sequence[Any]) -> Any:
        kept = each[0]
        for at, sums in enumerate(each):
            kept = sums.where(best == at, kept)
        return kept

    gap = _gap(
        chosen([x.latest for x in splits]),
        chosen([x.baseline for x in splits]),
        run.config.sampling,
    )
    at = pa.array(best, mask=np.isnan(gap.difference.value))
    dates = zip(
        *((x.since, x.baseline_days.start, x.baseline_days.end) for x in splits), strict=True
    )
    names = ("since", "baseline_start", "baseline_end")
    return gap, {name: pa.array(x, DATE).take(at) for name, x in zip(names, dates, strict=True)}


def _pools(run: Evidence, models: Sequence[str]) -> dict[str, list[_Pool]]:
    return {model: [_Pool(metric) for metric in run.compared(model)] for model in models}


def _drift(run: Evidence) -> Iterator[Values]:
    assert run.history
    if not run.earlier:
        return
    day, period = run.layout.as_of_date, run.config.drift.baseline
    models, days = (
        [model for model in run.earlier if run.compared(model)],
        run.window or Window(day, day),
    )
    latest, fixed, past = _pools(run, models), None, run.history.apart(day, run.window)
    for model in models:
        for pool in latest[model]:
            pool.add(_sums(pool.metric, run.counted.counts[model], run.provisional(model)), days)
    if period:
        fixed = _pools(run, models)
        _add_past(run, run.history.apart(day, run.window, Window(period.first, period.last)), fixed)
        past = [then for then in past if then.days.start > period.last][: SPANS[-1] - 1]
    _add_past(run, past[: MOST_RUNS - 1], latest)
    for model in models:
        baselines = fixed[model] if fixed else [None] * len(latest[model])
        yield from _of_model(run, model, list(zip(latest[model], baselines, strict=True)))
        yield from of_vanished(run, COHORT_DRIFT, model)


def _of_model(
    run: Evidence, model: str, pools: Sequence[tuple[_Pool, _Pool | None]]
) -> Iterator[Values]:
    assert run.history
    day, cells = run.layout.as_of_date, run.counted.counts[model].cells
    shares = budget.drift_shares(run, model, run.history.runs_a_year(day))
    judged, contexts = [], []
    for latest, fixed in pools:
        own = latest.spans[0][1]
        nothing = _Split(own, own.map(np.zeros_like), day, Window(day, day))
        splits = list(_splits(latest, fixed, run.window is not None)) or [nothing]
        gap, dates = _clearest(run, latest.metric, splits)
        one = verdicts.judge(
            run, latest.metric, gap, np.zeros(len(cells), bool), shares[latest.metric] / len(splits)
        )
        # Among so many looks a year, a gap that one family shows is no news.
        judged.append(replace(one, found=replace(one.found, watch=np.zeros(len(cells), bool))))
        contexts.append({"model": model, "baseline_value": gap.reference, **dates})
    causes = echoes.by_other_cohorts(run, model, cells, judged)
    [last] = run.history.apart(day, run.window)[:1]
    for one, context, cause in zip(judged, contexts, causes, strict=True):
        no_past, other = (
            np.isnan(one.gap.reference),
            unlike(last.config, run.config, model, one.metric),
        )
        waiting = run.provisional(model) & FIGURES[one.metric].by_labels & np.isnan(one.gap.value)
        why = [(no_past & bool(other), other or ""), (waiting, verdicts.TOO_FEW_LABELS)]
        why += [(no_past & ~np.isnan(one.gap.value), "the cohort has no baseline")]
        found = {
            x: values for x, values in one.columns("the baseline", why).items() if x != "watch"
        }
        yield {**found, **context, "explained_by": cause}


COHORT_DRIFT: Table = Table(
    "cohort_drift",
    "Each cohort's latest runs against its own longer past, with when the change began.",
    "model, cohort, metric",
    [
        MODEL,
        COHORT,
        verdicts.METRIC,
        Column("value", "The metric's value from since on, over the span that differs most."),
        verdicts.DENOMINATOR,
        Column("since", "The first day of that span.", DATE),
        Column("baseline_value", "The metric's value over the baseline."),
        Column("baseline_start", "The baseline's first day.", DATE),
        Column("baseline_end", "Its last day.", DATE),
        verdicts.DIFFERENCE,
        *(column for column in verdicts.VERDICT_COLUMNS if column.name != "watch"),
        verdicts.ECHO_OF,
    ],
    _drift,
    applies=lambda run: run.history,
    requires="an `output`. It has rows once that holds an earlier run",
)

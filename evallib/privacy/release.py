"""Whether a run may release, and making the release: the only step that sees exact counts."""

from collections.abc import Sequence
from datetime import date, datetime, timezone
from typing import Any

import numpy as np

from evallib.config import Config
from evallib.privacy import noise
from evallib.stats.arrays import Array
from evallib.stats.audit import RowAudit
from evallib.stats.cohorts import Cohorts
from evallib.stats.counted import Counted
from evallib.stats.counts import CELLS, CONFUSION, UNLABELLED, Cells, Counts
from evallib.stats.keys import level_name
from evallib.stats.rates import Tally
from evallib.tables.evidence import Evidence, Reading, Release

Log = Sequence[dict[str, Any]]
"""The rows of `releases`."""


def why_not(run: Evidence, log: Log) -> str | None:
    """What stands against a new release, unless the user overrides it."""
    for entry in reversed(log):
        if _overlaps(run, entry):
            day, start, end = (entry[x] for x in ("as_of_date", "window_start", "window_end"))
            return (
                f"its window overlaps that of the release of {day}, {start} to {end}"
                if start and run.window
                else f"without a window, its rows may be those of the release of {day}"
            )
    if any(run.provisional(model)[0] for model in _public(run.config).classifiers):
        return "its labels are provisional, and a period is released only once"
    return None


def _overlaps(run: Evidence, entry: dict[str, Any]) -> bool:
    start, end = entry["window_start"] or date.min, entry["window_end"] or date.max
    return not run.window or (start <= run.window.end and run.window.start <= end)


def make_release(run: Evidence, log: Log) -> Evidence:
    """Evidence that holds nothing of the run's rows but noisy cells, and which lack labels."""
    config, cohorts = _public(run.config), run.counted.cohorts
    rho = noise.rho_of(config.privacy.epsilon)
    deviation = noise.deviation_for(rho, _tables_per_person(config, run.counted.audit))
    released = np.concatenate([cohorts.positions[level] for level in config.levels])
    counted = CONFUSION if run.labelled else UNLABELLED

    noisy = {}
    for model in config.classifiers:
        exact, sums = run.counted.counts[model].cells, np.zeros((len(CELLS), len(cohorts)))
        for cell in counted:
            drawn = noise.discrete_gaussian(deviation, len(released))
            sums[CELLS.index(cell), released] = exact.total(cell).weight[released] + drawn
        noisy[model] = sums
    shown = _shown(config, cohorts, [x[[CELLS.index(y) for y in counted]] for x in noisy.values()])
    kept = Cohorts({x: cohorts.levels[x].take(shown[cohorts.positions[x]]) for x in config.levels})
    at = released[shown[released]]

    cells = {model: Cells(*map(Tally, sums[:, at])) for model, sums in noisy.items()}
    none = np.zeros(len(at))
    counts = {x: Counts(y.map(lambda z: z.clip(0)), none, none, none) for x, y in cells.items()}
    lacking = {x: run.lacks_labels(run.counted.counts[x].cells)[at] for x in config.classifiers}

    earlier = sum(noise.rho_of(entry["epsilon"]) for entry in log if _overlaps(run, entry))
    entry = {
        "release_id": run.layout.run_id,
        "released_at": datetime.now(timezone.utc),
        "window_start": run.window and run.window.start,
        "window_end": run.window and run.window.end,
        "models": ", ".join(config.models),
        "levels": ", ".join(map(level_name, config.levels)),
        "noise_sd": deviation,
        "epsilon": config.privacy.epsilon,
        "delta": noise.DELTA,
        "epsilon_spent": round(noise.epsilon_of(rho + earlier), 6),
    }
    of_date = [*(x for x in log if x["as_of_date"] == run.layout.as_of_date), entry]
    public = Counted(RowAudit(), dict.fromkeys(config.classifiers), kept, counts, {}, None, True)
    release = Release(cells, counted, lacking, run.config.fairness.adjust_for, of_date)
    return Evidence(
        config, run.layout, run.window, run.started_at, Reading(), public, {}, release=release
    )


def _tables_per_person(config: Config, audit: RowAudit) -> int:
    """How many sets of four cells one person's label can change.

    A list puts them in several cohorts of a level. Among classes, they leave one and join another.
    """
    cohorts = sum(audit.longest[config.list_in(level) or ""] or 1 for level in config.levels)
    return cohorts * len(config.models) * (2 if config.classes else 1)


def _public(config: Config) -> Config:
    """The settings that a release goes by. It has no strata, and does not doubt its own noise."""
    privacy, fairness = config.privacy, config.fairness.model_copy(update={"adjust_for": ()})
    listed = [x for x in config.levels[1:] if not privacy.levels or level_name(x) in privacy.levels]
    return Config.model_construct(
        name=config.name,
        label=(config.classes and config.label) or None,
        models={name: config.models[name] for name in config.released_models},
        dimensions=config.dimensions,
        cohorts=tuple(listed),
        fairness=fairness,
        privacy=privacy,
        report=config.report,
    )


def _shown(config: Config, cohorts: Cohorts, cells: Sequence[Array]) -> Array:
    """Mark the cohorts that are large enough by their noisy counts, as their parents are."""
    privacy, counts = config.privacy, np.array(cells)
    shown = (counts.sum(axis=1) >= privacy.min_cohort).all(axis=0)
    shown &= ~((counts > 0) & (counts < (privacy.min_cell or 0))).any(axis=(0, 1))
    for level in config.levels:  # each comes after its parent
        shown[cohorts.positions[level]] &= shown[cohorts.parents[cohorts.positions[level]]]
    return shown

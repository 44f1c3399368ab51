"""Counting, from the driver's side: one pass, and more for the cohorts that need finer bins."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from evallib.config.root import Config, Level
from evallib.counting import binning, summaries
from evallib.counting.cohort_pass import CohortPass, plan_families
from evallib.counting.cohorts import Cohorts
from evallib.counting.entries import Entries
from evallib.counting.exchange import Exchange, Outputs
from evallib.counting.guard import refuse_excess
from evallib.counting.piece_pass import PiecePass
from evallib.counting.routing import Output, Topic
from evallib.errors import InputError
from evallib.inputs.ledger import Ledger
from evallib.stats.arrays import Array, find
from evallib.stats.counts import CELLS, Counts


@dataclass(frozen=True)
class Request:
    """What to count."""

    thresholds: dict[str, float | None]
    """The models, each with the score that flags a row."""
    levels: Sequence[Level]
    max_error: float
    details: frozenset[str] = frozenset()
    cells_only: Sequence[Level] = ()
    """Further levels, of which only the confusion cells are wanted."""


@dataclass
class Counted:
    cohorts: Cohorts
    counts: dict[str, Counts]
    """By model, in the order of `cohorts`."""
    cells: dict[Topic, Entries]
    """Each model's sums at every level that was asked for, in no order."""
    passes: list[Outputs]
    pieces: dict[Topic, list[Entries]] = field(default_factory=dict)
    """The ranges of scores that each round of refinement counted, by `Topic("pieces", ...)`."""

    @property
    def ledger(self) -> Ledger:
        return self.passes[0].ledger

    def stream(self, kind: str) -> Iterator[Output]:
        for outputs in self.passes:
            yield from outputs.stream(kind)

    def agrees_with(self, other: "Counted") -> bool:
        """Whether both found the same cohorts, with the same rows in each cell."""
        return np.array_equal(self.cohorts.ids, other.cohorts.ids) and all(
            np.array_equal(c.total([cell], "_rows"), other.counts[model].total([cell], "_rows"))
            for model, c in self.counts.items()
            for cell in CELLS
        )

    def release(self) -> None:
        for outputs in self.passes:
            outputs.release()


def count(exchange: Exchange, config: Config, request: Request) -> Counted:
    models = {name: _methods(config, request, name) for name in request.thresholds}
    cells_only = [level for level in request.cells_only if level not in request.levels]
    sample = exchange.sample[0] if exchange.sample else None
    families = plan_families([*request.levels, *cells_only], sample)
    first = exchange.run(CohortPass(families, models, frozenset(cells_only)), "Counting")
    _require_rows(config, first.ledger)
    model = next(iter(models))
    sizes = {
        level: first.sizes[Topic("counts", model, level)]
        for level in [*request.levels, *cells_only]
    }
    refuse_excess(config, sizes, first.ledger.read)

    cells = first.gather("counts")
    cohorts = Cohorts.in_order(
        config, {x: cells[Topic("counts", model, x)] for x in request.levels}
    )
    counts = {name: _aligned(cohorts, cells, name) for name in models}
    counted = Counted(cohorts, counts, cells, [first])
    _refine(exchange, models, counted)
    for name, sums in summed_by_cohort(cohorts, counted.stream("ranking")).items():
        counts[name].sums.update(sums)
    return counted


def _methods(
    config: Config, request: Request, name: str
) -> tuple[binning.Binning, summaries.Summariser]:
    model = config.models[name]
    summariser = summaries.Summariser(
        threshold=request.thresholds[name],
        thresholds=model.thresholds,
        probability=model.probability,
        ranks=model.score is not None,
        max_error=request.max_error,
        spacing=config.privacy.min_cohort,
        details=request.details,
        rule=model.rule if "choices" in request.details else None,
        piece_rows=summaries.PIECE_ROWS,
    )
    how = binning.Binning(summariser.cuts, config.sampling, model.probability, binning.EXACT_ROWS)
    return how, summariser


def _require_rows(config: Config, ledger: Ledger) -> None:
    if not ledger.read:
        narrowed = [
            f"input.{key}" for key in ("where", "date_column") if getattr(config.input, key)
        ]
        advice = f"Check {' and '.join(narrowed)}." if narrowed else "Check that it was written."
        raise InputError(f"input: the input is empty, with no rows to evaluate. {advice}")
    for name, model in config.models.items():
        if not ledger.scored[name]:
            raise InputError(
                f"models.{name}: none of the {ledger.read:,} rows can be used: each lacks a "
                f"value in {model.score or model.prediction!r} or is excluded. Check the column, "
                "or remove the model."
            )


def _aligned(cohorts: Cohorts, cells: dict[Topic, Entries], model: str) -> Counts:
    levels = [(level, cells[Topic("counts", model, level)]) for level in cohorts.levels]
    joined = Entries.concat([Entries({}, e.columns | {"id": e.ids(level)}) for level, e in levels])
    ordered = joined.take(find(joined["id"], cohorts.ids))
    return Counts({name: values for name, values in ordered.columns.items() if name != "id"})


def _refine(
    exchange: Exchange,
    models: dict[str, tuple[binning.Binning, summaries.Summariser]],
    counted: Counted,
) -> None:
    """Each round counts a piece exactly or makes its bins thousands of times finer."""
    while pieces := counted.passes[-1].gather("pieces"):
        outputs = exchange.run(PiecePass(pieces, models), "Refining coarse bins")
        recounted = sum(entries["rows"].sum() for _, entries in outputs.stream("recounted"))
        exchange.require_unchanged(recounted == sum(p["rows"].sum() for p in pieces.values()))
        counted.passes.append(outputs)
        for topic, entries in pieces.items():
            counted.pieces.setdefault(topic, []).append(entries)


def summed_by_cohort(cohorts: Cohorts, outputs: Iterable[Output]) -> dict[str, dict[str, Array]]:
    """From entries with an `id` column to each model's sums, in the cohorts' order."""
    parts: dict[str, list[Entries]] = {}
    for topic, entries in outputs:
        parts.setdefault(topic.model, []).append(entries)
    summed = {}
    for model, found in parts.items():
        sums = dict(Entries.concat(found).columns)
        positions = find(cohorts.ids, sums.pop("id"))
        Exchange.require_unchanged(bool((positions >= 0).all()))
        summed[model] = {name: np.bincount(positions, v, len(cohorts)) for name, v in sums.items()}
    return summed

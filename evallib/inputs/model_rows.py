"""An input with a row for each model and person, as `input.model_column` describes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evallib.config import Config
from evallib.config.load import revised
from evallib.config.models import OTHER_MODELS
from evallib.config.publishing import Privacy
from evallib.errors import InputError, quoted
from evallib.inputs.cells import replaced, undictionaried
from evallib.inputs.chunks import together
from evallib.inputs.columns import MODEL_NAME, ModelColumns, entity_columns
from evallib.inputs.repeats import Entities, not_skipped
from evallib.inputs.source import Source, Tables
from evallib.inputs.values import cohort_values
from evallib.stats.arrays import Array
from evallib.stats.categorical import Categorical
from evallib.stats.cohorts import listing_order
from evallib.stats.keys import Keys

MOST_MODELS = 100


def settle_models(source: Source, config: Config, peek: bool) -> "Spread":
    """Find which models the rows have."""
    names = pa.array(set().union(*source.survey("Finding the models", _names)), pa.string())
    order = listing_order(Keys({"": Categorical.of(names)}, len(names)), {"": ()})
    found = names.take(order).to_pylist()
    listed = [name for name in config.models if name != OTHER_MODELS]
    others = [name for name in found if name not in listed]
    entries = {name: name for name in listed if name in found or peek}
    entries |= dict.fromkeys(others if OTHER_MODELS in config.models else (), OTHER_MODELS)
    if not entries or len(entries) > MOST_MODELS:
        wanted = (
            f"A run takes up to {MOST_MODELS}" if entries else f"models has {quoted(config.models)}"
        )
        raise InputError(
            f"input.model_column: {config.input.model_column!r} names the models "
            f"{quoted(found) or 'of no row'}. {wanted}. Check the column, and `models`."
        )
    models = {name: config.models[entry] for name, entry in entries.items()}
    pairs = [pair for pair in config.compare if set(pair) <= set(models)]
    unchecked = {"gates": (), "privacy": Privacy()} if peek else {}  # they may name any model
    settled = revised(config, models=models, compare=pairs, **unchecked)

    absent = [x for x in dict.fromkeys(sum(config.compare, tuple(listed))) if x not in models]
    notes = [f"No row is of {quoted(absent)}, so that is left out."] if absent else []
    if ignored := [name for name in others if name not in models]:
        notes += [f'The rows of {quoted(ignored)} are ignored. To take them, add "*" to models.']
    return Spread(config, settled, entries, notes)


def _names(tables: Tables) -> set[str]:
    names: set[str] = set()
    for table in tables:
        column = cohort_values(table[MODEL_NAME]).take(not_skipped([table]))
        names |= set(column.trimmed().values[: 10 * MOST_MODELS].to_pylist())
    return names


@dataclass(frozen=True)
class Spread:
    """Gives each model the columns that it would have on its own."""

    given: Config
    settled: Config
    entries: dict[str, str]
    """Each model's entry under the given `models`."""
    notes: list[str]

    def among(self, given: Tables) -> Tables:
        """Tables whose models are compared must together hold all rows of their entities."""
        for tables in [together(given)] if self.settled.compare else ([x] for x in given):
            yield from self._spread(tables) if tables else ()

    def _spread(self, tables: Sequence[pa.Table]) -> Tables:
        owner = Categorical.concat([cohort_values(table[MODEL_NAME]) for table in tables])
        baselines = {baseline for baseline, _ in self.settled.compare}
        people = Entities.of(tables, entity_columns(self.given)) if baselines else None
        columns = {
            MODEL_NAME: pa.DictionaryArray.from_arrays(owner.codes.astype(np.int32), owner.values)
        }
        for name, entry in self.entries.items():
            at = np.where(owner.equals(name), np.arange(len(owner)), -1)
            at = _with_partners(at, people) if people and name in baselines else at
            old, new = ModelColumns.of(self.given, entry), ModelColumns.of(self.settled, name)
            for alias, renamed in zip(old.all, new.all, strict=True):
                columns[renamed] = _joined(tables, alias).take(pa.array(at, mask=at < 0))
        read = [x for name in self.given.models for x in ModelColumns.of(self.given, name).all]
        kept, start = np.any([owner.equals(name) for name in self.entries], axis=0), 0
        for table in (table.drop_columns(read) for table in tables):
            for alias, cells in columns.items():
                table = replaced(table, alias, cells.slice(start, len(table)))
            own, start = kept[start : start + len(table)], start + len(table)
            if own.any():
                yield table if own.all() else table.filter(own)


def _with_partners(own: Array, people: Entities) -> Array:
    """`own` has the positions of one model's rows. Give each other row that of the same person."""
    row_of, theirs = np.full(len(people.ids.values), -1), (own >= 0) & people.counted
    row_of[people.ids.codes[theirs]] = own[theirs]
    return np.where((own < 0) & people.counted, row_of[people.ids.codes], own)


def _joined(tables: Sequence[pa.Table], alias: str) -> pa.ChunkedArray:
    """Files may differ in their types, and every number survives as text."""
    columns = [undictionaried(table[alias]) for table in tables]
    kind = columns[0].type if len({column.type for column in columns}) == 1 else pa.string()
    return pa.chunked_array([x for column in columns for x in column.cast(kind).chunks], kind)

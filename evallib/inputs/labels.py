"""Some rows of the table of labels, and the one label that they give to each key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.errors import InputError, quoted
from evallib.inputs import ids
from evallib.inputs.columns import LABEL
from evallib.inputs.join_keys import KEY
from evallib.inputs.values import Classes, YesNo, cohort_values
from evallib.stats.arrays import Array, changes
from evallib.stats.categorical import Categorical
from evallib.stats.keys import MISSING


def as_labels(table: pa.Table) -> pa.Table:
    """The rows that have a key, with their labels as text, which is empty if there is none yet."""
    table = table.filter(table[KEY].is_valid()) if table[KEY].null_count else table
    if not len(table):
        return table
    coded = cohort_values(table[LABEL])
    texts = pc.if_else(pc.equal(coded.values, MISSING), "", coded.values)
    return pa.table({KEY: table[KEY], LABEL: pa.DictionaryArray.from_arrays(coded.codes, texts)})


def keys_of(tables: Sequence[pa.Table]) -> pa.ChunkedArray:
    return pa.chunked_array([x for table in tables for x in table[KEY].chunks], pa.string())


@dataclass(frozen=True)
class Labels:
    """The first has no key and an empty label. It stands for any that is not found."""

    keys: pa.ChunkedArray
    labels: Categorical
    answers: YesNo | Classes

    @classmethod
    def of(cls, tables: Sequence[pa.Table], answers: YesNo | Classes) -> "Labels":
        tables = [pa.table({KEY: pa.nulls(1, pa.string()), LABEL: [""]}), *tables]
        labels = Categorical.concat([Categorical.of(table[LABEL]) for table in tables])
        return cls(keys_of(tables), labels, answers)

    def given_to(self, tables: Sequence[pa.Table]) -> list[pa.Table]:
        """With each row's label in place of its key, and null where it has none."""
        # One table of hashes finds both a key's first label for each row, and for its other labels.
        keys = pa.chunked_array([*self.keys.chunks, *keys_of(tables).chunks])
        found = pc.index_in(keys, self.keys).fill_null(0).to_numpy()
        first, *each = np.split(found, np.cumsum([len(self.keys), *map(len, tables)])[:-1])
        codes, labelled = self._settled(first, found[len(first) :]), []
        for table, at in zip(tables, each, strict=True):
            label = pa.DictionaryArray.from_arrays(codes.take(at), self.labels.values, at == 0)
            labelled.append(table.drop_columns(KEY).append_column(LABEL, label))
        return labelled

    def _settled(self, first: Array, wanted: Array) -> Array:
        """The codes, with each wanted key's one label in the place of its first.

        Labels that mean the same are one, and a known label takes the place of a pending one.
        """
        codes, doubtful = self.labels.codes, np.zeros(len(first), dtype=bool)
        doubtful[first[codes != codes.take(first)]] = True
        if not doubtful.any() or not len(keys := wanted[doubtful.take(wanted)]):
            return codes
        at = np.flatnonzero(np.isin(first, keys, kind="table"))
        ranks = np.argsort(pc.sort_indices(self.labels.values).to_numpy())
        at = at[np.lexsort((ranks[codes[at]], first[at]))]
        meanings, _ = self.answers.read(pa.chunked_array([self.labels.take(at).text()]))
        known = meanings != self.answers.unknown
        at, opens = at[known], changes(first[at[known]])
        if len(conflicts := at[changes(meanings[known]) & ~opens]):
            texts = self.labels.take(at[first[at] == first[conflicts[0]]]).text().unique()
            raise InputError(
                f"{self.answers.where} gives conflicting labels ({quoted(texts.to_pylist())}) for "
                f"the same label.join_on: {quoted(ids.shown(self.keys.take(conflicts)))}. "
                "Correct them, or join on more columns."
            )
        settled = codes.copy()
        settled[keys] = codes[0]
        settled[first[at[opens]]] = codes[at[opens]]
        return settled

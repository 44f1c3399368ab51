"""What a model's page over all its classes shows: its averages and its confusion matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.report.listing import Listing, rounded
from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.tables.classes import COHORT_AVERAGES
from evallib.tables.columns import COHORT

MOST_CELLS = 100_000
"""Of all models' matrices together. Each takes about 3 bytes of the file."""
_FIGURES = [field.name for x in COHORT_AVERAGES.columns if x is not COHORT for field in x.fields]
_OF_EACH_COHORT = ("accuracy", "recall_macro", "precision_macro", "f1_macro", "kappa")


def averages(scope: Scope, model: str) -> Row | None:
    """The subject's. A release has none, and nor has an owner that no level lists alone."""
    if scope.subject is None:
        return None
    rows = scope.read(
        "cohort_averages", _FIGURES, pc.field("model") == model, np.array([scope.subject])
    )
    return dict(rows.to_pylist()[0]) if rows else None


def matrices(listing: Listing, model: str, first: Sequence[int]) -> dict[str, Any]:
    """For the scripts: the cells of as many listed cohorts as fit, starting with some."""
    scope, classes = listing.scope, pa.array(listing.scope.config.classes)
    own = pc.field("model") == model
    order = np.array(list(dict.fromkeys([*first, *listing.listed.tolist()])))
    cells = np.minimum(scope.roster["n_scored"].fill_null(0).to_numpy()[order], len(classes) ** 2)
    room = np.cumsum(cells) <= MOST_CELLS / len(scope.config.models)
    chosen, found = np.sort(order[room | (np.arange(len(order)) < 2)]), {}
    if rows := scope.read("cohort_confusion", ["label_class", "predicted_class", "n"], own, chosen):
        label, called = (
            pc.index_in(rows[x], classes).to_numpy() for x in ("label_class", "predicted_class")
        )
        at, cell = listing.place[rows["at"].to_numpy()], label * len(classes) + called
        ranked = np.lexsort((cell, at))
        found["cells"] = {
            "at": at[ranked].tolist(),
            "cell": cell[ranked].tolist(),
            "n": rounded(rows["n"].to_numpy()[ranked], 2),
        }
    if rows := scope.read("cohort_averages", _OF_EACH_COHORT, own, listing.listed):
        rows = listing.aligned(rows)
        found["averages"] = {name: rounded(rows[name], 3) for name in _OF_EACH_COHORT}
    return found

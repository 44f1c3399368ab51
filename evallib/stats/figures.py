"""Every figure that a gate can test: the catalogue's metrics, and those derived beside them."""

from math import inf
from typing import Literal, NamedTuple

from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import CONFUSION

CRITERIA = {
    "demographic_parity": ("selection_rate",),
    "equal_opportunity": ("recall",),
    "equalised_odds": ("recall", "fpr"),
    "predictive_parity": ("precision",),
    "impact_ratio": ("selection_rate",),
}
"""The fairness criteria, each with the metrics whose gaps it is about."""
ACROSS_A_LEVEL = tuple(CRITERIA)
SHIFTS = ("score_shift", "prevalence_shift", "volume_ratio")
"""The figures that compare a cohort with its earlier run."""


class Figure(NamedTuple):
    needs: Literal["flags", "score", "probability", "costs", None]
    """What a model must have for the figure to exist."""
    highest: float = 1
    by_labels: bool = True
    """Whether it is in doubt while labels are provisional."""


_UNLABELLED = ("selection_rate", "selection_rate_scored", "demographic_parity", "impact_ratio")
FIGURES = {
    **{name: Figure(x.needs, x.range[1], name not in _UNLABELLED) for name, x in CATALOGUE.items()},
    **{name: Figure("flags", 1, name not in _UNLABELLED) for name in CRITERIA},
    **dict.fromkeys(CONFUSION, Figure("flags", inf)),
    **dict.fromkeys(["n", "n_scored", "n_excluded", "n_positive"], Figure(None, inf, False)),
    **dict.fromkeys(
        ["auc_error_bound", "average_precision_error_bound"], Figure("score", 1, False)
    ),
    **dict.fromkeys(["net_benefit", "net_benefit_flag_all"], Figure("costs")),
    **dict.fromkeys(["recall_min", "recall_max"], Figure("flags", 1, False)),
    **dict.fromkeys(
        ["label_coverage_flagged", "label_coverage_unflagged"], Figure("flags", 1, False)
    ),
    "label_coverage": Figure(None, 1, False),
    "threshold": Figure("score", inf, False),
    "score_shift": Figure("score", inf, False),
    "prevalence_shift": Figure(None),
    "volume_ratio": Figure(None, inf, False),
}

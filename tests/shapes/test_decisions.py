"""Cells from the decision that was made, and ranking from the score."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from tests.support import by_name, predictions


@pytest.mark.parametrize("model", [{"prediction": "said"}, {"threshold": {"column": "cutoff"}}])
def test_cells_follow_the_decision(evaluate, either_way, model):
    rows = predictions().assign(cutoff=lambda x: np.where(x.sex == "F", 0.3, 0.6))
    rows["said"] = (rows.s >= rows.cutoff) * 1.0
    rows.loc[::9, ["said", "cutoff"]], rows.loc[::11, "s"] = np.nan, np.nan
    found = by_name(evaluate(rows, models={"m": {"score": "s"} | model}, cohorts=["school"]))
    for school, own in rows.groupby("school"):
        row, used = found[f"school={school}"], own.dropna()
        assert [row[x] for x in ("tn", "fp", "fn", "tp")] == [
            *confusion_matrix(used.y, used.said).flat
        ]
        assert row["auc"] == pytest.approx(roc_auc_score(used.y, used.s))
        assert (row["threshold"], row["n_excluded"]) == (None, len(own) - len(used))


@pytest.mark.parametrize("narrow", ["s", "cutoff"])
def test_a_score_reaches_the_same_threshold_in_another_width(evaluate, narrow):
    rows = (
        predictions(10).assign(s=[0.7, 0.1] * 5, cutoff=[0.7, 0.1] * 5).astype({narrow: "float32"})
    )
    assert by_name(evaluate(rows, threshold={"column": "cutoff"}))["overall"]["selection_rate"] == 1

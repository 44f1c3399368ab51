"""More than two classes, against scikit-learn and against two-class runs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

import evallib
from evallib import ConfigError, InputError
from tests.support import BY_CLASS, CLASSES, by_name, graded

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def random_rows(seed, classes, rows=500):
    """Small cohorts, some of which lack a class, and scores that tie."""
    rng = np.random.default_rng(seed)
    label = rng.choice(classes, rows, p=rng.dirichlet(np.ones(classes)))
    scores = softmax(rng.integers(0, 3, (rows, classes)) + np.eye(classes)[label], axis=1).round(12)
    frame = pd.DataFrame(scores).add_prefix("p")
    return frame.assign(y=label, g=rng.zipf(1.6, rows).clip(max=25), w=rng.lognormal(size=rows))


def oracle(rows, classes, weight):
    scores = rows[[f"p{x}" for x in range(classes)]].to_numpy()
    y, said, labels, w = (
        rows.y.to_numpy(),
        scores.argmax(axis=1),
        list(range(classes)),
        rows.get(weight),
    )
    found = {
        "accuracy": sk.accuracy_score(y, said, sample_weight=w),
        "kappa": sk.cohen_kappa_score(y, said, labels=labels, sample_weight=w),
        "mcc": sk.matthews_corrcoef(y, said, sample_weight=w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, said, sample_weight=w),
        "log_loss": sk.log_loss(y, scores, labels=labels, sample_weight=w),
        "brier": sk.brier_score_loss(y, scores, labels=labels, sample_weight=w),
    }
    found["mcc"] = found["mcc"] if min(len(set(y)), len(set(said))) > 1 else np.nan
    present = sorted(set(y)) if len(set(y)) > 1 else []
    aucs = [sk.roc_auc_score(y == x, scores[:, x], sample_weight=w) for x in present]
    sizes = [np.sum((y == x) * (1 if w is None else w)) for x in present]
    for average in ("macro", "weighted"):
        three = sk.precision_recall_fscore_support(
            y, said, labels=labels, average=average, sample_weight=w, zero_division=np.nan
        )
        found |= {f"{x}_{average}": three[at] for at, x in enumerate(["precision", "recall", "f1"])}
        weights = sizes if average == "weighted" else None
        found[f"auc_{average}"] = np.average(aucs, weights=weights) if aucs else np.nan
    if not set(y) & set(said):  # with no weight on any class, scikit-learn takes the plain mean
        found["precision_weighted"] = np.nan
    return found, sk.confusion_matrix(y, said, labels=labels, sample_weight=w)


@pytest.mark.parametrize(("seed", "classes", "weight"), [(0, 3, None), (1, 4, "w"), (2, 7, None)])
def test_averages_and_matrices_match_scikit_learn(evaluate, scatter, seed, classes, weight):
    scatter(tasks=3, seed=seed)
    rows, names = random_rows(seed, classes), list(range(classes))
    scores = {x: f"p{x}" for x in names}
    result = evaluate(
        rows, classes=names, scores=scores, probability=True, cohorts=["g"], weight=weight
    )
    averages, cells = (
        by_name(result, "cohort_averages"),
        result.arrow("cohort_confusion").to_pandas(),
    )
    for name, own in [("overall", rows), *((f"g={x}", y) for x, y in rows.groupby("g"))]:
        expected, matrix = oracle(own, classes, weight)
        found = {x: np.nan if averages[name][x] is None else averages[name][x] for x in expected}
        assert found == pytest.approx(expected, abs=1e-9, nan_ok=True), name
        assert all(x in averages[name]["undefined"] for x in found if np.isnan(found[x]))
        counted, own = np.zeros_like(matrix, float), cells[cells.cohort_name == name]
        counted[own.label_class.astype(int), own.predicted_class.astype(int)] = own.n
        assert counted == pytest.approx(matrix)


@pytest.mark.parametrize("weight", [None, "w", {"column": "w", "kind": "count"}])
def test_a_class_is_a_two_class_run_against_the_rest(evaluate, either_way, weight):
    rows = graded(slip=1).assign(w=lambda x: x.index % 3 + 1)
    rows.loc[::17, "y"], rows.loc[::29, "p_low"] = None, np.nan
    common = {"cohorts": [["school", "sex"]], "weight": weight}
    common["fairness"] = {"metrics": ["recall", "fpr"], "adjust_for": ["sex"]}
    model = {x: BY_CLASS[x] for x in ("scores", "probability")}
    models, pair = {"m": model, "n": {"prediction": "nurse"}}, [["n", "m"]]
    whole = evaluate(rows, classes=CLASSES, models=models, compare=pair, **common)

    scores = rows[list(BY_CLASS["scores"].values())]
    rows["said"] = np.where(
        scores.isna().any(axis=1), np.nan, scores.fillna(0).idxmax(axis=1) == "p_urgent"
    )
    rows = rows.assign(
        y=(rows.y == "urgent").where(rows.y.notna()).astype(float), nurse=rows.nurse == "urgent"
    )
    models["m"] = {"score": "p_urgent", "prediction": "said", "probability": True}
    alone = evaluate(rows, models=models, compare=pair, **common)
    by_budget = ["run_id", "q_value", "verdict", "reason", "watch", "explained_by", "undefined"]
    for table in ("cohort_metrics", "cohort_comparisons", "model_comparisons", "cohort_profiles"):
        found, expected = (x.arrow(table).to_pandas() for x in (whole, alone))
        found = found[found.label_class == "urgent"].reset_index()
        same = [x for x in expected if x.removeprefix("raw_") not in by_budget]
        pd.testing.assert_frame_equal(found[same], expected[same], rtol=1e-9)
        assert "label_class" not in expected


def test_a_class_that_a_cohort_lacks_is_null_and_left_out(evaluate):
    rows = graded()
    rows = rows[(rows.school != "s0") | (rows.y != "urgent")]
    result = evaluate(rows, **BY_CLASS, cohorts=["school"])
    classes = {x: by_name(result, label_class=x)["school=s0"] for x in CLASSES}
    assert classes["urgent"]["recall"] is None
    assert (
        "recall, fnr, average_precision: the cohort lacks this class"
        in classes["urgent"]["undefined"]
    )
    row = by_name(result, "cohort_averages")["school=s0"]
    assert row["recall_macro"] == (classes["low"]["recall"] + classes["medium"]["recall"]) / 2
    assert "recall leaves out 'urgent': the cohort lacks it" in row["undefined"]


def test_a_tie_goes_to_the_first_class_whatever_the_label(evaluate):
    rows = graded(300).assign(p_medium=0.2, p_urgent=0.4, p_low=0.4)
    cells = evaluate(rows, **BY_CLASS).arrow("cohort_confusion")
    assert set(cells["predicted_class"].to_pylist()) == {"urgent"}


def test_the_intervals_of_averages_cover(evaluate):
    for size in (40, 400):
        result = evaluate(graded(600 * size, schools=600), **BY_CLASS, cohorts=["school"])
        rows = result.arrow("cohort_averages").to_pandas()
        for name in ("accuracy", "recall_macro", "precision_macro", "f1_macro", "auc_macro"):
            covers = (rows[f"{name}_lo"] <= rows[name][0]) & (rows[name][0] <= rows[f"{name}_hi"])
            assert covers.mean() >= 0.93, (size, name)


def test_a_hundred_classes(spark):
    rng = np.random.default_rng(0)
    label = rng.integers(0, 100, 5000)
    scores = softmax(rng.normal(size=(5000, 100)) + 3 * np.eye(100)[label], axis=1)
    rows = pd.DataFrame({"y": label, "p": list(scores), "g": rng.integers(0, 3, 5000)})
    result = evallib.evaluate(rows, label="y", classes=list(range(100)), score="p", cohorts=["g"])
    row = by_name(result, "cohort_averages")["overall"]
    assert row["f1_macro"] == pytest.approx(sk.f1_score(label, scores.argmax(1), average="macro"))
    assert row["auc_macro"] == pytest.approx(sk.roc_auc_score(label, scores, multi_class="ovr"))
    assert "and 88 more classes" in str(result)


def test_probabilities_may_miss_one_only_by_rounding(evaluate):
    rows = graded().round(2)
    assert by_name(evaluate(rows, **BY_CLASS), "cohort_averages")["overall"]["n"] == len(rows)
    with pytest.raises(InputError, match="sum over the classes is not 1"):
        evaluate(rows.assign(p_low=rows.p_low / 2), **BY_CLASS)


@pytest.mark.parametrize("column", ["y", "nurse"])
def test_a_stray_label_is_named_as_it_was_written(evaluate, either_way, column):
    rows = graded()
    rows.loc[2000, column] = "Very Urgent"
    with pytest.raises(InputError, match=f"'{column}'. holds 'Very Urgent', while label.classes"):
        evaluate(rows, classes=CLASSES, prediction="nurse")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.4}, "this is for a label of yes or no"),
        ({"classes": [*CLASSES, "LOW"]}, "'low' and 'LOW' are the same label"),
        ({"classes": [*CLASSES, "other"]}, "add a column for 'other'"),
        ({"classes": list(range(201))}, "from 2 to 200 classes"),
        ({"gates": [{"metric": "recall", "min": 0.5, "label_class": "urgnt"}]}, "mean 'urgent'"),
        ({"gates": [{"metric": "kappa", "min": 0.5, "level": "school"}]}, "has no interval"),
    ],
)
def test_settings_that_do_not_fit_are_refused(evaluate, settings, message):
    with pytest.raises(ConfigError, match=message):
        evaluate(graded(), **BY_CLASS | settings, cohorts=["school"])

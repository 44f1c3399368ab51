import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy import stats
from sklearn.metrics import roc_auc_score

import evallib
from evallib.tables import budget
from tests import oracles
from tests.support import by_name, predictions


def from_cells(**cohorts):
    """Rows with count weights, from each cohort's (tp, fn, fp, tn)."""
    kinds = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [
        (g, *kind, n) for g, cells in cohorts.items() for kind, n in zip(kinds, cells, strict=True)
    ]
    return pd.DataFrame(rows, columns=["g", "y", "p", "w"])


@pytest.fixture
def judge(evaluate):
    def run(metric, frame, table="cohort_comparisons", **fairness):
        weight = {"column": "w", "kind": "count"}
        result = evaluate(frame, prediction="p", weight=weight, cohorts=["g"], fairness=fairness)
        if table == "fairness_summary":
            return {row["criterion"]: row for row in result.arrow(table).to_pylist()}[metric]
        return {row["g"]: row for row in by_name(result, table, metric=metric).values()}

    return run


def test_a_cohort_is_tested_against_the_rest_of_its_parent(evaluate):
    frame = predictions(3000)
    frame["s"] -= 0.12 * ((frame["school"] == "s1") & (frame["sex"] == "F"))
    result = evaluate(frame, cohorts=[["school", "sex"], "sex"])
    found = by_name(result, "cohort_comparisons", metric="recall")
    positives, p_values = frame[frame["y"] == 1], {}
    for name, own in list(oracles.cohorts_of(positives, [["school", "sex"]]))[1:]:
        rest = positives[positives["school"] == own["school"].iloc[0]].drop(own.index)
        hits = [(side["s"] >= 0.4).sum() for side in (own, rest)]
        rates = hits[0] / len(own), hits[1] / len(rest)
        p_values[name] = oracles.mid_p(len(own) - hits[0], hits[0], len(rest) - hits[1], hits[1])
        expected = {
            "reference_value": rates[1],
            "difference": rates[0] - rates[1],
            "ratio": rates[0] / rates[1],
            "excess": rates[1] * len(own) - hits[0],
            "p_value": min(p_values[name], 1 - p_values[name]),
        }
        assert {key: found[name][key] for key in expected} == pytest.approx(expected)
    # Three tables and three levels share alpha, and recall takes 0.7 of its part.
    lower = np.array(list(p_values.values()))
    families = np.where(lower < 0.5, *map(stats.false_discovery_control, (lower, 1 - lower)))
    q_values = np.minimum(families * 3 * 3 / 0.7, 1)
    assert [found[name]["q_value"] for name in p_values] == pytest.approx(q_values)


def test_each_verdict(judge):
    frame = from_cells(
        base=(80_000, 20_000, 0, 9),
        low=(50, 50, 0, 9),
        high=(980, 20, 0, 9),
        slightly_low=(7800, 2200, 0, 9),
        tiny=(2, 2, 0, 9),
        healthy=(0, 0, 0, 9),
    )
    found = judge("recall", frame, reference={"g": "base"})
    assert {g: row["verdict"] for g, row in found.items()} == {
        "base": "undefined",
        "low": "worse",
        "high": "better",
        "slightly_low": "ok",
        "tiny": "inconclusive",
        "healthy": "undefined",
    }
    assert found["slightly_low"]["q_value"] < 0.05
    assert found["low"]["excess"] == pytest.approx(30)
    assert found["low"]["reference_cohort_id"] == found["base"]["cohort_id"]
    assert found["healthy"]["reason"] == "the cohort has no positives"
    assert judge("recall", frame, reference={"g": "largest"})["low"]["reference"] == "base"
    assert (
        judge("recall", frame, reference={"g": "base"}, margin=0.01)["slightly_low"]["verdict"]
        == "worse"
    )
    assert (
        judge("recall", frame, reference={"g": "base"}, alpha=1e-15)["low"]["verdict"]
        == "inconclusive"
    )


def test_one_percent_against_a_fifth_of_one_is_no_small_gap(judge):
    found = judge("fpr", from_cells(a=(9, 1, 100, 9900), b=(9, 1, 200, 99_800)))
    assert (found["a"]["verdict"], found["a"]["margin"]) == ("worse", pytest.approx(0.0005))
    assert found["a"]["excess"] == pytest.approx(80)


@pytest.mark.parametrize(
    ("flag_is", "verdict"), [(None, "differs"), ("benefit", "better"), ("burden", "worse")]
)
def test_selection_has_a_better_side_only_when_told(judge, flag_is, verdict):
    frame = from_cells(a=(300, 0, 300, 400), b=(100, 0, 100, 800))
    assert judge("selection_rate", frame, flag_is=flag_is)["a"]["verdict"] == verdict


def test_a_reference_that_one_parent_lacks_is_undefined_there(evaluate):
    frame = predictions().query("not (school == 's0' and sex == 'M')")
    result = evaluate(frame, cohorts=[["school", "sex"]], fairness={"reference": {"sex": "M"}})
    found = by_name(result, "cohort_comparisons", metric="recall")
    assert found["school=s0, sex=F"]["verdict"] == "undefined"
    assert "no rows with the reference value" in found["school=s0, sex=F"]["reason"]
    assert found["school=s1, sex=F"]["reference_value"] == found["school=s1, sex=M"]["value"]


def test_a_reference_that_the_input_lacks_is_an_error(evaluate):
    with pytest.raises(evallib.InputError, match=r"no row has the value 's00'. Did you mean 's0'"):
        evaluate(predictions(), cohorts=["school"], fairness={"reference": {"school": "s00"}})


def test_an_only_child_has_no_rest_despite_rounding(evaluate):
    frame = predictions().assign(room="a", w=np.random.default_rng(0).lognormal(size=2000))
    result = evaluate(frame, cohorts=[["school", "room"]], weight="w")
    table = result.arrow("cohort_comparisons").to_pandas().query("cohort_level == 'school/room'")
    assert set(zip(table["verdict"], table["reason"], strict=True)) == {
        ("undefined", "the reference has no rows")
    }


def test_summaries_match_fairlearn(evaluate):
    frame = predictions(4000).assign(school=lambda f: f["school"].mask(f.index < 300))
    result = evaluate(frame, cohorts=[["school", "sex"]])
    rows = [
        r for r in result.arrow("fairness_summary").to_pylist() if r["cohort_level"] == "school/sex"
    ]
    found = {row["criterion"]: row for row in rows}
    groups = frame[["school", "sex"]].fillna("none")
    for criterion in ("demographic_parity", "equal_opportunity", "equalised_odds"):
        for kind in ("difference", "ratio"):
            theirs = criterion.replace("ised", "ized").replace(
                "equal_opportunity", "true_positive_rate"
            )
            oracle = getattr(fairlearn, f"{theirs}_{kind}")
            expected = oracle(
                frame["y"], (frame["s"] >= 0.4).astype(int), sensitive_features=groups
            )
            assert found[criterion][kind] == pytest.approx(expected)
    rates = (frame["s"] >= 0.4).groupby([groups.school, groups.sex]).mean()
    assert found["impact_ratio"]["ratio"] == pytest.approx(rates.min() / rates.drop("none").max())
    assert {(row["n_cohorts"], row["n_missing"]) for row in rows} == {(10, 300)}
    assert [found[x]["n_worse"] for x in ("equalised_odds", "predictive_parity")] == [0, None]


def test_a_summary_counts_what_it_could_not_measure(judge):
    frame = from_cells(a=(80, 20, 10, 90), b=(40, 60, 10, 90), c=(0, 0, 10, 90))
    row = judge("equal_opportunity", frame, "fairness_summary")
    assert (row["difference"], row["worst_cohort_name"]) == (pytest.approx(0.4), "g=b")
    assert [row[f"n_{x}"] for x in ("unmeasured", "worse", "better", "undefined")] == [1, 1, 1, 1]
    assert judge("impact_ratio", frame, "fairness_summary")["n_below_four_fifths"] == 2
    burden = judge("impact_ratio", frame, "fairness_summary", flag_is="burden")
    assert (burden["ratio"], burden["worst_cohort_name"]) == (pytest.approx(0.55 / 0.9), "g=a")
    alone = judge("equal_opportunity", frame.query("g != 'b'"), "fairness_summary")
    assert (alone["difference"], alone["reason"]) == (None, "fewer than two cohorts have a recall")


@pytest.mark.parametrize("reference", ["rest", "s1"])
def test_adjusting_for_age_clears_the_young_school_but_not_the_bad_one(evaluate, reference):
    rng, frame = np.random.default_rng(5), predictions(60_000, schools=12, prevalence=0.5)
    young = rng.random(len(frame)) < np.where(frame["school"] == "s0", 0.9, 0.2)
    recall = np.where(young, 0.55, 0.9) - 0.2 * (frame["school"] == "s2")
    frame = frame.assign(young=young, p=rng.random(len(frame)) < np.where(frame["y"], recall, 0.1))
    fairness = {"adjust_for": ["young"], "reference": {"school": reference}}
    result = evaluate(frame, prediction="p", cohorts=["school", "young"], fairness=fairness)
    found = by_name(result, "cohort_comparisons", metric="recall")
    verdicts = {name: (row["raw_verdict"], row["verdict"]) for name, row in found.items()}
    assert verdicts["school=s0"] == ("worse", "ok" if reference == "rest" else "inconclusive")
    assert verdicts["school=s2"] == ("worse", "worse")
    assert verdicts["young=true"] == (None, "worse")

    positives = frame[frame["y"] == 1]
    own = positives[positives["school"] == "s0"]
    others = positives.drop(own.index) if reference == "rest" else positives.query("school == 's1'")
    expected = own["young"].map(others.groupby("young")["p"].mean()).mean()
    assert found["school=s0"]["reference_value"] == pytest.approx(expected)
    assert found["school=s0"]["adjusted_for"] == "young"


@pytest.mark.parametrize(
    ("rows", "weight", "digits", "largest", "error"),
    [
        (3000, None, 2, 9000, 1e-9),
        (3000, "w", 9, 9000, 1e-9),
        (90_000, None, 9, 500_000, 1e-9),
        (90_000, None, 9, 9000, 3e-5),
        (90_000, "w", 9, 9000, 3e-5),
        (90_000, None, 1, 9000, 1e-5),
    ],
)
def test_the_auc_of_the_rest_of_a_parent(
    evaluate, scatter, tuning, rows, weight, digits, largest, error
):
    tuning["range_rows"] = largest
    rng = np.random.default_rng(6)
    frame = predictions(rows).round(digits).assign(w=rng.lognormal(size=rows))
    frame["school"] = frame["school"].mask(rng.random(rows) < 0.8, "huge")
    frame["s"] += 0.1 * (frame["school"] == "s1")
    scatter(tasks=3)
    levels = [["school"], ["school", "sex"], ["sex"]]
    result = evaluate(frame, cohorts=levels, weight=weight, fairness={"metrics": ["auc"]})
    found = by_name(result, "cohort_comparisons")
    for name, own in list(oracles.cohorts_of(frame, levels))[1:]:
        parent = frame[frame["school"] == own["school"].iloc[0]] if "," in name else frame
        rest = parent.drop(own.index)
        expected = roc_auc_score(
            rest["y"], rest["s"], sample_weight=rest[weight] if weight else None
        )
        assert found[name]["reference_value"] == pytest.approx(expected, abs=error)
        if not weight and found[name]["p_value"] is not None:
            plain = sum(
                oracles.delong_variance(oracles.placements(x["y"], x["s"])) for x in (own, rest)
            )
            half = (found[name]["difference_hi"] - found[name]["difference_lo"]) / 2
            assert 0.97 < half / (1.96 * plain**0.5) < 1.6


@pytest.mark.parametrize("spread", [1, 1e-5])
def test_a_sliver_beside_a_huge_cohort_keeps_its_auc_within_the_interval(evaluate, tuning, spread):
    tuning["range_rows"] = 9000
    frame = predictions(120_000).assign(school=lambda x: np.where(x.index < 600, "few", "huge"))
    few = frame["school"] == "few"
    frame.loc[few, "s"] = 0.3 + spread * (frame.loc[few, "s"] - 0.3)
    result = evaluate(frame, cohorts=["school"], fairness={"metrics": ["auc"]})
    row = by_name(result, "cohort_comparisons")["school=huge"]
    own, rest = (roc_auc_score(x["y"], x["s"]) for x in (frame[~few], frame[few]))
    assert row["difference_lo"] < own - rest < row["difference_hi"]
    assert row["verdict"] not in ("worse", "better")
    assert row["reference_value"] == pytest.approx(rest, abs=1e-3)


@pytest.mark.usefixtures("either_way")
def test_auc_verdicts(evaluate):
    frame = predictions(8000)
    frame.loc[frame["school"] == "s0", "s"] = np.random.default_rng(7).random(
        (frame["school"] == "s0").sum()
    )
    frame.loc[:24, "school"] = "tiny"
    found = by_name(
        evaluate(frame, cohorts=["school"], fairness={"metrics": "auc"}), "cohort_comparisons"
    )
    assert [found[f"school=s{at}"]["verdict"] for at in range(3)] == ["worse", "ok", "ok"]
    assert found["school=tiny"]["reason"] == "fewer than 10 positives or negatives"


def test_a_gap_that_only_its_own_family_shows_is_on_watch(evaluate, judge):
    frame = from_cells(a=(31, 19, 0, 9), **dict.fromkeys("bcd", (800, 200, 0, 9)))
    row = judge("recall", frame)["a"]
    assert (row["verdict"], row["watch"], row["q_value"] < 0.05) == ("worse", False, True)
    row = judge("recall", frame, alpha=0.02)["a"]
    assert (row["verdict"], row["watch"], row["reason"][:8]) == ("inconclusive", True, "on watch")
    settings = {"prediction": "p", "weight": {"column": "w", "kind": "count"}, "cohorts": ["g"]}
    gates = [{"metric": "recall", "level": "g", "verdict": "worse"}]
    [gate] = evaluate(frame, fairness={"alpha": 0.02}, gates=gates, **settings).gates
    assert (gate.status, gate.detail) == ("passed", "On watch: g=a (0.62).")


@pytest.mark.parametrize("flag_is", [None, "burden"])
def test_the_shares_of_alpha_add_up_to_it(evaluate, flag_is):
    models = {"a": {"score": "s", "threshold": 0.4}, "b": {"score": "s", "threshold": 0.5}}
    fairness = {"metrics": ["recall", "fnr", "fpr", "auc"], "flag_is": flag_is}
    settings = {"cohorts": ["school"], "compare": [["a", "b"]], "fairness": fairness}
    run = evaluate(predictions(), models=models, **settings)._evidence
    own = budget.shares(run, "cohort_comparisons", run.compared("a"))
    paired = budget.shares(run, "model_comparisons", run.config.paired_metrics("a", "b"))
    spent = 2 * 2 * sum(own.values()) + sum(paired.values())  # changes take as much again
    assert spent + sum(budget.search_shares(run).values()) == pytest.approx(1)
    assert own["fpr"] * 8 == pytest.approx(0.7 if flag_is else 0.2)


def test_prevalence_alone_makes_nothing_worse(evaluate):
    frame = from_cells(a=(800, 200, 1900, 17100), b=(1600, 400, 1800, 16200))
    settings = {"prediction": "p", "weight": {"column": "w", "kind": "count"}, "cohorts": ["g"]}
    assert (
        "worse"
        not in evaluate(frame, **settings).arrow("cohort_comparisons")["verdict"].to_pylist()
    )
    gates = [{"metric": "precision", "level": "g", "verdict": "worse"}]
    assert evaluate(frame, gates=gates, **settings).gates[0].detail == "g=a (0.2963)."


@pytest.mark.parametrize(
    ("metric", "verdict"), [("recall", "worse"), ("selection_rate", "differs")]
)
def test_one_bad_school_does_not_make_the_others_stand_out(judge, metric, verdict):
    fine = dict.fromkeys("abc", (8000, 2000, 100, 900))
    found = judge(metric, from_cells(bad=(3000, 7000, 100, 900), **fine))
    assert {g: x["verdict"] for g, x in found.items()} == {"bad": verdict} | dict.fromkeys(
        "abc", "ok"
    )
    assert found["a"]["reason"] == "the gap is only to siblings that stand out themselves"


def test_a_school_that_beats_the_good_ones_too_is_better(judge):
    fine = dict.fromkeys("abc", (8000, 2000, 100, 900))
    found = judge("recall", from_cells(bad=(3000, 7000, 9, 9), best=(950, 50, 9, 9), **fine))
    assert [found[g]["verdict"] for g in ("bad", "a", "best")] == ["worse", "ok", "better"]


def test_a_cohort_that_sampled_none_of_its_heavy_rows_is_no_finding(evaluate):
    frame = predictions(3000, schools=10)
    frame = frame[(frame["s"] >= 0.6) | ((frame.index % 10 == 0) & (frame["school"] != "s0"))]
    frame = frame.drop(frame.query("school == 's0'").index[12:])
    result = evaluate(
        frame.assign(w=np.where(frame["s"] >= 0.6, 1, 10)),
        threshold=0.6,
        weight="w",
        cohorts=["school"],
    )
    rows = by_name(result, "cohort_comparisons", metric="selection_rate")
    assert (rows["school=s0"]["value"], rows["school=s0"]["verdict"]) == (1, "inconclusive")
    assert not len(result.arrow("weak_spots"))

"""When a run releases, and what a release holds."""

import shutil
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import evallib
from benchmarks import whole_runs
from evallib.cli import main
from tests.privacy.test_noise import opendp_epsilon
from tests.report import pages
from tests.support import by_name, predictions, write_config, write_parquet

CELLS = ["tp", "fp", "fn", "tn"]
ROWS = predictions(12_000).assign(day=[date(2026, 3, 1) + timedelta(x % 12) for x in range(12_000)])


@pytest.fixture
def job(spark, tmp_path, capsys):
    """Runs one day of March with a window of three, and gives what it printed."""
    source = {
        "path": write_parquet(ROWS, tmp_path / "input"),
        "date_column": "day",
        "window_days": 3,
    }
    config = write_config(tmp_path, input=source, privacy={"release": True})

    def run(day, *options):
        assert main(["run", config, "--date", f"2026-03-{day:02}", *options]) == 0
        return capsys.readouterr().out

    return run


def table(tmp_path, name):
    return pd.read_parquet(tmp_path / "output" / name)


def test_by_default_nothing_is_released_and_both_ways_forward_are_named(evaluate, tmp_path, capsys):
    result = evaluate(ROWS, cohorts=["school"], output=tmp_path / "output", date="2026-03-01")
    assert not {"reports", "shareable_metrics"} & {x.name for x in (tmp_path / "output").iterdir()}
    assert "Confidential" in pages.text(
        (tmp_path / "output/internal/2026-03-01.html").read_text("utf-8")
    )
    assert main(["report", str(tmp_path / "output")]) == 2
    assert "add --internal. For one that anyone may see, set privacy" in capsys.readouterr().err
    unlogged = evaluate(ROWS, privacy={"release": True})
    for ask in (result.report, unlogged.report, lambda: result.shareable_metrics):
        with pytest.raises(evallib.ConfigError, match=r"internal=True.*release"):
            ask()


def test_a_period_is_released_once(job, tmp_path):
    assert "Released 13 cohorts, with noise of sd 2 " in job(3)
    first, page = (
        table(tmp_path, "shareable_metrics"),
        (tmp_path / "output/reports/2026-03-03.html").read_bytes(),
    )
    assert "that release stands" in job(3, "--set", "models.m.threshold=0.5")
    job(3, "--set", "privacy.release=false")
    assert "overlaps that of the release of 2026-03-03" in job(5)
    pd.testing.assert_frame_equal(table(tmp_path, "shareable_metrics"), first)
    assert [x.read_bytes() for x in (tmp_path / "output/reports").iterdir()] == [page]
    assert "Epsilon spent on these rows: 6.6." in job(6)
    assert "Not released: without a window" in job(
        9, "--set", "input.window_days=1", "--set", "input.date_column="
    )


def test_releasing_again_is_logged_with_all_that_is_spent(job, tmp_path, capsys):
    job(3)
    job(3, "--release-again")
    assert "Epsilon spent on these rows: 12.6" in job(4, "--release-again")
    log = table(tmp_path, "releases").sort_values("released_at")
    spent = [opendp_epsilon(log["noise_sd"][:count], 3) for count in (1, 2, 3)]
    assert list(log["epsilon_spent"]) == pytest.approx(spent, rel=1e-4)
    assert set(table(tmp_path, "shareable_metrics")["run_id"]) == set(log["release_id"][1:])
    job(3)
    assert (
        main(
            [
                "sql",
                str(tmp_path / "output"),
                "SELECT count(*) FROM shareable_metrics",
                "--format",
                "csv",
            ]
        )
        == 0
    )
    assert capsys.readouterr().out.split()[-1] == "26"


def test_provisional_labels_wait(job, tmp_path):
    write_parquet(ROWS.assign(y=ROWS["y"].mask(ROWS["s"] < 0.3)), tmp_path / "input")
    assert "Not released: its labels are provisional" in job(3)
    write_parquet(ROWS, tmp_path / "input")
    assert "Released" in job(3)


def test_the_report_needs_no_other_table(job, tmp_path):
    job(3)
    job(6)
    shutil.copytree(tmp_path / "output/shareable_metrics", tmp_path / "alone/shareable_metrics")
    assert main(["report", str(tmp_path / "alone")]) == 0
    made, again = (tmp_path / x / "reports/2026-03-06.html" for x in ("output", "alone"))
    assert made.read_bytes() == again.read_bytes()
    assert "19 in 20 are off by no more than 4" in pages.text(made.read_text("utf-8"))


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"weight": "s"}, "sampling weights"),
        ({"entity": "sex", "repeats": "keep"}, "several rows"),
        ({"threshold": {"recall": 0.8}}, "chosen by the labels"),
        ({"threshold": None}, "a threshold"),
        ({"privacy": {"release": True, "levels": ["sex"]}}, "not a level"),
        ({"privacy": {"release": True, "epsilon": 100}}, "epsilon"),
        ({"output": {"path": "a", "internal": "a/reports/exact"}}, "among the released"),
    ],
)
def test_what_the_guarantee_cannot_cover_is_refused(evaluate, settings, why):
    with pytest.raises(evallib.ConfigError, match=why):
        evaluate(ROWS, **{"privacy": {"release": True}} | settings)


def test_the_noise_follows_the_levels_and_models_released(evaluate, tmp_path, seeded_noise):
    rows = predictions(200_000, schools=200)
    models = {
        "a": {"score": "s", "threshold": 0.4},
        "b": {"score": "s", "threshold": {"top": "9%"}},
    }
    privacy = {"release": True, "models": ["a", "b"], "levels": [["school", "sex"]]}
    settings = {
        "cohorts": [["school", "sex"], "sex"],
        "privacy": privacy,
        "output": tmp_path / "out",
    }
    result = evaluate(rows, models=models, **settings)
    noisy, exact = (
        result.arrow(x).to_pandas().set_index(["model", "cohort_name"])
        for x in ("shareable_metrics", "cohort_metrics")
    )
    assert set(noisy["cohort_level"]) == {"overall", "school", "school/sex"}
    errors = (noisy[CELLS] - exact.loc[noisy.index, CELLS]).to_numpy()
    assert [errors.std(), noisy["noise_sd"].iloc[0]] == pytest.approx(
        [(6 / 0.75) ** 0.5] * 2, rel=0.03
    )
    assert np.abs(np.corrcoef(errors.T) - np.eye(4)).max() < 0.1
    assert np.allclose(noisy["recall"], noisy["tp"] / (noisy["tp"] + noisy["fn"]))
    assert not {"threshold", "auc", "log_loss", "n_scored"} & set(noisy)


def test_small_cohorts_are_left_out_by_their_noisy_counts_names_and_all(
    evaluate, tmp_path, seeded_noise
):
    rows = predictions(6000).assign(school=lambda x: x["school"].mask(x.index < 2, "Secret"))
    privacy = {"release": True, "min_cohort": 30}
    result = evaluate(rows, cohorts=[["school", "sex"]], privacy=privacy, output=tmp_path / "out")
    assert len(result.arrow("shareable_metrics")) == 13
    assert "Secret" not in str(result.arrow("shareable_metrics").to_pylist()) + pages.own_part(
        result.report()
    )


def test_a_selection_audit_releases_who_is_flagged(evaluate, tmp_path, seeded_noise):
    rows = ROWS.assign(s=ROWS["s"] + 0.2 * (ROWS["school"] == "s0"))
    result = evaluate(
        rows, label=None, cohorts=["school"], privacy={"release": True}, output=tmp_path / "out"
    )
    found = by_name(result, "shareable_metrics")
    assert [row["selection_rate_verdict"] for row in found.values()] == [
        None,
        "differs",
        "ok",
        "ok",
        "ok",
    ]
    assert found["overall"]["selection_rate"] == pytest.approx((rows["s"] >= 0.4).mean(), abs=0.002)
    assert found["overall"]["fn"] is None
    assert "selection audit" in pages.text(result.report())


@pytest.mark.parametrize(("schools", "positives"), [(10, 25), (300, 8), (300, 25)])
def test_released_verdicts_keep_the_rate_of_false_findings(seeded_noise, schools, positives):
    false, covered = whole_runs.quiet_releases(schools, positives, 120)
    assert false <= 0.05
    assert covered >= 0.93

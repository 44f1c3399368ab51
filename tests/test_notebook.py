"""What a notebook uses: a config file, keywords, pandas, and MLflow."""

import inspect
import json
from importlib.resources import files

import pytest
import yaml

import evallib
from evallib import ConfigError
from evallib.api.keywords import KEYWORDS
from evallib.cli import main
from evallib.tables import TABLES
from tests.support import BY_CLASS, graded, predictions, write_config, write_parquet


@pytest.fixture
def config(tmp_path):
    write_parquet(predictions(), tmp_path / "input")
    return write_config(tmp_path, gates=[{"metric": "recall", "level": "school", "min": 0.99}])


def test_keywords_replace_a_files_settings_and_nothing_is_published_unasked(config, tmp_path):
    result = evallib.evaluate(config=config)
    assert (len(result.to_pandas()), result.thresholds, result.passed) == (13, {"m": 0.4}, False)
    result = evallib.evaluate(predictions(100), config=config, threshold=0.2, cohorts=["school"])
    assert (result.to_pandas().n[0], len(result.to_pandas()), result.thresholds) == (
        100,
        5,
        {"m": 0.2},
    )
    assert not (tmp_path / "output").exists()
    evallib.evaluate(config=config, output=tmp_path / "output")
    assert (tmp_path / "output/runs").exists()
    with pytest.raises(ConfigError, match="Did you mean 'cohorts'"):
        evallib.evaluate(config=config, cohort="sex")


def test_check_takes_a_config_without_an_output(config):
    assert main(["check", config, "--set", "output=null"]) == 0
    assert main(["run", config, "--set", "output=null"]) == 2


def test_an_editor_can_complete_every_keyword_and_table():
    parameters = inspect.signature(evallib.evaluate).parameters
    assert parameters.keys() - {"data", "config", "date", "unknown"} == set(KEYWORDS)
    assert list(evallib.Result.__annotations__) == list(TABLES)
    assert files("evallib").joinpath("py.typed").is_file()


@pytest.fixture(scope="module")
def mlflow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/store.db")
        patch.chdir(folder)  # where the store keeps its files
        import mlflow

        yield mlflow


def logged(mlflow, run_id):
    client = mlflow.MlflowClient()
    paths = [x.path for x in client.list_artifacts(run_id, "evallib")]
    uri = client.get_run(run_id).info.artifact_uri
    return client.get_run(run_id), {x[8:]: mlflow.artifacts.load_text(f"{uri}/{x}") for x in paths}


def test_a_job_logs_its_overall_figures_and_no_cohorts(mlflow, config):
    assert main(["run", config, "--set", "output.mlflow=screens"]) == 3
    [found] = mlflow.search_runs(experiment_names=["screens"], output_format="list")
    run, texts = logged(mlflow, found.info.run_id)
    overall = evallib.evaluate(config=config).to_pandas().iloc[0]
    assert [run.data.metrics[x] for x in ("m/recall", "m/auc", "gates_failed")] == [
        overall.recall,
        overall.auc,
        1,
    ]
    assert (run.info.status, run.data.tags["evallib.status"]) == ("FINISHED", "gate_failed")
    assert texts.keys() == {"config.yaml", "gates.json"}
    assert yaml.safe_load(texts["config.yaml"])["models"]["m"]["threshold"] == 0.4
    assert json.loads(texts["gates.json"])["gates"][0]["status"] == "failed"
    assert "school=" not in "".join(texts.values())


def test_any_names_make_legal_keys_in_the_active_run(mlflow):
    names = ["a+b", "a*b", "../v2 (北)", "x" * 300]
    models = {name: {x: BY_CLASS[x] for x in ("scores", "probability")} for name in names}
    result = evallib.evaluate(graded(), label="y", classes=BY_CLASS["classes"], models=models)
    with mlflow.start_run() as active:
        assert result.log_to_mlflow(report=True) == active.info.run_id
    run, texts = logged(mlflow, active.info.run_id)
    assert sum(key.endswith("/f1_macro") for key in run.data.metrics) == len(names)
    assert {"a_b/urgent/recall", "a_b_2/urgent/recall"} <= run.data.metrics.keys()
    assert "Confidential" in texts["confidential_report.html"]
